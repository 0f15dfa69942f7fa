"""recurra stream."""

import numpy as np
import pytest
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from support.compare import assert_close
from support.onnx_models import declare, make_model, node, uniform
from support.shared_models import read_recording

from recurra.commands import main, stream

FRAMING = ["--rate", "8000", "--frame", "6", "--hop", "4", "--state", "next=total"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A model that gives each frame and the sum of all so far."""
    monkeypatch.chdir(tmp_path)
    nodes = [node("ReduceSum", ["wave"], ["sum"]), node("Add", ["sum", "total"], ["next"])]
    nodes += [node("Identity", ["wave"], ["frame"]), node("Neg", ["next"], ["minus"])]
    inputs = [declare("wave", shape=[1, "samples"]), declare("total", shape=[1, 1])]
    (tmp_path / "m.onnx").write_bytes(make_model(nodes, inputs, ["frame", "minus", "next"]))
    soundfile.write("a.wav", np.zeros(10), 8000)
    soundfile.write("stereo.wav", np.tile([0.25, -0.5], (8, 1)), 8000)


def test_files_are_framed_padded_and_trimmed(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "_SAMPLES_AT_ONCE", 100)
    monkeypatch.setattr(stream, "_FILES_AT_ONCE", 3)
    (tmp_path / "more").mkdir()
    sizes = {"a.wav": 1001, "more/a.wav": 64, "b.wav": 3, "empty.wav": 0, "c.wav": 130}
    recordings = {name: uniform(np.random.default_rng(size), size) for name, size in sizes.items()}
    for name, samples in recordings.items():
        soundfile.write(name, samples, 8000, "FLOAT")
    assert main(["stream", "m.onnx", *recordings, *FRAMING, "-o", "out.npz"]) == 0
    with np.load("out.npz") as saved:
        assert len(saved["empty.wav/times"]) == len(saved["empty.wav/frame"]) == len(recordings.pop("empty.wav"))
        for name, samples in recordings.items():
            frames = sliding_window_view(np.pad(samples, (2, -len(samples) % 4)), 6)[::4]
            assert_close(saved[f"{name}/frame"], frames[:, None], 0)
            assert_close(saved[f"{name}/minus"], -frames.sum(1).cumsum()[:, None, None])
            assert_close(saved[f"{name}/times"], np.arange(len(frames)) * 4 / 8000, 1e-12)
            assert f"{name}/next" not in saved


def test_a_channel_is_chosen():
    assert main(["stream", "m.onnx", "stereo.wav", *FRAMING, "--channel", "1", "-o", "out.npz"]) == 0
    assert np.load("out.npz")["stereo.wav/frame"][1].tolist() == [[-0.5] * 6]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stereo.wav"], "choose one with --channel"),
        (["stereo.wav", "--channel", "2"], "a channel from 0 to 1, got 2"),
        (["a.wav", "m.onnx"], "m.onnx: expected audio"),
        (["missing.wav"], "No such file"),
        (["a.wav", "./a.wav"], "given twice"),
        (["a.wav", "--hop", "7"], "hop 7 and frame 6"),
        (["a.wav", "-o", "a.wav"], "one of the inputs"),
        (["a.wav", "-o", "nowhere/out.npz"], "a folder that exists"),
    ],
)
def test_wrong_arguments(arguments, message, capsys):
    assert main(["stream", *FRAMING, "--device", "cpu", "m.onnx", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_silero_finds_the_speech_at_any_rate(shared_models, capsys):
    model, recording = shared_models / "silero_vad_v6/silero_vad.onnx", shared_models / "inputs/jfk.wav"
    soundfile.write("jfk.wav", read_recording("jfk.wav"), 16000, "FLOAT")
    soundfile.write("fast.flac", soxr.resample(soundfile.read(recording)[0], 16000, 44100), 44100)
    command = ["stream", str(model), "jfk.wav", "fast.flac", "--rate", "16000", "--frame", "576", "--hop", "512"]
    assert main(command) == 1
    assert 'input "sr" has no value: give it one with --set' in capsys.readouterr().err
    assert main([*command, "--set", "sr=16000", "--state", "stateN=state", "-o", "speech.npz"]) == 0
    with np.load("speech.npz") as saved:
        assert saved["jfk.wav/output"].shape == saved["fast.flac/output"].shape == (344, 1, 1)
        assert (saved["jfk.wav/output"][:343] > 0.5).sum() == 233
        assert ((saved["jfk.wav/output"] > 0.5) != (saved["fast.flac/output"] > 0.5)).sum() <= 2
