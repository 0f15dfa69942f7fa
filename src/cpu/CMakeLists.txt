find_package(hwy REQUIRED)
recurra_component(cpu hwy::hwy)

# Kernels are useless unoptimised. They ask for each fused multiply-add by name, so that a * b - a * b is zero.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cpp)
set(kernel_options -O2 -ffp-contract=off)
if(RECURRA_FEW_TARGETS)
  list(APPEND kernel_options -DHWY_COMPILE_ONLY_STATIC)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND kernel_options -march=haswell -maes)
  endif()
endif()
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "${kernel_options}")

# Loops over every weight or element that the compiler vectorises by itself.
set_source_files_properties(product/packed_matrix.cpp product/panels.cpp product/weight_format.cpp
  expression/scalar_routines.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=off")
