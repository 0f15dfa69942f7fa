"""Arrays as users have them."""

import array
from types import MappingProxyType

import numpy as np
import pytest
from support.example_models import unary, voice_detector, voice_feeds
from support.onnx_node_cases import DTYPES

import recurra

VALUES = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def identity(dtype, value, device="cpu"):
    return recurra.InferenceSession(unary("Identity", dtype), device=device).run(None, {"x": value})[0]


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


class Tensor:
    """Another library's tensor, which offers DLPack alone."""

    def __init__(self, values, device_type=1):
        self.values, self.device_type = values, device_type

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device_type, 0


LAYOUTS = {
    "strided": lambda values: np.repeat(values, 2, axis=1)[:, ::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "read-only": lambda values: np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape),
    "byte-swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "unaligned": unaligned,
    "list": lambda values: values.tolist(),
    "dlpack": Tensor,
    "strided dlpack": lambda values: Tensor(np.asfortranarray(values)),
    "memoryview": memoryview,
}


def test_every_layout_gives_the_same_result(device):
    session = recurra.InferenceSession(unary("Neg"), device=device)
    bound = session.bind({"x": np.zeros_like(VALUES)})
    for step, (name, layout) in enumerate(LAYOUTS.items()):
        values = VALUES + step
        np.testing.assert_array_equal(session.run(None, {"x": layout(values)})[0], -values, name, strict=True)
        bound.set("x", layout(values))
        bound.run()
        np.testing.assert_array_equal(bound.outputs()[0], -values, name, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_comes_back_as_it_went_in(dtype):
    is_integer = np.dtype(dtype).kind in "iu"
    values = np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max] if is_integer else [0, 1, 0.5], dtype)
    for layout in (np.asarray, unaligned, LAYOUTS["byte-swapped"], LAYOUTS["list"]):
        np.testing.assert_array_equal(identity(dtype, layout(values)), values, strict=True)


def test_python_numbers_and_lists_are_cast():
    for dtype, value in [("int64", 7), ("float32", 7), ("bool", True), ("int32", [[1.0, 2.0]]), ("float32", [])]:
        np.testing.assert_array_equal(identity(dtype, value), np.array(value, dtype), strict=True)
    assert identity("int64", np.longlong(3)) == 3
    assert identity("float32", array.array("f", [1, 2])).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("dtype", "value", "message"),
    [
        ("int64", 1.5, "expected values that int64 holds exactly, got 1.5"),
        ("uint8", [1, 300], "300"),
        ("int64", [float("nan")], "(?i)nan"),
        ("float32", [[1], [1, 2]], "inhomogeneous"),
        ("float32", None, "expected an array, a list or a number, got NoneType"),
        ("float32", "1.0", "got str"),
        ("float32", ["1.0"], "expected numbers"),
        ("float32", np.float64(1), "expected type float32, got float64"),
        ("float32", np.zeros(1, np.complex64), "expected type float32, got complex64"),
        ("float32", Tensor(np.zeros(1)), "expected type float32, got float64"),
        ("float32", Tensor(VALUES, device_type=2), r"on a GPU.*\.cpu\(\)"),
    ],
)
def test_what_cannot_be_taken_as_it_is_is_refused(dtype, value, message):
    with pytest.raises(recurra.Error, match=message) as raised:
        identity(dtype, value)
    assert str(raised.value).startswith('input "x": ')


def test_feeds_may_be_any_mapping():
    assert recurra.InferenceSession(unary("Neg")).run(None, MappingProxyType({"x": [2]}))[0] == -2


def test_an_empty_batch_gives_empty_outputs(device):
    session = recurra.InferenceSession(voice_detector(), device=device)
    bound = session.bind(voice_feeds(batch=0))
    bound.run()
    for outputs in (session.run(None, voice_feeds(batch=0)), bound.outputs()):
        assert [output.shape for output in outputs] == [(0, 1), (2, 0, 128)]


@pytest.mark.parametrize("count", [4, 1 << 19], ids=["small", "recycled"])
def test_outputs_never_alias(device, count):
    session = recurra.InferenceSession(unary("Identity"), device=device)
    values = np.zeros(count, np.float32)
    kept = []
    for step in range(4):
        values[:] = step
        session.run(None, {"x": values})
        kept.append(session.run(None, {"x": values})[0][::2])  # Only a view keeps it alive.
    values[:] = -1
    del session
    for step, output in enumerate(kept):
        assert output.flags.writeable
        assert (output == step).all()


def test_outputs_of_bound_calls_and_streams_never_alias(device):
    session = recurra.InferenceSession(unary("Neg", shape=[4]), device=device)
    values = np.zeros(4, np.float32)
    bound, streams, kept = session.bind({"x": values}), session.streams(1), []
    for step in range(4):
        values[:] = step
        bound.set("x", values)
        bound.run()
        stepped, scanned = streams.step({"x": values[None]}), streams.scan({"x": values[None, None]})
        kept.append([bound.outputs()[0], stepped["y"][0], scanned["y"][0, 0]])
    for step, outputs in enumerate(kept):
        np.testing.assert_array_equal(outputs, np.full((3, 4), -step))
