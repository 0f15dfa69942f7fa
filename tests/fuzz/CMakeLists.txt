add_executable(import_fuzzer import_fuzzer.cpp)
target_link_libraries(import_fuzzer PRIVATE ${components})
target_link_options(import_fuzzer PRIVATE -fsanitize=fuzzer)
# These lower the limits that bound time and memory.
foreach(component recurra_graph recurra_import)
  target_compile_definitions(${component} PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endforeach()
