find_package(GTest REQUIRED)
# conda-forge builds GoogleTest on a newer C++ runtime than the compiler may have. Tests load that one when they run.
add_link_options($<$<PLATFORM_ID:Linux>:LINKER:--allow-shlib-undefined>)

# Tests reach past the public interface, so they link the components rather than the shared library.
add_library(recurra_internals STATIC)
target_link_libraries(recurra_internals PUBLIC ${components})

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE recurra_internals GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

set_property(SOURCE real_time_test.cpp PROPERTY COMPILE_DEFINITIONS RECURRA_SHARED="${PROJECT_SOURCE_DIR}/../shared")

add_executable(latency ${PROJECT_SOURCE_DIR}/bench/latency.cpp)
target_link_libraries(latency PRIVATE recurra)
