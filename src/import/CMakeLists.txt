add_subdirectory(onnx)
add_subdirectory(tflite)
add_subdirectory(common)
