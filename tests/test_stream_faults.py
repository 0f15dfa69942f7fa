"""What streams refuse, and that a refusal changes no state."""

import numpy as np
import pytest
from support import stream_models as models
from support.onnx_models import declare, make_model, node
from support.stream_checks import assert_same

import recurra


def frames(*leading, token=1):
    return {"x": np.ones((*leading, 1, 3), np.float32), "token": np.full((*leading, 1), token)}


def advanced_streams(device="cpu"):
    model = models.lookup()
    streams = recurra.InferenceSession(model.data, device=device).streams(3, model.state)
    streams.step(frames(3))
    return streams


STATE = np.zeros((3, 1, 3), np.float32)
REFUSED = {
    "from 0 to 2, got 3": lambda streams: streams.step(frames(2), [0, 3]),
    "from 0 to 2, got -1": lambda streams: streams.reset([0, -1]),
    "got 1 twice": lambda streams: streams.step(frames(2), [1, 1]),
    "whole numbers, got float64": lambda streams: streams.step(frames(1), [1.0]),
    "whole numbers, got bool": lambda streams: streams.reset([True, False, True]),
    r"starts with \[2\]": lambda streams: streams.step(frames(3), [0, 1]),
    r"starts with \[4, 3\]": lambda streams: streams.scan(frames(4, 3) | {"token": np.ones((5, 3, 1), np.int64)}),
    r"expected shape \[1, 3\]": lambda streams: streams.step(frames(3) | {"x": np.ones((3, 1, 4), np.float32)}),
    "expected type float32": lambda streams: streams.step(frames(3) | {"x": np.ones((3, 1, 3))}),
    'missing input "token"': lambda streams: streams.step({"x": STATE}),
    'unknown input "z"': lambda streams: streams.step(frames(3) | {"z": STATE}),
    '"total" is state': lambda streams: streams.step(frames(3) | {"total": STATE}),
    "lengths from 0 to 4, got 5": lambda streams: streams.scan(frames(4, 3), lengths=[1, 5, 2]),
    "lengths from 0 to 4, got -1": lambda streams: streams.scan(frames(4, 3), lengths=[1, -1, 2]),
    "a length for each of 3": lambda streams: streams.scan(frames(4, 3), lengths=[1]),
    'got "other"': lambda streams: streams.set_state({"other": STATE}),
    r"got \"total\" float32 \[3\]": lambda streams: streams.set_state({"total": STATE[:, 0]}),
    'got "total" float64': lambda streams: streams.set_state({"total": STATE.astype(np.float64)}),
    "got none": lambda streams: streams.set_state({}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_wrong_call_changes_nothing(message):
    streams = advanced_streams()
    before = streams.get_state()
    with pytest.raises(recurra.Error, match=message):
        REFUSED[message](streams)
    assert_same(streams.get_state(), before, 0)


def test_a_bad_index_in_any_piece_changes_nothing(device, debug):
    debug(stream_rows=2, scan_items=16)
    streams, untouched = advanced_streams(device), advanced_streams()
    one, many = frames(3), frames(25, 3)
    one["token"][-1] = many["token"][-1, -1] = 4
    with pytest.raises(recurra.Error, match="index"):
        streams.step(one)
    with pytest.raises(recurra.Error, match="index"):
        streams.scan(many)
    assert_same(streams.step(frames(1), [2]), untouched.step(frames(1), [2]))
    assert_same(streams.get_state(), untouched.get_state())


def test_no_ids_and_no_frames_do_nothing():
    streams = advanced_streams()
    before = streams.get_state()
    assert streams.step(frames(0), [])["y"].shape == (0, 1, 3)
    assert streams.scan(frames(0, 3))["y"].shape == (0, 3, 1, 3)
    assert not streams.scan(frames(2, 3), lengths=[0, 0, 0])["y"].any()
    streams.reset([])
    streams.set_state(streams.get_state([]), [])
    assert_same(streams.get_state(), before, 0)


def test_a_constant_needs_no_feed_and_takes_none():
    session = recurra.InferenceSession(models.lookup().data, constants={"token": [1]})
    streams = session.streams(3, {"total_out": "total"})
    with pytest.raises(recurra.Error, match='"token" is a constant'):
        streams.step(frames(3))
    streams.step({"x": frames(3)["x"]})
    assert_same(streams.get_state(), advanced_streams().get_state())


def test_a_forgotten_input_is_not_taken_for_state():
    with pytest.raises(recurra.Error, match=r'"token" is not fed.*Feed it'):
        recurra.InferenceSession(models.lookup().data).streams(3).step({"x": STATE})


def test_state_is_inferred_from_what_is_not_fed():
    model = models.convolution_cache()
    feeds = model.random_frame(np.random.default_rng(0), 2)
    session = recurra.InferenceSession(models.packed_stack().data)
    streams = session.streams(2)
    assert list(streams.step({"x": np.ones((2, 1, 1, 6), np.float32)})) == ["y"]
    assert list(streams.get_state()) == ["s"]
    ambiguous = recurra.InferenceSession(model.data).streams(2)
    with pytest.raises(recurra.Error, match=r'input "h".* but 2 do. The candidates are "y".*"h_out"'):
        ambiguous.step(feeds)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"nothing": "total"}, 'unknown output "nothing"'),
        ({"total_out": "nothing"}, 'unknown input "nothing"'),
        ({"total_out": "total", "y": "total"}, "state from two outputs"),
        ({"total_out": "token"}, "expected type int64"),
        (["total_out", "total"], "a mapping"),
    ],
)
def test_wrong_pairs_fail_at_creation(state, message):
    with pytest.raises(recurra.Error, match=message):
        recurra.InferenceSession(models.lookup().data).streams(2, state)


def test_state_that_changes_shape_is_refused():
    inputs = [declare("x", shape=[2]), declare("seen", shape=["length"])]
    model = make_model([node("Concat", ["seen", "x"], ["more"], axis=0)], inputs, ["more"])
    streams = recurra.InferenceSession(model).streams(1, {"more": "seen"})
    with pytest.raises(recurra.Error, match=r'must keep its shape.*\[1\].*"more" float32 \[3\]'):
        streams.step({"x": np.ones((1, 2), np.float32)})


@pytest.mark.parametrize("count", [0, -1, 2.0, None])
def test_wrong_counts(count):
    with pytest.raises(recurra.Error, match="stream"):
        recurra.InferenceSession(models.lookup().data).streams(count)


@pytest.mark.parametrize("count", [4_000_000, 10**12, 10**30])
@pytest.mark.parametrize("state", [None, {"next": "state"}], ids=["inferred", "declared"])
def test_more_streams_than_fit_fail_at_creation(device, count, state):
    big = np.zeros(1 << 20, np.float32)
    model = make_model([node("Add", ["x", "state"], ["next"])], {"x": big[:1], "state": big}, {"next": big})
    with pytest.raises(recurra.Error, match=r"in (the )?memory"):
        recurra.InferenceSession(model, device=device).streams(count, state)
