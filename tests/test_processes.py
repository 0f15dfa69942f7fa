"""Sessions among threads, signals and processes."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import timeit

import numpy as np
import onnx
import pytest
from support.compare import assert_all_close
from support.example_models import voice_detector, voice_feeds
from support.onnx_models import make_model, node, run_onnxruntime, uniform

import recurra

MODEL = voice_detector()


def recurrent_layer(hidden=512):
    """Its time is in proportion to the length of x [steps, batch, 1], and its memory is small."""
    rng = np.random.default_rng(0)
    weights = {"W": uniform(rng, 1, 3 * hidden, 1), "R": uniform(rng, 1, 3 * hidden, hidden, scale=0.02)}
    return make_model([node("GRU", ["x", "W", "R"], ["", "h"], hidden_size=hidden)], ["x"], ["h"], weights)


def in_child(work):
    """What `work` returns or raises in a forked child."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)  # A deadlock fails the test.
            try:
                outcome = work()
            except Exception as error:
                outcome = error
            with open(writer, "wb") as pipe:
                pickle.dump(outcome, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        contents = pipe.read()
    assert os.waitpid(child, 0)[1] == 0
    return pickle.loads(contents)


def test_a_session_pickles_with_its_settings_and_without_its_file(tmp_path):
    path = tmp_path / "vad.onnx"
    path.write_bytes(MODEL)
    session = recurra.InferenceSession(path, device="cpu", precision="fp16", constants={"sr": 8000})
    path.unlink()
    program = "import pickle, sys; s, f = pickle.load(sys.stdin.buffer); pickle.dump(s.run(None, f), sys.stdout.buffer)"
    feeds = {name: value for name, value in voice_feeds().items() if name != "sr"}
    done = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps((session, feeds)), capture_output=True, check=True
    )
    assert_all_close(pickle.loads(done.stdout), session.run(None, feeds), tolerance=0)


def test_a_pickled_session_finds_its_external_data(tmp_path, monkeypatch):
    onnx.save(onnx.load_from_string(MODEL), tmp_path / "vad.onnx", save_as_external_data=True)
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(recurra.InferenceSession("vad.onnx"))
    monkeypatch.chdir("/")
    assert_all_close(pickle.loads(pickled).run(None, voice_feeds()), run_onnxruntime(MODEL, voice_feeds()))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_cpu_works_after_a_fork_in_the_middle_of_runs():
    session = recurra.InferenceSession(recurrent_layer(256), device="cpu", threads=2)
    old, new = ({"x": np.ones((steps, 32, 1), np.float32)} for steps in (4, 5))
    expected = session.run(None, old) + run_onnxruntime(recurrent_layer(256), new)
    stop = threading.Event()

    def keep_running():
        while not stop.is_set():
            session.run(None, old)

    thread = threading.Thread(target=keep_running)
    thread.start()
    try:
        for _ in range(5):
            assert_all_close(in_child(lambda: session.run(None, old) + session.run(None, new)), expected)
    finally:
        stop.set()
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_gpu_after_fork_is_an_error(gpu_device):
    session = recurra.InferenceSession(MODEL, device=gpu_device)
    expected = session.run(None, voice_feeds())
    for work in (lambda: session.run(None, voice_feeds()), lambda: session.run(None, voice_feeds(batch=5))):
        outcome = in_child(work)
        assert isinstance(outcome, recurra.Error)
        assert "fork" in str(outcome)
    assert_all_close(session.run(None, voice_feeds()), expected, tolerance=0)


def test_other_threads_go_on_during_a_run():
    session = recurra.InferenceSession(recurrent_layer(), device="cpu", threads=1)
    feeds = {"x": np.ones((300, 8, 1), np.float32)}
    events = []

    def run():
        session.run(None, feeds)
        events.append("run ended")

    # With so long an interval, this thread gets the GIL back from start() only if the other one releases it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=run)
        thread.start()
        events.append("main thread ran")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["main thread ran", "run ended"]


def test_a_program_may_end_while_daemon_threads_run():
    program = """
import sys, threading, time, numpy, recurra
session = recurra.InferenceSession(sys.stdin.buffer.read(), device="cpu", threads=2)
def serve(batch):
    while True:
        session.run(None, {"x": numpy.ones((2, batch, 1), "f4")})
for batch in (1, 64):
    threading.Thread(target=serve, args=[batch], daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run([sys.executable, "-c", program], input=recurrent_layer(128), check=True, timeout=60)


def bind_long_run(session):
    """A bound call that takes a third of a second or more, however fast the device is."""
    steps = 8
    while True:
        bound = session.bind({"x": np.ones((steps, 4, 1), np.float32)})
        if all(timeit.timeit(bound.run, number=1) > 0.33 for _ in range(2)):
            return bound
        steps *= 3


def test_ctrl_c_stops_a_long_run_and_the_session_goes_on(device):
    model = recurrent_layer(256)
    session = recurra.InferenceSession(model, device=device)
    bound = bind_long_run(session)
    timer = threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            bound.run()
            time.sleep(10)
    finally:
        signal.signal(signal.SIGINT, handler)
    # A signal that waits for the end of a run raises KeyboardInterrupt too, but by then there are outputs.
    with pytest.raises(recurra.Error, match="no outputs"):
        bound.outputs()
    short = {"x": np.ones((2, 4, 1), np.float32)}
    assert_all_close(session.run(None, short), run_onnxruntime(model, short))
