# A wheel holds the extension and, in recurra/lib, every shared library that it needs beyond the C and C++ runtimes.
find_program(PATCHELF patchelf REQUIRED)
install(TARGETS _recurra LIBRARY DESTINATION recurra)
install(CODE "
  set(EXTENSION \"$<TARGET_FILE:_recurra>\")
  set(PATCHELF \"${PATCHELF}\")
  set(STRIP \"${CMAKE_STRIP}\")")
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/bundle_libraries.cmake)
