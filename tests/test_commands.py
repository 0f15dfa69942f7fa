"""The commands devices, info, run, bench, check and tune."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.compare import assert_all_close
from support.example_models import unary, voice_detector, voice_feeds, write_example_files
from support.onnx_models import declare, make_model, node, run_onnxruntime, uniform
from support.shared_models import FLOAT_MODELS, load_shared_model

import recurra
from recurra.commands import main

INPUTS = "-i input=input.npy -i state=state.npy"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line among the example files, checks its status, and returns all that it printed."""
    write_example_files(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        try:
            returned = main(shlex.split(line))
        except SystemExit as stop:
            returned = stop.code
        printed = "".join(capsys.readouterr())
        assert returned == status, printed
        return printed

    return run


def test_devices():
    printed = subprocess.run([sys.executable, "-m", "recurra", "devices"], capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in printed.stdout.splitlines()] == [device.id for device in recurra.devices()]


def test_info(command):
    printed = command("info vad.onnx")
    assert "state  float32  [2, batch, 128]" in printed
    assert "LSTM 1" in printed
    assert printed.endswith("likely state: --state stateN=state\n")
    assert command("info policy.onnx").endswith("likely state: --state h_out=h_in --state c_out=c_in\n")


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_info_finds_the_state_of_trained_models(command, shared_models, name):
    model = load_shared_model(name)
    words = command(f"info {shlex.quote(str(model.path))}").splitlines()[-1].removeprefix("likely state: ").split()
    assert set(words) - {"--state"} == ({f"{output}={fed}" for output, fed in model.state.items()} or {"none"})


def test_run_saves_every_output(command, device):
    printed = command(f"run vad.onnx {INPUTS} --set sr=8000 -o out.npz --device {device}")
    assert "stateN  float32  [2, 1, 128]" in printed
    with np.load("out.npz") as saved:
        assert list(saved) == ["output", "stateN"]
        assert_all_close(saved.values(), run_onnxruntime(voice_detector(), voice_feeds(rate=8000)))


def test_names_from_a_model_stay_text(command):
    names = ["file", "../\x1b[2J"]
    Path("odd.onnx").write_bytes(make_model([node("Neg", ["x"], [name]) for name in names], ["x"], names))
    assert "\x1b" not in command("run odd.onnx --set x=[1,2] -o out.npz --explain") + command("info odd.onnx")
    with np.load("out.npz") as saved:
        assert {name: saved[name].tolist() for name in saved} == {name: [-1, -2] for name in names}


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("info gone.onnx", 1, "gone.onnx"),
        (f"run vad.onnx {INPUTS}", 1, 'missing input "sr"'),
        ("run vad.onnx -i input=gone.npy", 1, "gone.npy"),
        ("run vad.onnx -i input=vad.onnx", 1, "expected an array of numbers in a .npy file"),
        (f"run vad.onnx {INPUTS} -i input=input.npy", 1, '"input" is given twice'),
        ("run vad.onnx -i input", 2, "expected NAME=VALUE"),
        ("run vad.onnx --set sr=fast", 1, "expected a number"),
        ("run vad.onnx --set sr=1.5", 1, "int64 holds exactly"),
        ("run vad.onnx --set rate=1", 1, 'unknown input "rate"'),
        ("run vad.onnx --device tpu", 1, 'got "tpu"'),
        ("bench vad.onnx --shape input=1,576", 2, "input=1x576"),
        ("bench vad.onnx --shape input=1x5", 1, "got [1, 5]"),
        ("bench vad.onnx --shape audio=1x5", 1, 'unknown input "audio"'),
        ("bench vad.onnx --against litert", 1, "use onnxruntime"),
    ],
)
def test_mistakes_get_a_message(command, line, status, message):
    assert message in command(line, status)


def test_a_failed_run_keeps_the_old_output(command):
    Path("out.npz").write_text("old")
    command(f"run vad.onnx {INPUTS} -o out.npz", status=1)
    assert Path("out.npz").read_text() == "old"


def test_bench_compares_and_traces(command, device):
    options = f"--shape input=3x576 --set sr=16000 --seconds 0 --device {device}"
    printed = command(f"bench vad.onnx {options} --against onnxruntime --trace trace.json")
    assert "state [2, 3, 128]" in printed
    assert "as fast as onnxruntime" in printed
    assert "lstm" in printed.partition("costliest launches")[2]
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert f"{len(events)} launches" in printed
    assert any(event["ph"] == "X" and event["dur"] > 0 and "lstm" in event["name"] for event in events)


def test_check_passes_on_every_device(command):
    printed = command("check vad.onnx --set sr=16000")
    assert all(f"{device.id}: ok" in printed for device in recurra.devices())


def test_check_names_the_first_node_that_differs(command):
    nodes = [
        node("Relu", ["x"], ["a"], name="exact"),
        node("MatMul", ["a", "w"], ["b"], name="rounded"),
        node("Neg", ["b"], ["y"], name="after"),
    ]
    weights = {"w": uniform(np.random.default_rng(0), 256, 256)}
    Path("net.onnx").write_bytes(make_model(nodes, [declare("x", shape=[1, 256])], ["y"], weights))
    printed = command("check net.onnx --device cpu --precision fp16 --tolerance 1e-6", status=1)
    assert 'first differing node: "rounded" (MatMul)' in printed


def test_check_reads_tflite(command, shared_models):
    path = shlex.quote(str(load_shared_model("dtln_1_tflite").path))
    assert "cpu: ok" in command(f"check {path} --device cpu")
    printed = command(f"check {path} --device cpu --precision fp16 --tolerance 1e-6", status=1)
    assert "(FULLY_CONNECTED)" in printed


def test_tune_times_once(command, monkeypatch, tmp_path):
    monkeypatch.setenv("RECURRA_TUNING_FILE", str(tmp_path / "winners.json"))
    Path("net.onnx").write_bytes(unary("Softmax", shape=[8, 300]))
    printed = command("tune net.onnx --device vulkan")
    assert "100%" in printed
    assert "winner" in printed
    assert (tmp_path / "winners.json").exists()
    assert "Nothing was timed" in command("tune net.onnx --device vulkan")
