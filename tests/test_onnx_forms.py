"""Forms of operators and files that ONNX's node tests leave out, against ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper
from support.compare import assert_all_close
from support.onnx_models import declare, make_model, node, run_onnxruntime, uniform
from support.onnx_node_cases import DTYPES

import recurra

RNG = np.random.default_rng(0)
IMAGE = uniform(RNG, 2, 4, 5, 6)
LARGEST = 2**63 - 1


def floats(*shape):
    return uniform(RNG, *shape)


def check(model, feeds, device="cpu", tolerance=1e-5):
    actual = recurra.InferenceSession(model, device=device).run(None, feeds)
    expected = run_onnxruntime(model, feeds)
    assert [each.dtype for each in actual] == [each.dtype for each in expected]
    assert_all_close(actual, expected, tolerance)


def check_node(op_type, opset, x, *constants, outputs=1, **attributes):
    """The first input is fed, and the others are stored. None leaves one out."""
    stored = {f"c{k}": value for k, value in enumerate(constants) if value is not None}
    inputs = ["x", *("" if value is None else f"c{k}" for k, value in enumerate(constants))]
    names = [f"y{k}" for k in range(outputs)]
    untyped = [ValueInfoProto(name=name) for name in names]
    check(make_model([node(op_type, inputs, names, **attributes)], {"x": x}, untyped, stored, opset), {"x": x})


def form(op_type, opset, *inputs, **attributes):
    return pytest.param(op_type, opset, inputs, attributes, id=f"{op_type}-{opset}")


@pytest.mark.parametrize(
    ("op_type", "opset", "inputs", "attributes"),
    [
        form("BatchNormalization", 7, IMAGE, *(floats(4, 5, 6) + 2 for _ in range(4)), spatial=0),
        form("BatchNormalization", 9, floats(3, 4), *(floats(4) + 2 for _ in range(4))),
        form("Clip", 7, IMAGE, min=-0.5),
        form("Clip", 11, IMAGE, None, np.float32(0.5)),
        form("Affine", 7, IMAGE, alpha=2.0, beta=0.5),
        form("ScaledTanh", 7, IMAGE, alpha=2.0, beta=0.5),
        form("DynamicSlice", 9, IMAGE, [1], [-1], [2]),
        form("Dropout", 7, IMAGE, ratio=0.3),
        form("Flatten", 7, IMAGE, axis=4),
        form("Gemm", 7, floats(3, 2), floats(4, 3), floats(4), transA=1, transB=1, alpha=2.0, beta=0.5),
        form("Hardmax", 11, IMAGE, axis=2),
        form("LogSoftmax", 7, IMAGE),
        form("Softmax", 11, IMAGE, axis=-2),
        form("Pad", 7, IMAGE, pads=[0, 0, 1, -1, 0, 1, 2, 3], value=7.0),
        form("Pad", 7, IMAGE, pads=[0, 0, 1, 2, 0, 0, 2, 3], mode="reflect"),
        form("PRelu", 7, IMAGE, floats(4, 1, 1)),
        form("ReduceSum", 7, IMAGE, axes=[1, 3], keepdims=0),
        form("ReduceMean", 13, np.int32([[7, 2], [-7, 2]]), axes=[1]),
        form("Resize", 10, IMAGE, np.float32([1, 1, 0.6, 1.7])),
        form("Resize", 10, IMAGE, np.float32([1, 1, 0.6, 1.7]), mode="linear"),
        form("Resize", 11, IMAGE, np.float32([]), np.float32([]), [2, 4, 7, 3], mode="linear"),
        form("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 1.5]),
        form("Upsample", 9, IMAGE, np.float32([1, 1, 2, 3]), mode="linear"),
        form("Slice", 9, IMAGE, starts=[1, -3], ends=[LARGEST, -1], axes=[1, 3]),
        form("Slice", 10, IMAGE, [-1, 9], [-LARGEST, 0], [2, 3], [-2, -LARGEST]),
        form("Slice", 10, IMAGE, [-1], [LARGEST], [2], [-1]),
        form("Slice", 10, IMAGE, [3], [1], [2]),
        form("Split", 7, IMAGE, axis=2, split=[2, 0, 3], outputs=3),
        form("Squeeze", 7, floats(1, 3, 1), axes=[2]),
        form("Squeeze", 13, floats(1, 3, 1)),
        form("Unsqueeze", 11, floats(3, 2), axes=[-1, 0]),
        form("TopK", 9, IMAGE, k=2, axis=1, outputs=2),
        form("NonZero", 13, IMAGE > 0.5),
        form("NonZero", 13, np.zeros((2, 3), np.float32)),
        form("Unique", 11, np.int64([2**60 + 1, 2**60, 5, 2**60 + 1]), sorted=0, outputs=4),
        form("STFT", 17, floats(2, 100), 7, floats(24)),
        form("Mul", 13, np.int64([2**40 + 1, -3]), np.int64([2**20 + 1])),
    ],
)
def test_one_node(op_type, opset, inputs, attributes):
    check_node(op_type, opset, *inputs, **attributes)


PADDINGS = [{"auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")] + [{"pads": [1, 0, 2, 1]}]


@pytest.mark.parametrize("padding", PADDINGS, ids=str)
def test_windows(padding):
    for stride, group in itertools.product((1, 2), (1, 2, 4)):
        settings = {"strides": [stride, 2], **padding}
        dilated = {} if padding.get("auto_pad", "").startswith("SAME") else {"dilations": [1, 2]}
        check_node("Conv", 11, IMAGE, floats(8, 4 // group, 3, 2), floats(8), group=group, **settings, **dilated)
        weights = [floats(4, 3, 3, 2), floats(3 * group)]
        check_node("ConvTranspose", 11, IMAGE, *weights, group=group, output_padding=[stride - 1, 0], **settings)
        check_node("MaxPool", 12, IMAGE, kernel_shape=[3, 2], ceil_mode=group % 2, outputs=2, **settings)
        check_node("AveragePool", 19, IMAGE, kernel_shape=[3, 2], count_include_pad=group % 2, **settings)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(mode):
    for rule in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"):
        settings = {"mode": mode, "coordinate_transformation_mode": rule}
        check_node("Resize", 19, IMAGE, None, np.float32([1, 1, 1.5, 0.7]), **settings)
        check_node("Resize", 19, IMAGE, None, None, [2, 4, 1, 13], **settings)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bij,bjk->bki", [(2, 3, 4), (2, 4, 5)]),
        ("ij,jk,kl", [(2, 3), (3, 4), (4, 5)]),
        ("...ij,...jk->...ik", [(2, 1, 3, 4), (5, 4, 2)]),
        ("iij,j->i", [(3, 3, 4), (4,)]),
        ("ab,cd->bd", [(2, 3), (4, 5)]),
        ("bA, b", [(2, 3), (2,)]),
        ("i,i,i->", [(4,), (4,), (4,)]),
    ],
)
def test_einsum(equation, shapes):
    feeds = {f"x{k}": floats(*shape) for k, shape in enumerate(shapes)}
    model = make_model([node("Einsum", list(feeds), ["y"], equation=equation)], feeds, ["y"])
    actual = recurra.InferenceSession(model, device="cpu").run(None, feeds)
    assert_all_close(actual, [np.einsum(equation, *feeds.values())], 1e-5)


@pytest.mark.parametrize(
    ("op_type", "function"),
    [("Sinh", np.sinh), ("Cosh", np.cosh), ("Asinh", np.arcsinh), ("Acosh", np.arccosh), ("Atanh", np.arctanh)],
)
def test_hyperbolic_functions_are_accurate_at_every_size(op_type, function):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 601), [0, 0.35, 0.999999, 1, 1.000001, 89, np.inf, np.nan]])
    x = np.float32([sizes, -sizes])
    session = recurra.InferenceSession(make_model([node(op_type, ["x"], ["y"])], ["x"], ["y"]), device="cpu")
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(session.run(None, {"x": x})[0], np.float32(function(np.float64(x))), rtol=2e-6)


def test_shapes_that_depend_on_data_follow_each_call(device):
    nodes = [node("Greater", ["x", "zero"], ["kept"]), node("Compress", ["x", "kept"], ["y"])]
    session = recurra.InferenceSession(make_model(nodes, ["x"], ["y"], {"zero": np.float32(0)}), device=device)
    for x in np.float32([[1, -2, 3], [-1, 2, 3], [-1, -2, -3], [1, 2, 3]]):
        assert session.run(None, {"x": x})[0].tolist() == x[x > 0].tolist()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 2e-3), (np.float64, 1e-5)])
def test_files_of_other_float_types(dtype, tolerance, device):
    weights = {"w": floats(6, 3).astype(dtype), "b": floats(3).astype(dtype)}
    nodes = [node("Gemm", ["x", "w", "b"], ["sum"]), node("Tanh", ["sum"], ["y"])]
    feeds = {"x": floats(2, 6).astype(dtype)}
    check(make_model(nodes, feeds, [declare("y", dtype)], weights), feeds, device, tolerance)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("raw", [False, True])
def test_stored_tensors_of_every_type(dtype, raw):
    values = np.int64([0, 1, -1, 100] * 40).astype(dtype)
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = numpy_helper.from_array(values) if raw else helper.make_tensor("", code, values.shape, values)
    model = make_model([node("Constant", [], ["y"], value=tensor)], [], [declare("y", dtype)])
    np.testing.assert_array_equal(recurra.InferenceSession(model, device="cpu").run(None, {})[0], values, strict=True)


def test_what_onnx_runtime_forgives_still_loads():
    nodes = [node("Neg", ["t"], ["y"]), node("Exp", ["x"], ["t"])]
    inputs = [declare("x", shape=[-1, "width"]), declare("unused", shape=[1])]
    model = onnx.load_from_string(make_model(nodes, inputs, [declare("y", shape=[7, 7]), "x"]))
    model.opset_import.extend([helper.make_opsetid("ai.onnx.ml", 2), helper.make_opsetid("vendor", 9)])
    model.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, [9]))
    check(model.SerializeToString(), {"x": floats(2, 3), "unused": floats(1)})


def test_an_input_with_an_initializer_has_a_default():
    model = make_model([node("Add", ["x", "w"], ["y"])], ["x", "w"], ["y"], {"w": floats(3)})
    check(model, {"x": floats(3)})
    check(model, {"x": floats(3), "w": floats(3)})
