add_executable(import_fuzzer import_fuzzer.cpp)
target_link_libraries(import_fuzzer PRIVATE ${components})
target_link_options(import_fuzzer PRIVATE -fsanitize=fuzzer)
