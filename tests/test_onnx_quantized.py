"""Files from ONNX Runtime's quantisation tools."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnxruntime import quantization
from support.compare import assert_close
from support.configurations import DEVICES, case
from support.onnx_models import make_model, node, run_onnxruntime, uniform

import recurra

ON_DEVICES = pytest.mark.parametrize("device", [case(each, id=each, quick=each == "cpu") for each in DEVICES])

RNG = np.random.default_rng(0)
FEEDS = {"x": uniform(RNG, 2, 3, 9)}
CONVOLUTION = node("Conv", ["x", "kernel", "bias"], ["features"], pads=[1, 1])
WEIGHTS = {
    "kernel": uniform(RNG, 8, 3, 3),
    "bias": uniform(RNG, 8),
    "w": uniform(RNG, 2, 24, 8),
    "r": uniform(RNG, 2, 24, 6),
    "b": uniform(RNG, 2, 48),
    "dense": uniform(RNG, 6, 5),
    "other": uniform(RNG, 6, 5),
}
NODES = [
    CONVOLUTION,
    node("Transpose", ["features"], ["steps"], perm=[2, 0, 1]),
    node("LSTM", ["steps", "w", "r", "b"], ["states"], hidden_size=6, direction="bidirectional", name="lstm"),
    node("MatMul", ["states", "dense"], ["first"]),
    node("MatMul", ["states", "other"], ["second"]),
    node("Add", ["first", "second"], ["y"]),
]


def dequantised_weights(model):
    """The float model's weights, as the quantised file holds them."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = dict(WEIGHTS)
    for name in ("kernel", "w", "r", "dense", "other"):
        values, zero, scale = (np.float64(stored[f"{name}_{part}"]) for part in ("quantized", "zero_point", "scale"))
        if name in ("w", "r"):
            zero, scale = (each.reshape(2, 1, -1) for each in (zero, scale))
        real = np.float32((values - zero) * scale)
        weights[name] = real.transpose(0, 2, 1) if name in ("w", "r") else real
    return weights


@ON_DEVICES
@pytest.mark.parametrize(("weight_type", "per_channel"), [("QInt8", True), ("QUInt8", False)])
def test_dynamic_quantisation_equals_the_dequantised_model(weight_type, per_channel, device, tmp_path):
    source, target = tmp_path / "float.onnx", tmp_path / "quantised.onnx"
    source.write_bytes(make_model(NODES, FEEDS, ["y"], WEIGHTS))
    quantization.quantize_dynamic(
        source, target, per_channel=per_channel, weight_type=quantization.QuantType[weight_type]
    )
    model = onnx.load(target)
    assert {"ConvInteger", "DynamicQuantizeLSTM", "MatMulInteger"} <= {each.op_type for each in model.graph.node}
    (expected,) = run_onnxruntime(make_model(NODES, FEEDS, ["y"], dequantised_weights(model)), FEEDS)
    assert_close(recurra.InferenceSession(target, device=device).run(None, FEEDS)[0], expected)


def test_an_integer_product_that_is_not_rescaled_stays_exact():
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["codes", "scale", "zero"]),
        node("MatMulInteger", ["codes", "w", "zero"], ["sums"]),
        node("Cast", ["sums"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    model = make_model(nodes, FEEDS, ["y"], {"w": RNG.integers(0, 100, (9, 4), np.uint8)})
    (actual,) = recurra.InferenceSession(model, device="cpu").run(None, FEEDS)
    np.testing.assert_array_equal(actual, run_onnxruntime(model, FEEDS)[0])


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = iter([FEEDS])

    def get_next(self):
        return next(self.feeds, None)


@ON_DEVICES
@pytest.mark.parametrize("layout", ["QDQ", "QOperator"])
def test_static_quantisation_is_within_one_step_of_onnx_runtime(layout, device, tmp_path):
    source, target = tmp_path / "float.onnx", tmp_path / "quantised.onnx"
    weights = {"kernel": WEIGHTS["kernel"], "bias": WEIGHTS["bias"], "dense": uniform(RNG, 9, 4)}
    source.write_bytes(make_model([CONVOLUTION, node("MatMul", ["features", "dense"], ["y"])], FEEDS, ["y"], weights))
    # Seven-bit weights keep ONNX Runtime's own 16-bit sums from saturating.
    settings = {"quant_format": quantization.QuantFormat[layout], "per_channel": True, "reduce_range": True}
    quantization.quantize_static(
        source, target, Calibration(), activation_type=quantization.QuantType.QUInt8, **settings
    )
    step = next(numpy_helper.to_array(each) for each in onnx.load(target).graph.initializer if each.name == "y_scale")
    (actual,) = recurra.InferenceSession(target, device=device).run(None, FEEDS)
    assert np.abs(np.round((actual - run_onnxruntime(target, FEEDS)[0]) / step)).max() <= 1
