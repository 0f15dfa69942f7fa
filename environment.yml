# What the library needs to build and to reach a GPU. The Makefile adds the drivers and tools for tests.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip>=25.1
  - cmake>=3.25
  - ninja
  - pkg-config
  - flatbuffers
  - fmt>=11
  - glslang>=15
  - gtest
  - libhwy>=1.2
  - libprotobuf>=7
  - libvulkan-headers>=1.4
  - libvulkan-loader
  - nlohmann_json
  - ocl-icd
  - ocl-icd-system
  - opencl-headers
  - vulkan-memory-allocator>=3.1
  - xxhash
