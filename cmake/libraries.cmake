# Looks for every library before any is used, so that one message names all that are missing.

# Nobody has prepared a pip build's environment, so it creates one from environment.yml, as the Makefile does.
function(recurra_create_environment)
  set(prefix ${PROJECT_BINARY_DIR}/libraries)
  find_program(conda NAMES $ENV{MAMBA_EXE} micromamba mamba $ENV{CONDA_EXE} conda NO_CACHE)
  if(NOT conda)
    return()
  endif()
  if(NOT EXISTS ${prefix}/conda-meta/history)
    message(STATUS "Getting the build libraries with ${conda}")
    execute_process(COMMAND ${conda} env create --yes --prefix ${prefix} --file ${PROJECT_SOURCE_DIR}/environment.yml
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(CMAKE_PREFIX_PATH ${prefix} ${CMAKE_PREFIX_PATH} PARENT_SCOPE)
endfunction()

# Each of these adds `package`, the name on conda-forge, to missing_libraries if it finds nothing.
macro(recurra_need_package package)
  find_package(${ARGN} CONFIG QUIET)
  if(NOT ${ARGV1}_FOUND)
    list(APPEND missing_libraries "${package}")
  endif()
endmacro()

macro(recurra_need_header package variable header)
  find_path(${variable} ${header} ${ARGN})
  if(NOT ${variable})
    list(APPEND missing_libraries "${package}")
  endif()
endmacro()

if(SKBUILD AND NOT DEFINED ENV{CMAKE_PREFIX_PATH})
  recurra_create_environment()
endif()

set(missing_libraries "")
recurra_need_package(flatbuffers flatbuffers)
recurra_need_package(fmt>=11 fmt 11)
recurra_need_package(glslang>=15 glslang)
recurra_need_package(libhwy>=1.2 hwy 1.2)
recurra_need_header(libprotobuf>=7 UPB_INCLUDE_DIR upb/generated_code_support.h)
recurra_need_package(libvulkan-headers>=1.4 VulkanHeaders 1.4)
recurra_need_package(nlohmann_json nlohmann_json)
recurra_need_package(opencl-headers OpenCLHeaders)
recurra_need_header(vulkan-memory-allocator VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma)
recurra_need_header(xxhash XXHASH_INCLUDE_DIR xxhash.h)
# This package counts a newer major version as incompatible, so find_package cannot state the lower bound.
if(glslang_FOUND AND glslang_VERSION VERSION_LESS 15)
  list(APPEND missing_libraries glslang>=15)
endif()

if(missing_libraries)
  list(JOIN missing_libraries "\n  " listed)
  message(FATAL_ERROR "Recurra needs these libraries to build, named as on conda-forge:\n  ${listed}\n"
    "With micromamba, mamba or conda on PATH, both `make` and `pip install` get them by themselves. "
    "Or install them, and name their prefix in the environment variable CMAKE_PREFIX_PATH.")
endif()
