"""The onnx.backend interface."""

import numpy as np
import onnx
import pytest
from support.onnx_models import make_model, node

import recurra
from recurra import onnx_backend

X = np.float32([1, -2])


def model_of(op_type):
    return onnx.load_from_string(make_model([node(op_type, ["x"], ["y"])], {"x": X}, ["y"]))


@pytest.mark.parametrize("inputs", [X, [X], {"x": X}], ids=["alone", "list", "dict"])
def test_outputs_come_by_position_and_by_name(inputs):
    outputs = onnx_backend.run_model(model_of("Neg"), inputs)
    assert outputs[0].tolist() == outputs["y"].tolist() == [-1, 2]


def test_a_wrong_number_of_inputs_is_an_error():
    with pytest.raises(recurra.Error, match=r"expected 1 inputs \['x'\], got 2"):
        onnx_backend.run_model(model_of("Neg"), [X, X])


def test_one_node_runs_with_its_types_worked_out():
    values, positions = onnx_backend.run_node(node("TopK", ["x", "k"], ["values", "positions"]), [X, np.int64([1])])
    assert (values.tolist(), positions.tolist(), positions.dtype) == ([1], [0], np.int64)


def test_compatibility_follows_the_operators():
    assert onnx_backend.is_compatible(model_of("Neg"))
    assert not onnx_backend.is_compatible(model_of("Det"))


def test_devices_are_named_in_either_case(device):
    assert onnx_backend.supports_device(device.upper())
    assert not onnx_backend.supports_device("CUDA")
    assert onnx_backend.prepare(model_of("Neg"), device.upper()).session.device.startswith(device)
