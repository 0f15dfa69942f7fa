"""A launch for each step, on matrix units: with floats or packed halves for operands, and both directions at once."""

import pytest
from support.compare import assert_all_close
from support.recurrent_models import RecurrentStack

import recurra

TOLERANCES = {"fp32": 1e-5, "fp16": 2e-3}
BOTH = {"direction": "bidirectional"}
GRU = {"linear_before_reset": 1}


def run_steps(api, stack, precision, feeds):
    session = recurra.InferenceSession(stack.model(), device=api, precision=precision)
    for _ in range(2):
        assert_all_close(session.run(None, feeds), stack.expected(feeds), TOLERANCES[precision])
    return session


def packs(session, feeds):
    return any("operands to halves" in launch.kernel for launch in session.launches(feeds))


@pytest.mark.parametrize(
    ("cell", "attributes", "precision", "projected", "packed", "steps"),
    [
        ("LSTM", {}, "fp32", 0, 0, 3),
        ("GRU", GRU | BOTH, "fp32", 1, 0, 3),
        ("LSTM", BOTH, "fp32", 0, 1, 4),
        ("LSTM", BOTH, "fp16", 0, 1, 1),
        ("GRU", GRU | BOTH, "fp16", 1, 1, 4),
        ("RNN", {"direction": "reverse", "layout": 1}, "fp16", 0, 1, 3),
    ],
)
def test_ragged_tiles(matrix_device, cell, attributes, precision, projected, packed, steps, debug):
    debug(recurrence=f"stepwise projected={projected} matrix_units=1", pack_values=packed, tune_candidates=1000)
    stack = RecurrentStack(cell, input=13, hidden=21, ragged=True, peepholes=cell == "LSTM", attributes=attributes)
    feeds = stack.feeds(steps, 37)
    assert packs(run_steps(matrix_device, stack, precision, feeds), feeds) == packed


@pytest.mark.parametrize("projected", [0, 1])
def test_packed_operands_come_in_chunks(matrix_device, projected, debug):
    debug(recurrence=f"stepwise projected={projected}", pack_values=1, memory_bytes=16 << 20)
    stack = RecurrentStack(input=1, hidden=32, sequence_output=False, attributes=BOTH)
    short, long = stack.feeds(50, 16), stack.feeds(500, 16)
    session = run_steps(matrix_device, stack, "fp32", short)
    assert packs(session, short)
    growth = session.report(long).memory_bytes - session.report(short).memory_bytes
    assert growth <= 1 << 20  # All steps would take 2 MB.


def test_a_state_that_outgrows_halves_leaves_matrix_units(matrix_device, debug):
    debug(recurrence="stepwise projected=0", pack_values=1)
    stack = RecurrentStack("RNN", input=8, hidden=8, attributes={"activations": ["Relu"]})
    stack.weights["R0"][:] = 4
    feeds = stack.feeds(6, 3)
    session = recurra.InferenceSession(stack.model(), device=matrix_device)
    assert packs(session, feeds)
    assert stack.expected(feeds)[0][-2].max() > 65504
    assert_all_close(session.run(None, feeds), stack.expected(feeds), 1e-5)
    assert not packs(session, feeds)


def test_two_directions_share_each_launch(gpu_device, debug):
    debug(recurrence="stepwise projected=0")
    stack = RecurrentStack(input=16, hidden=32, attributes=BOTH)
    session = recurra.InferenceSession(stack.model(), device=gpu_device)
    assert "directions_apart" not in session.explain(stack.feeds(5, 2))
