"""step() and scan() against a loop of ONNX Runtime for each stream, for each way in which state loops back."""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import stream_models as models
from support.configurations import DEVICES, case
from support.onnx_models import declare, make_model, node, uniform
from support.programs import run_program
from support.stream_checks import assert_same, check_scan, check_steps, frame_of

import recurra


def open_streams(model, count, device="cpu", **options):
    return recurra.InferenceSession(model.data, device=device, **options).streams(count, model.state)


def start_from_random_state(model, count, *all_streams):
    rng = np.random.default_rng(2)
    saved = {
        name: rng.uniform(0, 2, (count, *zeros.shape)).astype(zeros.dtype) for name, zeros in model.zero_state.items()
    }
    for streams in all_streams:
        streams.set_state(saved, range(count))


def count_launches(streams, model, frames, primitive=""):
    lines = streams.explain(model.random_frame(np.random.default_rng(0), 1), frames).splitlines()
    return sum("| kernel:" in line and primitive in line.split("|")[0] for line in lines)


# Software drivers compile slowly, so the default run gives them one kind each.
QUICK_ON_GPU = {("vulkan", models.ring_buffer), ("opencl", models.branch_on_state)}


@pytest.mark.parametrize(
    ("device", "kind"),
    [
        case(device, kind, id=f"{device}-{kind.__name__}", quick=device == "cpu" or (device, kind) in QUICK_ON_GPU)
        for device in DEVICES
        for kind in models.KINDS
    ],
)
def test_step_and_scan_match_separate_loops(kind, device):
    model = kind()
    streams, reference = open_streams(model, 3, device), model.reference(3)
    check_steps(streams, reference, model, steps=9)
    start_from_random_state(model, 3, streams, reference)
    check_scan(streams, reference, model.random_frame(np.random.default_rng(3), 18, 3), [17, 18, 16])


@pytest.mark.parametrize("kind", models.KINDS)
@pytest.mark.parametrize("sizes", [{}, {"stream_rows": 3, "scan_items": 8}], ids=["whole", "pieces"])
def test_any_count_and_lengths(kind, sizes, debug):
    debug(**sizes)
    model = kind()
    streams, reference = open_streams(model, 11), model.reference(11)
    check_steps(streams, reference, model, steps=15)
    start_from_random_state(model, 11, streams, reference)
    lengths = [90, 0, 1, 2, 3, 4, 5, 17, 64, 65, 21]
    check_scan(streams, reference, model.random_frame(np.random.default_rng(4), 91, 11), lengths)


def test_randomly_wired_state():
    for seed in range(120):
        model = models.randomly_wired(seed)
        streams, reference = open_streams(model, 2), model.reference(2)
        start_from_random_state(model, 2, streams, reference)
        check_scan(streams, reference, model.random_frame(np.random.default_rng(seed), 21, 2), [21, 20])


def check_short_scan(model, streams, tolerance=1e-4):
    reference, count = model.reference(len(streams)), len(streams)
    start_from_random_state(model, count, streams, reference)
    feeds = model.random_frame(np.random.default_rng(5), 17, count)
    check_scan(streams, reference, feeds, [17] * count, lambda *both: assert_same(*both, tolerance))


def test_pieces_of_a_call_overlap_on_a_gpu(gpu_device, debug):
    debug(stream_rows=2, scan_items=16)
    model = models.sample_buffer()
    streams, reference = open_streams(model, 5, gpu_device), model.reference(5)
    check_steps(streams, reference, model, steps=6)
    check_scan(streams, reference, model.random_frame(np.random.default_rng(4), 35, 5), [35, 33, 24, 24, 0])


@pytest.mark.slow
def test_every_configuration(configuration):
    model = models.convolution_cache()
    streams = configuration.session(model.data).streams(2, model.state)
    check_short_scan(model, streams, 1e-4 if configuration.precision == "fp32" else 1e-2)


def test_state_larger_than_a_binding(debug):
    debug(binding_bytes=8192)
    model = models.sample_buffer()
    check_short_scan(model, open_streams(model, 200, "vulkan"))


