"""Kinds of fault that users of other engines have met with recurrent layers."""

import itertools
import re

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.configurations import on_devices
from support.onnx_models import make_model, node, run_onnxruntime, uniform
from support.recurrent_models import RecurrentStack

import recurra

PRECISIONS = ("fp32", "fp16")


def run_checked(stack, device, feeds):
    outputs = recurra.InferenceSession(stack.model(), device=device).run(None, feeds)
    assert_all_close(outputs, stack.expected(feeds), 1e-5)
    return outputs


def assert_rows_match_running_alone(stack, device, steps, lengths):
    feeds = stack.feeds(steps, len(lengths), lengths)
    y, *states = run_checked(stack, device, feeds)
    for row, length in enumerate(lengths):
        alone = {name: value[:, row : row + 1] for name, value in feeds.items() if name != "lengths"}
        alone["x"] = alone["x"][:length]
        actual = [y[:length, row : row + 1], *(state[:, row : row + 1] for state in states)]
        assert_all_close(actual, stack.expected(alone), 1e-5)
        assert not y[length:, row].any()


def test_padded_batch_gives_each_row_as_if_alone(device):
    lengths = np.random.default_rng(0).permutation(np.arange(4, 65, 4))
    assert_rows_match_running_alone(RecurrentStack(ragged=True), device, 64, lengths)


@on_devices("direction", ["reverse", "bidirectional"], quick_on_gpu=["bidirectional"])
def test_reverse_pass_starts_at_the_last_real_step(device, direction):
    stack = RecurrentStack("GRU", ragged=True, attributes={"direction": direction})
    assert_rows_match_running_alone(stack, device, 7, [3, 6, 1])


def test_lengths_follow_the_number_of_steps(device):
    stack = RecurrentStack(ragged=True)
    session = recurra.InferenceSession(stack.model(), device=device)
    for steps in (4, 9, 2):
        with pytest.raises(recurra.Error, match="row 1"):
            session.run(None, stack.feeds(steps, 3, [1, steps + 1, steps]))
        feeds = stack.feeds(steps, 3, [0, steps, 1])
        assert_all_close(session.run(None, feeds), run_onnxruntime(stack.model(), feeds), 1e-5)


@on_devices("form", list(itertools.product([None, 0, 1], [True, False])), quick_on_gpu=[(None, True), (1, False)])
def test_both_forms_of_gru(device, form):
    linear, bias = form
    stack = RecurrentStack("GRU", bias=bias, attributes={} if linear is None else {"linear_before_reset": linear})
    session, feeds = recurra.InferenceSession(stack.model(), device=device), stack.feeds(4, 3)
    first = session.run(None, feeds)
    assert_all_close(first, stack.expected(feeds), 1e-5)
    assert_all_close(session.run(None, feeds), first, 0)


@on_devices("steps", [3, 5], quick_on_gpu=[3])
def test_batch_major_layout(device, steps):
    stack = RecurrentStack(attributes={"layout": 1, "direction": "bidirectional"})
    y, h, c = run_checked(stack, device, stack.feeds(steps, 3))
    assert (y.shape, h.shape, c.shape) == ((3, steps, 10), (3, 2, 5), (3, 2, 5))


HARD_SIGMOID = {"activations": ["HardSigmoid", "Tanh", "Softsign"], "activation_alpha": [0.3], "activation_beta": [0.4]}
SETTINGS = {
    "clip": {"attributes": {"clip": 0.25}},
    "input_forget": {"attributes": {"input_forget": 1}},
    "peepholes": {"peepholes": True},
    "activations": {"attributes": HARD_SIGMOID},
    "all": {"peepholes": True, "attributes": {"clip": 0.25, "input_forget": 1} | HARD_SIGMOID},
}


@on_devices("setting", SETTINGS, quick_on_gpu=["all"])
def test_no_setting_is_ignored(device, setting):
    stack = RecurrentStack(**SETTINGS[setting])
    feeds = stack.feeds(4, 3)
    outputs = run_checked(stack, device, feeds)
    assert_all_close(outputs, run_onnxruntime(stack.model(), feeds), 1e-5)
    assert np.abs(outputs[0] - RecurrentStack().expected(feeds)[0]).max() > 1e-3


def test_each_half_of_a_bidirectional_output_is_that_direction_alone(device):
    both = RecurrentStack(input=10, initial_state=False, attributes={"direction": "bidirectional"})
    nodes = [
        node("Transpose", ["x"], ["time_major"], perm=[1, 0, 2]),
        node("LSTM", ["time_major", "W0", "R0", "B0"], ["raw"], hidden_size=5, direction="bidirectional"),
        node("Transpose", ["raw"], ["batch_major"], perm=[2, 0, 1, 3]),
        node("Reshape", ["batch_major", "merged"], ["y"]),
    ]
    x = both.feeds(6, 3)["x"]
    feeds = {"x": x.swapaxes(0, 1).copy()}
    model = make_model(nodes, feeds, ["y"], both.weights | {"merged": np.array([0, 0, -1])})
    (y,) = recurra.InferenceSession(model, device=device).run(None, feeds)
    for index, direction in enumerate(["forward", "reverse"]):
        alone = RecurrentStack(input=10, initial_state=False, attributes={"direction": direction})
        alone.weights = {name: value[index : index + 1] for name, value in both.weights.items()}
        assert_close(np.split(y, 2, axis=2)[index], alone.expected({"x": x})[0].swapaxes(0, 1), 1e-5)


