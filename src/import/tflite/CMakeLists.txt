find_package(flatbuffers CONFIG REQUIRED)
find_program(RECURRA_FLATC flatc REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated/tflite)
add_custom_command(
  OUTPUT ${generated}/schema_generated.h
  COMMAND ${RECURRA_FLATC} --cpp --cpp-std c++17 --no-warnings -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs
  VERBATIM)

recurra_component(tflite)
target_sources(recurra_tflite PRIVATE ${generated}/schema_generated.h)
# The reader and the verifier are all in headers.
target_include_directories(recurra_tflite SYSTEM PRIVATE ${generated}
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
