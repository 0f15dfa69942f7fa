"""InferenceSession: loading, checking of calls, constants, and use from many threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_all_close
from support.example_models import unary, voice_detector, voice_feeds
from support.onnx_models import declare, make_model, node, run_onnxruntime

import recurra

MODEL = voice_detector()


@pytest.fixture(scope="module")
def session():
    return recurra.InferenceSession(MODEL, device="cpu")


def test_devices_start_with_the_cpu_and_each_id_opens():
    devices = recurra.devices()
    assert (devices[0].id, devices[0].is_software) == ("cpu", False)
    assert {"vulkan:0", "opencl:0"} <= {device.id for device in devices}
    for device in devices:
        assert device.name
        assert recurra.InferenceSession(MODEL, device=device.id).device == device.id


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: bytearray(path.read_bytes())])
def test_a_model_loads_from_a_path_or_bytes(tmp_path, form):
    path = tmp_path / "modèle without suffix"
    path.write_bytes(MODEL)
    session = recurra.InferenceSession(form(path), device="cpu")
    path.unlink()
    assert_all_close(session.run(None, voice_feeds()), run_onnxruntime(MODEL, voice_feeds()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda"}, r'expected the device "auto", "cpu".*got "cuda"'),
        ({"device": "vulkan:99"}, r'no device "vulkan:99": this machine has cpu'),
        ({"device": None}, "expected a device's id as a str, got NoneType"),
        ({"precision": "int8"}, "expected the precision 'fp32' or 'fp16', got 'int8'"),
        ({"storage": "texture"}, "expected the storage .* got 'texture'"),
        ({"threads": -1}, "threads, got -1"),
        ({"threads": 1.5}, "threads, got 1.5"),
        ({"constants": {"rate": 1}}, 'unknown input "rate": the model has "input", "state", "sr"'),
        ({"constants": {"sr": np.float32(1)}}, 'input "sr": expected type int64, got float32'),
        ({"constants": [1]}, "expected a mapping"),
        ({"sess_options": "cpu"}, "expected SessionOptions"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(recurra.Error, match=message):
        recurra.InferenceSession(MODEL, **options)


def test_unreadable_models_are_refused(tmp_path):
    for source, message in [(tmp_path / "gone.onnx", "gone.onnx"), (7, "got int"), ("a\0b", "null characters")]:
        with pytest.raises(recurra.Error, match=message):
            recurra.InferenceSession(source)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inptu": np.zeros(1, np.float32)}, 'unknown input "inptu": the model has "input", "state", "sr"'),
        ({"input": np.zeros((1, 576))}, 'input "input": expected type float32, got float64'),
        ({"sr": np.int32(16000)}, 'input "sr": expected type int64, got int32'),
        ({"input": np.zeros(576, np.float32)}, r'input "input": expected rank 2, .* got rank 1, shape \[576\]'),
        ({"input": np.zeros((1, 512), np.float32)}, r'expected shape \["batch", 576\], got \[1, 512\]'),
        ({"input": np.zeros((3, 576), np.float32)}, "lstm"),
        ({5: 1}, "expected a name as a str, got int"),
    ],
)
def test_bad_feeds_are_refused_and_the_session_goes_on(session, change, message):
    with pytest.raises(recurra.Error, match=message):
        session.run(None, voice_feeds() | change)
    assert_all_close(session.run(None, voice_feeds()), run_onnxruntime(MODEL, voice_feeds()))


def test_missing_inputs_are_listed(session):
    with pytest.raises(recurra.Error, match='missing input "state", "sr"'):
        session.run(None, {"input": voice_feeds()["input"]})


def test_outputs_come_in_the_order_named(session):
    output, state = session.run([], voice_feeds())
    named = session.run(("stateN", "output", "stateN"), voice_feeds())
    assert_all_close(named, [state, output, state], tolerance=0)
    assert not np.shares_memory(named[0], named[2])
    assert_all_close(session.run(["stateN"], voice_feeds()), [state], tolerance=0)
    with pytest.raises(recurra.Error, match='unknown output "y": the model has "output", "stateN"'):
        session.run(["y"], voice_feeds())
    with pytest.raises(recurra.Error, match="expected a list of output names or None, got str"):
        session.run("output", voice_feeds())


def test_wrongly_declared_shapes_run_as_in_onnxruntime():
    model = make_model([node("Neg", ["x"], ["y"])], [declare("x", shape=[])], [declare("y", shape=[7, 7])])
    feeds = {"x": np.ones((2, 3), np.float32)}
    assert_all_close(recurra.InferenceSession(model).run(None, feeds), run_onnxruntime(model, feeds))


def test_a_constant_needs_no_feed_and_no_host_read():
    rate = np.array(8000)
    session = recurra.InferenceSession(MODEL, device="cpu", constants={"sr": rate})
    rate[...] = 16000  # The session has its own copy.
    feeds = voice_feeds(rate=8000)
    expected = run_onnxruntime(MODEL, feeds)
    assert_all_close(session.run(None, feeds), expected)
    del feeds["sr"]
    assert_all_close(session.run(None, feeds), expected)
    assert [item.name for item in session.get_inputs()] == ["input", "state"]
    assert session.report(feeds).host_reads == []
    with pytest.raises(recurra.Error, match='"sr" is a constant'):
        session.run(None, voice_feeds(rate=16000))


def test_an_input_with_a_default_may_be_fed_or_fixed():
    model = make_model([node("Add", ["x", "b"], ["y"])], ["x", "b"], ["y"], {"b": np.float32([1])})
    session = recurra.InferenceSession(model)
    assert [item.name for item in session.get_overridable_initializers()] == ["b"]
    assert [session.run(None, {"x": [1]} | more)[0][0] for more in ({}, {"b": [5]}, {})] == [2, 6, 2]
    assert recurra.InferenceSession(model, constants={"b": [9]}).run(None, {"x": [1]})[0] == 10


def test_many_threads_run_one_session(device):
    session = recurra.InferenceSession(MODEL, device=device)
    calls = [voice_feeds(batch=1 + seed % 2, rate=(8000, 16000)[seed % 3 % 2], seed=seed) for seed in range(6)]
    expected = [run_onnxruntime(MODEL, feeds) for feeds in calls]
    session.run(None, calls[0])
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda feeds: session.run(None, feeds), calls * 8))
    for actual, wanted in zip(results, expected * 8):
        assert_all_close(actual, wanted)


def test_running_out_of_memory_is_an_error(device):
    model = make_model([node("Expand", ["x", "shape"], ["y"])], ["x", declare("shape", np.int64)], ["y"])
    session = recurra.InferenceSession(model, device=device)
    with pytest.raises(recurra.Error):
        session.run(None, {"x": [1.0], "shape": [2**24, 2**24]})
    assert session.run(None, {"x": [1.0], "shape": [3]})[0].tolist() == [1, 1, 1]


def test_a_lost_device_is_an_error_and_a_new_session_works(gpu_device, debug):
    debug(lose_device=5)
    session = recurra.InferenceSession(unary("Neg"), device=gpu_device)
    with pytest.raises(recurra.Error, match="the GPU was lost"):
        for _ in range(5):
            session.run(None, {"x": [1]})
    with pytest.raises(recurra.Error, match="in an earlier call"):
        session.run(None, {"x": [1]})
    assert recurra.InferenceSession(unary("Neg"), device=gpu_device).run(None, {"x": [1]}) == [-1]


def test_operator_lists():
    assert {"LSTM", "GRU", "Conv"} <= set(recurra.supported_operators("onnx"))
    assert "UNIDIRECTIONAL_SEQUENCE_LSTM" in recurra.supported_operators("tflite")
    with pytest.raises(recurra.Error, match='got "caffe"'):
        recurra.supported_operators("caffe")


def test_too_many_axes_are_refused():
    with pytest.raises(recurra.Error, match="at most 12 axes"):
        recurra.InferenceSession(unary("Neg")).run(None, {"x": np.zeros((1,) * 13, np.float32)})
