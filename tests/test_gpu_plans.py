"""What a GPU's plans promise: images, few kernels for many lengths, recovery, and tuning that lasts."""

import numpy as np
import pytest
from support.compare import assert_all_close
from support.configurations import best_device, case
from support.onnx_models import make_model, node, uniform
from support.processes import in_new_process
from support.recurrent_models import RecurrentStack
from support.shared_models import load_shared_model

import recurra

# PoCL compiles slowly, and the C++ tests have these kernels on it.
APIS = [case(api, id=api, quick=api == "vulkan") for api in ("vulkan", "opencl")]


def launches_with_images(model, feeds, device):
    """Checks the results against the CPU's, and gives the launches that belong to the model's own nodes."""
    session = recurra.InferenceSession(model, device=device, storage="image")
    assert_all_close(session.run(None, feeds), recurra.InferenceSession(model, device="cpu").run(None, feeds), 1e-5)
    return [launch for launch in session.launches(feeds) if launch.nodes]


def kernel_count():
    counters = recurra.gpu_counters()
    return counters["kernels_compiled"] + counters["kernels_loaded"]


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("operator", "operands"),
    [("Relu", {}), ("Clip", {"low": 0, "high": 6}), ("PRelu", {"slope": [[[0.1]], [[0.2]], [[0.3]]]})],
)
def test_activations_read_and_write_images(operator, operands, api):
    feeds = {"x": uniform(np.random.default_rng(0), 1, 3, 5, 7, scale=9)}
    weights = {name: np.float32(value) for name, value in operands.items()}
    model = make_model([node(operator, ["x", *weights], ["y"], name="activation")], feeds, ["y"], weights)
    (launch,) = launches_with_images(model, feeds, api)
    assert "image -> image" in launch.storage
    assert "buffer" not in launch.storage


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("axis", "sizes"), [(0, (1, 2)), (1, (3, 5)), (1, (4, 8)), (2, (2, 3)), (3, (3, 5))])
def test_concat_reads_and_writes_images(axis, sizes, api):
    rng = np.random.default_rng(0)
    shapes = [[size if k == axis else other for k, other in enumerate((2, 3, 5, 7))] for size in sizes]
    feeds = {"a": uniform(rng, *shapes[0]), "b": uniform(rng, *shapes[1])}
    model = make_model([node("Concat", ["a", "b"], ["y"], axis=axis, name="join")], feeds, ["y"])
    assert [launch.storage for launch in launches_with_images(model, feeds, api)] == ["image, image -> image"]


def test_the_gates_of_an_lstm_read_images(gpu_device):
    stack = RecurrentStack(input=16, hidden=32)
    launches = launches_with_images(stack.model(), stack.feeds(5, 2), gpu_device)
    assert any(launch.primitive == "recurrence" and "image" in launch.storage for launch in launches)


def test_a_tensor_past_the_limits_of_an_image_stays_in_a_buffer(gpu_device, debug):
    debug(binding_bytes=4096)
    feeds = {"x": uniform(np.random.default_rng(0), 3000)}
    model = make_model([node("Relu", ["x"], ["y"], name="activation")], feeds, ["y"])
    assert {launch.storage for launch in launches_with_images(model, feeds, gpu_device)} == {"buffer -> buffer"}


def test_fifty_lengths_take_at_most_three_size_classes(shared_models):
    model = load_shared_model("nnsplit_en")
    session = recurra.InferenceSession(model.path, device="vulkan")
    counts = [kernel_count()]
    for length in np.random.default_rng(0).choice(np.arange(8, 600, 2), 50, replace=False):
        session.explain({"input": np.ones((1, length), np.uint8)})
        counts.append(kernel_count())
    assert np.count_nonzero(np.diff(counts)) <= 3


def test_other_names_make_no_other_kernels(gpu_device):
    """Kernels are keyed by their source, so no name is in it."""
    sessions, counts = [], []
    for name in ("first", "second"):
        x, w, y = (name + part for part in "xwy")
        model = make_model([node("Add", [x, w], [y], name=name)], [x], [y], {w: np.float32([1, 2])})
        sessions.append(recurra.InferenceSession(model, device=gpu_device))
        assert sessions[-1].run(None, {x: [3, 4]})[0].tolist() == [4, 6]
        counts.append(kernel_count())
    assert counts[0] == counts[1]


def test_work_past_the_budget_takes_more_submissions(gpu_device, debug):
    feeds = {"x": uniform(np.random.default_rng(0), 8, 300)}
    model = make_model([node("Softmax", ["x"], ["y"])], feeds, ["y"])

    def submissions_of_a_run():
        bound = recurra.InferenceSession(model, device=gpu_device).bind(feeds)
        bound.run()
        before = recurra.gpu_counters()["submissions"]
        bound.run()
        return recurra.gpu_counters()["submissions"] - before

    assert submissions_of_a_run() == 1
    debug(submission_us=1)
    assert submissions_of_a_run() > 1


