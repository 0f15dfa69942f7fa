# A wheel holds the extension and, in recurra/lib, every shared library that it needs beyond the C and C++ runtimes.
find_program(PATCHELF patchelf REQUIRED)
install(TARGETS _recurra LIBRARY DESTINATION recurra)
get_property(opened GLOBAL PROPERTY RECURRA_OPENED_LIBRARIES)
install(CODE "
  set(OPENED_LIBRARIES \"${opened}\")
  set(EXTENSION \"$<TARGET_FILE:_recurra>\")
  set(PATCHELF \"${PATCHELF}\")
  set(STRIP \"${CMAKE_STRIP}\")")
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/bundle_libraries.cmake)

# The libraries' licences travel with them. A conda environment records where each package keeps its own.
foreach(package flatbuffers fmt glslang libhwy libprotobuf nlohmann_json spirv-tools vulkan-memory-allocator xxhash)
  file(GLOB records ${XXHASH_INCLUDE_DIR}/../conda-meta/${package}-[0-9]*.json)
  foreach(record IN LISTS records)
    file(READ ${record} fields)
    string(JSON folder GET "${fields}" extracted_package_dir)
    install(DIRECTORY ${folder}/info/licenses/ DESTINATION recurra/licenses/${package} OPTIONAL)
  endforeach()
endforeach()
get_directory_property(nanobind_folder DIRECTORY python DEFINITION nanobind_ROOT)
file(GLOB nanobind_license ${nanobind_folder}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} DESTINATION recurra/licenses/nanobind)
