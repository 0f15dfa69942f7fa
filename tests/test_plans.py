"""When a plan is made and used again, which device it gets, and what explain() says of it."""

import subprocess
import sys

import numpy as np
import pytest
from support.compare import assert_all_close
from support.example_models import unary, voice_detector, voice_feeds
from support.onnx_models import declare, make_graph, make_model, node, run_onnxruntime, uniform

import recurra

MODEL = voice_detector()


def branch(condition, on_true, on_false, output):
    """An If between two operators on x. Results of different shapes keep it from becoming a selection."""
    graphs = {
        key: make_graph([node(operator, ["x"], [f"{output}_{key}"])], [], [f"{output}_{key}"])
        for key, operator in (("then_branch", on_true), ("else_branch", on_false))
    }
    return node("If", [condition], [output], **graphs)


def run_all(session, model, calls):
    for feeds in calls:
        assert_all_close(session.run(None, feeds), run_onnxruntime(model, feeds))


def test_plans_follow_shapes_and_the_results_of_conditions():
    session = recurra.InferenceSession(MODEL, device="cpu")
    # Any rate but 16,000 takes the same branch.
    calls = [(1, 16000), (1, 8000), (2, 16000), (1, 44100), (1, 16000), (1, 8000), (2, 16000)]
    run_all(session, MODEL, [voice_feeds(batch, rate, seed) for seed, (batch, rate) in enumerate(calls)])
    assert session.cache_report().plans_made == 3
    (read,) = session.report(voice_feeds()).host_reads
    assert '"sr"' in read
    assert "on the host" in read


def test_conditions_on_tensors_run_on_the_device(device):
    nodes = [
        node("ReduceSum", ["x"], ["sum"], keepdims=0),
        node("ReduceMax", ["x"], ["max"], keepdims=0),
        node("Greater", ["sum", "zero"], ["is_positive"]),
        node("Greater", ["max", "five"], ["has_peak"]),
        branch("is_positive", "Neg", "ReduceMin", "y"),
        branch("has_peak", "Floor", "ReduceMax", "z"),
    ]
    model = make_model(nodes, ["x"], ["y", "z"], {"zero": np.float32(0), "five": np.float32(5)})
    session = recurra.InferenceSession(model, device=device)
    rng = np.random.default_rng(0)
    calls = [{"x": np.append(uniform(rng, 9999) + mean, np.float32(peak))} for mean in (1, -1) for peak in (0, 9)]
    run_all(session, model, calls + calls[::-1] + calls[::2])
    assert session.cache_report().plans_made == 4
    reads = session.report(calls[0]).host_reads
    assert len(reads) == 2
    assert all(f"computed on {session.device}" in read for read in reads)


def test_weights_that_arrive_as_inputs_may_change_in_place(device):
    model = make_model([node("GRU", ["x", "W", "R"], ["y"], hidden_size=48)], ["x", "W", "R"], ["y"])
    rng = np.random.default_rng(0)
    feeds = {"x": uniform(rng, 3, 1, 8), "W": uniform(rng, 1, 144, 8), "R": uniform(rng, 1, 144, 48, scale=0.2)}
    session = recurra.InferenceSession(model, device=device)
    run_all(session, model, [feeds, feeds | {"x": -feeds["x"]}])
    assert session.cache_report().plans_made == 1
    feeds["R"][0, -1, -1] += 1
    run_all(session, model, [feeds])


def test_the_cache_keeps_the_most_recent_plans():
    session = recurra.InferenceSession(unary("Neg"), device="cpu")
    for length in range(2, 202):
        session.run(None, {"x": np.ones(length, np.float32)})
        session.run(None, {"x": [1]})
    report = session.cache_report()
    assert (report.plans, report.plans_made) == (128, 201)


def test_the_cache_is_bounded_in_memory(debug):
    debug(plan_bytes=1 << 20)
    session = recurra.InferenceSession(unary("Neg", np.float16), device="cpu")
    for length in range(20):
        session.run(None, {"x": np.ones(50_000 + length, np.float16)})
    assert 1 < session.cache_report().plans < 5


def test_explain_has_a_line_for_each_launch(device):
    session = recurra.InferenceSession(MODEL, device=device)
    launches = session.launches(voice_feeds())
    header, host_read, *lines = session.explain(voice_feeds()).split("\n")
    assert header.startswith(f"{len(launches)} launches on {session.device}")
    assert host_read.startswith("host reads")
    for line, launch in zip(lines, launches, strict=True):
        nodes = [f'"{name}"' for name in launch.nodes]
        parts = [launch.device, launch.primitive, launch.kernel, launch.reason, launch.sizes, *nodes, *launch.rejected]
        assert all(part in line for part in parts)
        assert launch.storage in line
    assert any(launch.primitive == "recurrence" and "lstm" in launch.nodes for launch in launches)


def test_profile_times_each_launch(device):
    session = recurra.InferenceSession(MODEL, device=device)
    timed = session.profile(voice_feeds())
    assert [each.kernel for each in timed] == [each.kernel for each in session.launches(voice_feeds())]
    assert sum(each.duration_us for each in timed) > 0


def test_explain_escapes_the_models_text():
    text = recurra.InferenceSession(unary("Neg", name="a\n\x1b[2J")).explain({"x": [1]})
    assert len(text.split("\n")) == 2
    assert r'"a\n\x1b[2J"' in text


def product():
    weights = {"w": np.ones((512, 512), np.float32)}
    return make_model([node("MatMul", ["x", "w"], ["y"])], [declare("x", shape=["rows", 512])], ["y"], weights)


def test_auto_never_picks_a_software_driver():
    report = recurra.InferenceSession(product()).report({"x": np.ones((4096, 512), np.float32)})
    assert report.device in [device.id for device in recurra.devices() if not device.is_software]
    assert report.reason.startswith("auto: ")


def test_auto_compares_estimates_for_each_shape(debug):
    debug(auto_software=1)
    session = recurra.InferenceSession(product(), threads=1)
    assert session.device == "auto"
    assert session.report({"x": np.ones((0, 512), np.float32)}).device == "cpu"
    feeds = {"x": np.ones((512, 512), np.float32)}
    report = session.report(feeds)
    cpu_us, gpu_us = (float(word) for word in report.reason.split() if word.isdigit())
    assert (report.device == "cpu") == (cpu_us <= gpu_us)
    assert "with its copies" in report.reason
    assert "with its copies" not in session.bind(feeds).explain()
    assert (session.run(None, feeds)[0] == 512).all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_auto_loads_no_driver_for_small_work():
    program = """
import sys, recurra
print(recurra.InferenceSession(sys.stdin.buffer.read()).explain({"x": [1]}))
print(open("/proc/self/maps").read())
"""
    output = subprocess.run([sys.executable, "-c", program], input=unary("Neg"), capture_output=True, check=True).stdout
    assert b"any GPU needs" in output
    assert b"libvulkan" not in output
    assert b"libOpenCL" not in output