@pytest.mark.slow
def test_a_stalled_wait_gives_the_right_result(gpu_device):
    # A device remembers a stall, so this has a process and a cache of its own.
    program = """
        import sys
        import test_streams as tests

        model = tests.models.packed_stack()
        streams = tests.open_streams(model, 2, sys.argv[1])
        feeds = model.random_frame(tests.np.random.default_rng(0), 1)
        before = streams.explain(feeds, 8)
        tests.check_short_scan(model, streams)
        print("kernel: resident" in before, "kernel: resident" in streams.explain(feeds, 8))
    """
    paths = os.pathsep.join(sys.path)
    switches = "recurrence=resident,poll_limit=0"
    assert (
        run_program(program, gpu_device, PYTHONPATH=paths, RECURRA_DEBUG=switches, RECURRA_CACHE_BYTES=0)
        == "True False\n"
    )


@pytest.mark.parametrize(
    "kind", [models.packed_stack, models.several_steps, models.convolution_cache, models.sample_buffer]
)
def test_cells_and_caches_take_no_more_launches_for_more_frames(kind):
    model = kind()
    streams = open_streams(model, 1)
    assert 0 < count_launches(streams, model, 256) == count_launches(streams, model, 16)


def test_state_that_circles_leaves_a_cell_whole():
    model = models.cell_beside_fixed_state()
    assert count_launches(open_streams(model, 1), model, 64, "recurrence") == 1


def test_only_the_loop_of_an_unknown_cell_is_repeated():
    model = models.running_mean()
    streams = open_streams(model, 1)
    assert count_launches(streams, model, 16, "matmul") == 1
    assert count_launches(streams, model, 16) < count_launches(streams, model, 64) <= 64 + 8


def test_streams_take_different_branches(device):
    model = models.branch_on_feed()
    streams, reference = open_streams(model, 4, device), model.reference(4)
    rng = np.random.default_rng(6)
    modes = np.stack([np.ones(9), np.zeros(9), rng.integers(0, 2, 9), np.ones(9)], axis=1).astype(np.int64)
    feeds = model.random_frame(rng, 9, 4) | {"mode": modes[..., None]}
    start_from_random_state(model, 4, streams, reference)
    assert_same(streams.step(frame_of(feeds, 0)), reference.step(frame_of(feeds, 0)))
    check_scan(streams, reference, feeds, [9, 9, 9, 8])


def test_more_branches_than_are_kept():
    nodes = [node("Tile", ["x", "times"], ["tiled"]), node("ReduceSum", ["tiled"], ["y"])]
    model = make_model(nodes, {"x": np.ones(1, np.float32), "times": np.ones(1, np.int64)}, ["y"])
    streams = recurra.InferenceSession(model, device="cpu").streams(80)
    times = np.arange(1, 241).reshape(3, 80, 1)
    result = streams.scan({"x": np.ones((3, 80, 1), np.float32), "times": times})
    assert_same(result, {"y": times.astype(np.float32)})


LAYOUTS = {
    "windows": lambda x: sliding_window_view(x.reshape(-1, 2)[:200], 6, axis=0)[::2][:20].reshape(20, 2, 1, 1, 6),
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-1, ..., ::-1],
    "broadcast": lambda x: np.broadcast_to(x[:1, :1], x.shape),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "list": lambda x: x.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_scan_takes_any_layout(layout):
    model = models.packed_stack()
    frames = LAYOUTS[layout](uniform(np.random.default_rng(7), 20, 2, 1, 1, 6))
    dense = np.ascontiguousarray(frames, np.float32)
    assert_same(open_streams(model, 2).scan({"x": frames}), open_streams(model, 2).scan({"x": dense}), 0)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float64, np.uint32])
