find_package(Protobuf CONFIG REQUIRED)

set(generated onnx.upb.h onnx.upb_minitable.h onnx.upb_minitable.c)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/file onnx.proto --upb_out=. --upb_minitable_out=.
          --plugin=protoc-gen-upb=$<TARGET_FILE:protobuf::protoc-gen-upb>
          --plugin=protoc-gen-upb_minitable=$<TARGET_FILE:protobuf::protoc-gen-upb_minitable>
  DEPENDS file/onnx.proto
  VERBATIM)

# upb has no global registry, so the library shares a process with any other user of protobuf.
recurra_component(onnx protobuf::libupb)
target_sources(recurra_onnx PRIVATE ${generated})
target_include_directories(recurra_onnx SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
