recurra_component(tflite)
