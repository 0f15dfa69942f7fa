recurra_component(onnx)
