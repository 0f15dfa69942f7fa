"""bind(): calls whose inputs and outputs stay on the device."""

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.example_models import unary, voice_detector, voice_feeds
from support.onnx_models import declare, make_model, node, run_onnxruntime

import recurra

MODEL = voice_detector()


def assert_gives(bound, feeds):
    bound.run()
    assert_all_close(bound.outputs(), run_onnxruntime(MODEL, feeds))


def test_bind_copies_its_feeds_and_outlives_its_session(device):
    session = recurra.InferenceSession(MODEL, device=device)
    feeds = voice_feeds()
    bound = session.bind(feeds)
    feeds["input"][:] = 0
    session.run(None, voice_feeds(seed=1))
    del session
    assert_gives(bound, voice_feeds())
    assert_gives(bound, voice_feeds())


def test_set_replaces_values_branches_and_shapes(device):
    session = recurra.InferenceSession(MODEL, device=device)
    feeds = voice_feeds()
    bound = session.bind(feeds)
    larger = voice_feeds(batch=3, seed=2)
    del larger["sr"]
    for change in ({"input": voice_feeds(seed=1)["input"]}, {"sr": np.array(8000)}, larger, voice_feeds()):
        for name, value in change.items():
            bound.set(name, value)
        feeds |= change
        assert_gives(bound, feeds)
        session.run(None, voice_feeds(seed=3))  # Takes over whatever the bound call has given back.
        assert_gives(bound, feeds)


def test_narrow_inputs_survive_a_change_of_plan():
    model = make_model(
        [node("Tile", ["x", "times"], ["y"])],
        [declare("x", np.uint8), declare("times", np.int64)],
        [declare("y", np.uint8)],
    )
    bound = recurra.InferenceSession(model).bind({"x": [200, 7], "times": [1]})
    bound.set("times", [2])
    bound.run()
    assert bound.outputs()[0].tolist() == [200, 7, 200, 7]


def test_a_failure_loses_no_input():
    bound = recurra.InferenceSession(MODEL).bind(voice_feeds())
    with pytest.raises(recurra.Error, match="expected type float32"):
        bound.set("input", np.zeros((1, 576)))
    bound.set("input", voice_feeds(batch=2)["input"])  # Now it disagrees with the state.
    with pytest.raises(recurra.Error):
        bound.run()
    with pytest.raises(recurra.Error, match="expected a successful run"):
        bound.outputs()
    bound.set("input", voice_feeds()["input"])
    assert_gives(bound, voice_feeds())


def test_read_fills_the_callers_array(device):
    bound = recurra.InferenceSession(MODEL, device=device).bind(voice_feeds())
    bound.run()
    for out in (np.empty((2, 1, 128), "f4"), np.empty((2, 1, 256), "f4")[..., ::2], np.empty((2, 1, 128), ">f4")):
        assert bound.read("stateN", out) is out
        assert_close(out, bound.outputs()[1], tolerance=0)


@pytest.mark.parametrize(
    ("name", "out", "message"),
    [
        ("z", np.empty((2, 3), np.float32), 'unknown output "z"'),
        ("y", np.empty((3, 2), np.float32), r"expected an array of shape \[2, 3\], got \[3, 2\]"),
        ("y", np.empty((2, 3)), "expected a buffer of float32, got float64"),
        ("y", np.broadcast_to(np.float32(0), (2, 3)), "read-only"),
        ("y", [0] * 6, "expected a NumPy array"),
    ],
)
def test_read_refuses_a_wrong_array(name, out, message):
    bound = recurra.InferenceSession(unary("Neg")).bind({"x": np.ones((2, 3), np.float32)})
    bound.run()
    with pytest.raises(recurra.Error, match=message):
        bound.read(name, out)
