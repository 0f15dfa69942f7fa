"""Streams of the trained models that have state, and memory over long runs."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.compare import assert_close
from support.configurations import DEVICES, best_device, case
from support.onnx_models import open_onnxruntime
from support.programs import run_program
from support.shared_models import QUANTISED_MODELS, load_shared_model, read_recording
from support.stream_checks import check_scan, check_steps
from support.stream_models import SeparateLoops
from support.tflite_models import LiteRT
from support.tflite_reference import DequantisedModel

import recurra

pytestmark = pytest.mark.usefixtures("shared_models")

WITH_STATE = (
    "silero_vad_v6",
    "silero_vad_ifless",
    "dtln_1",
    "dtln_2",
    "gtcrn",
    "plc_nsnet2",
    "thai2rom_decoder",
    "dtln_1_tflite",
    "dtln_2_quant_tflite",
    "dtln_int8_tflite",
    "mnist_lstm_tflite",
)


class TFLiteReference:
    """LiteRT, or the dequantised model, as a session whose variables are further inputs and outputs."""

    def __init__(self, model):
        self.names = list(model.outputs)
        self.engine = dequantised = DequantisedModel(model.path.read_bytes())
        self.read, self.write = dequantised.stored[0].__getitem__, dequantised.stored[0].__setitem__
        if model.name not in QUANTISED_MODELS:
            self.engine = LiteRT(model.path.read_bytes())
            self.read, self.write = self.engine.interpreter.get_tensor, self.engine.interpreter.set_tensor
        tensors = enumerate(dequantised.file.subgraphs[0].tensors)
        self.variables = {index: self.read(index) for index, tensor in tensors if tensor.isVariable}

    def get_outputs(self):
        return [SimpleNamespace(name=name) for name in [*self.names, *self.variables]]

    def run(self, _, feeds):
        for index in self.variables:
            self.write(index, feeds[index])
        return [*self.engine.run(self.names, feeds), *map(self.read, self.variables)]


def separate_loops(model, count):
    zeros = {name: np.zeros_like(model.feeds[name]) for name in model.state.values()}
    if model.path.suffix == ".onnx":
        return SeparateLoops(open_onnxruntime(model.path), model.state, zeros, count, model.constants)
    session = TFLiteReference(model)
    pairs = model.state | {index: index for index in session.variables}
    return SeparateLoops(session, pairs, zeros | session.variables, count)


def open_streams(model, count, device):
    return recurra.InferenceSession(model.path, device=device, constants=model.constants).streams(count, model.state)


def assert_near(actual, expected):
    """Floats within 1e-3, and integers within one step."""
    assert actual.keys() == expected.keys()
    for name, wanted in expected.items():
        if wanted.dtype.kind == "f":
            assert_close(actual[name], wanted, 1e-3, name)
        else:
            np.testing.assert_allclose(actual[name].astype(int), wanted.astype(int), rtol=0, atol=1, err_msg=name)


def frame_source(model):
    """With noise for the encoder's outputs the decoder is chaotic: if one rounding of its state changes, ONNX Runtime
    parts from itself by more than 1e-3. So it gets what the encoder gives, and random tokens."""
    if model.name != "thai2rom_decoder":
        return model
    word = load_shared_model("thai2rom_encoder").outputs["encoder_outputs"]

    def random_frame(rng, *leading):
        return model.random_frame(rng, *leading) | {"encoder_outputs": np.broadcast_to(word, leading + word.shape)}

    return SimpleNamespace(random_frame=random_frame)


def check_model(name, device, frames):
    model = load_shared_model(name)
    stepped, scanned = open_streams(model, 3, device), open_streams(model, 3, device)
    check_steps(stepped, separate_loops(model, 3), frame_source(model), frames, assert_near)
    scanned.set_state(stepped.get_state())
    feeds = frame_source(model).random_frame(np.random.default_rng(0), frames, 3)
    check_scan(scanned, stepped, feeds, [frames, frames - 1, frames], assert_near)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        case(name, device, id=f"{name}-{device}", quick=device == "cpu" or (name, device) == ("dtln_1", "vulkan"))
        for name in WITH_STATE
        for device in DEVICES
    ],
)
def test_streams_match_separate_loops(name, device):
    check_model(name, device, 22 if device == "cpu" else 9)


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_STATE)
def test_streams_match_separate_loops_for_long(name, device):
    check_model(name, device, 70 if best_device(device).is_software else 1000)


@pytest.mark.parametrize("name", ["silero_vad_v6", "dtln_1", "dtln_2", "gtcrn", "plc_nsnet2", "dtln_int8_tflite"])
def test_scan_repeats_no_launch_for_each_frame(name, debug):
    debug(scan_items=256)
    model = load_shared_model(name)
    streams, feeds = open_streams(model, 1, "cpu"), model.random_frame(np.random.default_rng(0), 1)
    assert "256 steps" in streams.explain(feeds, 256)
    assert streams.explain(feeds, 256).count("\n") < streams.explain(feeds, 16).count("\n") + 20


def test_silero_takes_its_rate_as_a_feed_and_infers_its_state():
    model = load_shared_model("silero_vad_v6")
    frames = sliding_window_view(np.pad(read_recording("jfk.wav"), (64, 0)), 576)[::512, None, None]
    streams = recurra.InferenceSession(model.path, device="cpu").streams(1)
    speech = streams.scan({"input": frames, "sr": np.full((len(frames), 1), 16000)})["output"] > 0.5
    assert (speech.sum(), speech.size) == (233, 343)


PEAK_MEMORY = """
    import resource, sys
    import numpy as np, recurra

    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    def hours_of_frames(hours):
        frame = np.random.default_rng(0).uniform(-0.3, 0.3, 576).astype(np.float32)
        return {"input": np.broadcast_to(frame, (round(hours * 3600 / 0.032), 1, 1, 576))}

    streams = recurra.InferenceSession(sys.argv[1], device=sys.argv[2], constants={"sr": 16000}).streams(1)
    amount = float(sys.argv[3])
"""
SLACK_BYTES = 4 << 20  # What the C library's allocator may keep.


def sizes(quick, full):
    """A real GPU runs the full size too."""
    real = {item.id.partition(":")[0] for item in recurra.devices() if not item.is_software}
    slow = [pytest.param(device, full, marks=pytest.mark.slow) for device in DEVICES if device in real]
    return pytest.mark.parametrize(("device", "amount"), [("cpu", quick), *slow])


@sizes(quick=0.02, full=1)
def test_ten_times_the_recording_takes_no_more_memory(device, amount):
    program = """
    streams.scan(hours_of_frames(amount))
    before = peak()
    output = streams.scan(hours_of_frames(10 * amount))["output"]
    print(peak() - before - output.nbytes)
    """
    path = load_shared_model("silero_vad_v6").path
    assert int(run_program(PEAK_MEMORY + program, str(path), device, str(amount))) < SLACK_BYTES


@sizes(quick=10_000, full=1_000_000)
def test_steps_leave_memory_flat(device, amount):
    program = """
    feeds = {"input": hours_of_frames(1)["input"][0]}
    for step in range(1000 + int(amount)):
        streams.step(feeds, [0])
        before = peak() if step < 1000 else before
    print(peak() - before)
    """
    path = load_shared_model("silero_vad_v6").path
    assert int(run_program(PEAK_MEMORY + program, str(path), device, str(amount))) < 1 << 18