def test_stacked_layers_with_state_packed_in_one_tensor(device):
    stack = RecurrentStack(layers=2)
    nodes = [node("Split", ["state"], ["h0", "h1", "c0", "c1"], axis=0)]
    for n, source in enumerate(["x", "y0"]):
        operands = [source, f"W{n}", f"R{n}", f"B{n}", "", f"h{n}", f"c{n}"]
        nodes.append(node("LSTM", operands, [f"raw{n}", f"next_h{n}", f"next_c{n}"], hidden_size=5))
        nodes.append(node("Squeeze", [f"raw{n}", "axis"], [f"y{n}"]))
    nodes.append(node("Concat", ["next_h0", "next_h1", "next_c0", "next_c1"], ["next"], axis=0))
    rng = np.random.default_rng(0)
    feeds = {"x": uniform(rng, 4, 3, 3), "state": uniform(rng, 4, 3, 5)}
    model = make_model(nodes, feeds, ["y1", "next"], stack.weights | {"axis": np.array([1])})
    outputs = recurra.InferenceSession(model, device=device).run(None, feeds)
    assert_all_close(outputs, run_onnxruntime(model, feeds), 1e-5)


@pytest.mark.parametrize("precision", PRECISIONS)
@on_devices("cell", ["LSTM", "GRU"], quick_on_gpu=["LSTM"])
def test_saturated_gates_reach_their_limits(device, cell, precision):
    stack = RecurrentStack(cell, input=1, bias=False, initial_state=False)
    stack.weights["W0"][:] = np.sign(stack.weights["W0"])
    stack.weights["R0"][:] = 0
    feeds = {"x": np.tile(np.float32([12, -12, 100, -100, 1e4, -1e4])[:, None], (3, 1, 1))}
    outputs = recurra.InferenceSession(stack.model(), device=device, precision=precision).run(None, feeds)
    assert_all_close(outputs, stack.expected(feeds), 1e-5 if precision == "fp32" else 1e-3)


def test_half_precision_sums_do_not_overflow(device):
    """Each product is 2,048, and the sum of 64 is twice the largest half."""
    stack = RecurrentStack("RNN", input=64, bias=False, initial_state=False)
    stack.attributes = {"activations": ["ScaledTanh"], "activation_alpha": [1.0], "activation_beta": [2.0**-18]}
    stack.weights["W0"][:] = 32
    feeds = {"x": np.full((2, 16, 64), 64, np.float32)}
    outputs = recurra.InferenceSession(stack.model(), device=device, precision="fp16").run(None, feeds)
    assert_all_close(outputs, stack.expected(feeds), 1e-3)


def test_half_precision_cell_state_keeps_growing(device):
    """In half precision 32 + 0.01 is 32."""
    stack = RecurrentStack(input=1, hidden=1, initial_state=False)
    stack.weights["W0"][:] = stack.weights["R0"][:] = 0
    stack.weights["B0"][:] = [30, 30, 30, np.arctanh(0.01), 0, 0, 0, 0]
    session = recurra.InferenceSession(stack.model(), device=device, precision="fp16")
    assert_close(session.run(["c0_out"], stack.feeds(10_000, 1))[0], np.full((1, 1, 1), 100.0), 1e-3)


def test_symbolic_length_takes_the_same_kernels(device):
    stack = RecurrentStack("GRU")
    fixed, symbolic = (recurra.InferenceSession(stack.model(steps, 1), device=device) for steps in (50, "steps"))
    feeds = stack.feeds(50, 1)
    assert fixed.explain(feeds) == symbolic.explain(feeds)
    assert_all_close(symbolic.run(None, feeds), fixed.run(None, feeds), 0)


def test_unrolled_gru_runs_wholly_on_the_chosen_device(device):
    rng = np.random.default_rng(0)
    nodes = [node("Split", ["x"], ["x0", "x1", "x2"], axis=0)]
    for step in range(3):
        nodes += [
            node(operator, [name.format(step) for name in inputs], [name.format(step) for name in outputs], **settings)
            for operator, inputs, outputs, settings in [
                ("MatMul", ["x{}", "W"], ["seen{}"], {}),
                ("MatMul", ["h{}", "R"], ["kept{}"], {}),
                ("Split", ["seen{}"], ["seen_update{}", "seen_candidate{}", "seen_reset{}"], {"axis": 2}),
                ("Split", ["kept{}"], ["kept_update{}", "kept_candidate{}", "kept_reset{}"], {"axis": 2}),
                ("Add", ["seen_update{}", "kept_update{}"], ["update_sum{}"], {}),
                ("Sigmoid", ["update_sum{}"], ["update{}"], {}),
                ("Add", ["seen_reset{}", "kept_reset{}"], ["reset_sum{}"], {}),
                ("Sigmoid", ["reset_sum{}"], ["reset{}"], {}),
                ("Mul", ["reset{}", "kept_candidate{}"], ["scaled{}"], {}),
                ("Add", ["seen_candidate{}", "scaled{}"], ["candidate_sum{}"], {}),
                ("Tanh", ["candidate_sum{}"], ["candidate{}"], {}),
                ("Sub", ["h{}", "candidate{}"], ["gap{}"], {}),
                ("Mul", ["update{}", "gap{}"], ["carried{}"], {}),
                ("Add", ["candidate{}", "carried{}"], [f"h{step + 1}"], {}),
            ]
        ]
    feeds = {"x": uniform(rng, 3, 2, 4), "h0": uniform(rng, 1, 2, 5)}
    model = make_model(nodes, feeds, ["h3"], {"W": uniform(rng, 4, 15), "R": uniform(rng, 5, 15)})
    session = recurra.InferenceSession(model, device=device)
    assert_all_close(session.run(None, feeds), run_onnxruntime(model, feeds), 1e-5)
    explanation = session.explain(feeds)
    assert set(re.findall(r"^ *\d+ ([a-z]+)\S* \w+ \|", explanation, re.MULTILINE)) == {device}
    assert "host reads" not in explanation