def test_scratch_does_not_grow_with_the_length(debug):
    debug(recurrence="workgroup projected=1", memory_bytes=64 << 20)
    stack = RecurrentStack(input=1, hidden=32, sequence_output=False)
    session = recurra.InferenceSession(stack.model(), device="vulkan")
    short, long = stack.feeds(300, 8), stack.feeds(3000, 8)
    assert any("input projection" in launch.kernel for launch in session.launches(short))
    growth = session.report(long).memory_bytes - session.report(short).memory_bytes
    assert growth <= 2 * long["x"].nbytes + (1 << 20)  # The projection itself would take 12 MB.
    assert_all_close(session.run(None, short), stack.expected(short), 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("projected", [0, 1])
def test_an_input_beyond_the_cache_is_prefetched_within_its_bounds(projected, debug):
    debug(recurrence=f"workgroup_matrix projected={projected}")
    stack = RecurrentStack(input=333, hidden=16, ragged=True, attributes={"direction": "reverse"})
    feeds = stack.feeds(19, 140)
    session = recurra.InferenceSession(stack.model(), device="vulkan")
    assert_all_close(session.run(None, feeds), stack.expected(feeds), 1e-5)


def run_resident_kernel_twice():
    """With one thread lavapipe runs workgroups in turn, so those of a wide layer wait for each other in vain."""
    stack = RecurrentStack(input=16, hidden=256)
    feeds = stack.feeds(4, 1)
    session = recurra.InferenceSession(stack.model(), device="vulkan")
    plans = [session.launches(feeds)]
    assert_all_close(session.run(None, feeds), stack.expected(feeds), 1e-5)
    plans += [session.launches(feeds), recurra.InferenceSession(stack.model(), device="vulkan").launches(feeds)]
    return [[(launch.kernel, launch.reason) for launch in plan if launch.primitive == "recurrence"] for plan in plans]


def test_a_stalled_wait_gives_the_right_result_and_is_remembered(debug, monkeypatch):
    if not best_device("vulkan").is_software:
        pytest.skip("only a software driver is sure to stall")
    monkeypatch.setenv("LP_NUM_THREADS", "1")
    debug(recurrence="resident")
    before, after, next_session = in_new_process(run_resident_kernel_twice)
    assert all(kernel.startswith("resident") for kernel, _ in before)
    assert after == next_session
    assert all(not kernel.startswith("resident") and "stalled" in reason for kernel, reason in after)


def pass_odd_bits_between_layers():
    stack = RecurrentStack("GRU", input=16, hidden=16, layers=2)
    feeds = stack.feeds(64, 1)
    session = recurra.InferenceSession(stack.model(), device="vulkan")
    for value in np.uint32([0xFFFFFFFF, 0x7FC00000, 0x80000000, 0, 1]).view(np.float32):
        feeds["h0"][:] = feeds["x"][:] = value
        for actual, expected in zip(session.run(None, feeds), stack.expected(feeds)):
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)
    return [(launch.kernel, launch.reason) for launch in session.launches(feeds) if launch.primitive == "recurrence"]


def test_no_bits_in_the_data_stall_a_wait(debug, monkeypatch):
    # With one thread lavapipe runs the lower layer first, however busy the machine is.
    monkeypatch.setenv("LP_NUM_THREADS", "1")
    debug(recurrence="workgroup")
    ((kernel, reason),) = in_new_process(pass_odd_bits_between_layers)
    assert "wavefront" in kernel and "stalled" not in reason


def test_operands_beyond_half_range_leave_the_matrix_units(debug):
    debug(recurrence="workgroup_matrix projected=0")
    stack = RecurrentStack(input=16, hidden=32)
    feeds = stack.feeds(3, 8)
    feeds["x"][1, 2, 3] = 1e6
    session = recurra.InferenceSession(stack.model(), device="vulkan", precision="fp16")
    assert any("matrix" in launch.kernel.split()[0] for launch in session.launches(feeds))
    assert_all_close(session.run(None, feeds), stack.expected(feeds), 2e-3)
    assert not any("matrix" in launch.kernel.split()[0] for launch in session.launches(feeds))


def plan_softmax(tune):
    feeds = {"x": uniform(np.random.default_rng(0), 8, 300)}
    model = make_model([node("Softmax", ["x"], ["y"])], feeds, ["y"])
    launches = recurra.InferenceSession(model, device="vulkan", tune=tune).launches(feeds)
    return [(launch.kernel, launch.reason) for launch in launches], recurra.gpu_counters()["submissions"]


def test_another_process_takes_the_winners_without_timing(debug, monkeypatch, tmp_path):
    debug(tune_candidates=2)
    monkeypatch.setenv("RECURRA_TUNING_FILE", str(tmp_path / "shipped.json"))
    winners, submissions = in_new_process(plan_softmax, True)
    assert submissions > 0
    assert all(reason.startswith("tuned") for _, reason in winners)
    assert in_new_process(plan_softmax, True) == [winners, 0]
    assert in_new_process(plan_softmax, False) == [winners, 0]

    stale = (tmp_path / "shipped.json").read_text().replace(f'"{winners[0][0]}"', '"gone"')
    (tmp_path / "shipped.json").write_text(stale)
    winners, submissions = in_new_process(plan_softmax, True)
    assert submissions > 0 and all(reason.startswith("tuned") for _, reason in winners)


def test_repeats_give_identical_bits(gpu_device):
    """Sums across threads, and updates that meet in one element, have a fixed order."""
    rng = np.random.default_rng(0)
    feeds = {"x": uniform(rng, 5000), "places": rng.integers(0, 7, 5000)}
    nodes = [
        node("ReduceSum", ["x"], ["sum"]),
        node("ScatterElements", ["x", "places", "x"], ["scattered"], reduction="add"),
    ]
    session = recurra.InferenceSession(make_model(nodes, feeds, ["sum", "scattered"]), device=gpu_device)
    assert len({b"".join(output.tobytes() for output in session.run(None, feeds)) for _ in range(20)}) == 1
