# Builds the CPU back end and its tests for 64-bit Arm, and runs them under qemu-user. `make test-neon` drives it.
# No Arm library is needed: Highway, fmt and xxHash are used as headers, and GoogleTest is built from its source.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
project(recurra_neon_tests LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source")
set(BUILD_GMOCK OFF)
add_subdirectory(${GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL)
find_path(LIBRARY_HEADERS hwy/highway.h REQUIRED)

set(root ${PROJECT_SOURCE_DIR}/../..)
file(GLOB_RECURSE back_end CONFIGURE_DEPENDS ${root}/src/cpu/*.cpp)
file(GLOB support CONFIGURE_DEPENDS ${root}/src/graph/*.cpp ${root}/src/plan/*.cpp)
add_library(back_end STATIC ${back_end} ${support})
target_include_directories(back_end PUBLIC ${root}/src ${root}/include)
target_compile_options(back_end PUBLIC -O1 -ffp-contract=off -idirafter${LIBRARY_HEADERS})
target_compile_definitions(back_end PUBLIC HWY_COMPILE_ONLY_STATIC XXH_INLINE_ALL)
set_source_files_properties(${root}/src/graph/text.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)

file(GLOB tests CONFIGURE_DEPENDS ${root}/tests/cpp/cpu_*_test.cpp)
add_executable(neon_test ${tests})
target_link_libraries(neon_test PRIVATE back_end gtest_main)
enable_testing()
# qemu-user cannot start a thread after a fork.
add_test(NAME neon_test COMMAND neon_test --gtest_filter=-*Fork*)