def test_narrow_and_wide_types(dtype):
    example = {"x": np.zeros(2, dtype), "last": np.zeros(2, dtype)}
    nodes = [node("Identity", ["x"], ["last_out"]), node("Concat", ["last", "x"], ["y"], axis=0)]
    model = make_model(nodes, example, [declare("y", dtype), declare("last_out", dtype)])
    streams = recurra.InferenceSession(model, device="cpu").streams(3)
    frames = np.arange(1, 55).reshape(9, 3, 2).astype(dtype)
    previous = np.concatenate([np.zeros_like(frames[:1]), frames[:-1]])
    np.testing.assert_array_equal(streams.scan({"x": frames})["y"], np.concatenate([previous, frames], 2), strict=True)
    np.testing.assert_array_equal(streams.get_state()["last"], frames[-1], strict=True)


def test_saved_state_restores_on_any_device_and_stream(device):
    model = models.sample_buffer()
    rng = np.random.default_rng(8)
    first = open_streams(model, 3)
    first.step(model.random_frame(rng, 3))
    saved = pickle.loads(pickle.dumps(first.get_state([2, 0])))
    assert saved["samples"].shape == (2, 1, 7)
    second = recurra.InferenceSession(model.data, device=device).streams(3)
    second.set_state(saved, [1, 2])
    feeds = model.random_frame(rng, 2)
    assert_same(second.step(feeds, [1, 2]), first.step(feeds, [2, 0]))
    assert second.device.startswith(device)


@pytest.mark.parametrize("device", [case(device, id=device, quick=device != "opencl") for device in DEVICES])
def test_a_nan_stays_in_its_stream(device):
    model = models.convolution_cache()
    feeds = model.random_frame(np.random.default_rng(9), 9, 3)
    streams = open_streams(model, 3, device)
    clean = streams.scan(feeds)["y"]
    feeds["x"][2, 1] = np.nan
    streams.reset()
    spoiled = streams.scan(feeds)["y"]
    assert np.isnan(spoiled[2:, 1]).all()
    np.testing.assert_array_equal(spoiled[:, ::2], clean[:, ::2])
    streams.reset([1])
    assert np.isfinite(streams.step(frame_of(feeds, 0))["y"]).all()


def test_after_warm_no_count_compiles(gpu_device, debug):
    debug(stream_rows=64)
    model = models.sample_buffer()
    streams = open_streams(model, 130, gpu_device)
    rng = np.random.default_rng(10)
    streams.warm(model.random_frame(rng, 1))
    assert not streams.get_state()["samples"].any()
    before = recurra.gpu_counters()
    for count in (130, 1, 16, 17, 65, 129):
        streams.step(model.random_frame(rng, count), range(count))
        streams.set_state(streams.get_state(range(count)), range(count))
    assert recurra.gpu_counters() == before | {"submissions": ANY}


def test_threads_take_turns():
    model = models.ring_buffer()
    streams = open_streams(model, 2)
    feeds = model.random_frame(np.random.default_rng(11), 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: streams.step(feeds), range(400)))
    assert streams.get_state()["count"].tolist() == [[400], [400]]


def test_auto_keeps_state_that_does_not_fit_the_gpu_on_the_cpu(debug):
    debug(auto_software=1, memory_bytes=1 << 20)
    nodes = [node("MatMul", ["h", "w"], ["r"]), node("Add", ["r", "x"], ["s"]), node("Tanh", ["s"], ["h_out"])]
    row = np.zeros((1, 1024), np.float32)
    model = make_model(nodes, {"x": row, "h": row}, ["h_out"], {"w": np.eye(1024, dtype=np.float32)})
    streams = recurra.InferenceSession(model).streams(4096, {"h_out": "h"})
    streams.step({"x": np.ones((1, 1, 1024), np.float32)}, [7])
    assert streams.device == "cpu"
    np.testing.assert_allclose(streams.get_state([7])["h"], np.tanh(np.ones((1, 1, 1024))), rtol=1e-6)


def test_auto_keeps_one_small_stream_on_the_cpu(debug):
    debug(auto_software=1)
    model = models.packed_stack()
    streams = open_streams(model, 1, "auto")
    streams.step(model.random_frame(np.random.default_rng(0), 1))
    assert streams.device == "cpu"
