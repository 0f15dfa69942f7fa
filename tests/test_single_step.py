"""The kernel for one step on matrix units, in the layouts that drawn stacks seldom reach."""

import numpy as np
import pytest
from support.compare import assert_all_close
from support.configurations import best_device
from support.processes import in_new_process
from support.recurrent_models import RecurrentStack

import recurra

KERNEL = "single_step_matrix"
GRU = {"linear_before_reset": 1}
TOLERANCES = {"fp32": 1e-5, "fp16": 2e-3}


def run_changing_steps(api, stack, precision, batch):
    session = recurra.InferenceSession(stack.model(), device=api, precision=precision)
    for run in range(3):
        feeds = stack.feeds(1, batch, lengths=(np.arange(batch) + run) % 3 > 0)
        feeds["x"] += run / 4
        assert_all_close(session.run(None, feeds), stack.expected(feeds), TOLERANCES[precision])
    return [launch.kernel for launch in session.launches(feeds) if launch.primitive == "recurrence"]


def check_layout(api, debug, layout, stack, precision, batch):
    debug(recurrence=f"{KERNEL} projected=0 {layout}", tune_candidates=10000)
    (kernel,) = run_changing_steps(api, stack, precision, batch)
    assert kernel.startswith(KERNEL) and layout in kernel


def test_both_operands_in_several_stages(matrix_device, debug):
    has_small_matrices = best_device(matrix_device).capabilities["matrix_rows"] == 8
    layout = "units=2 rows=16 slices=8" if has_small_matrices else "units=8 rows=32 slices=4"
    check_layout(matrix_device, debug, layout, RecurrentStack(input=301, hidden=208, ragged=True), "fp16", batch=33)


def test_both_sets_of_sums_of_a_gru_in_several_turns(matrix_device, debug):
    stack = RecurrentStack("GRU", input=5, hidden=64, attributes=GRU | {"direction": "bidirectional"})
    check_layout(matrix_device, debug, "units=20 rows=32 slices=2", stack, "fp16", batch=70)


def test_fewer_rows_than_a_matrix_has(matrix_device, debug):
    stack = RecurrentStack("RNN", input=16, hidden=19, initial_state=False, attributes={"layout": 1})
    check_layout(matrix_device, debug, "units=16 rows=2", stack, "fp32", batch=3)


def run_wavefront(api, cell, precision):
    stack = RecurrentStack(cell, input=45, hidden=20, layers=3, ragged=True, attributes=GRU if cell == "GRU" else {})
    return run_changing_steps(api, stack, precision, batch=5)


@pytest.mark.parametrize(("cell", "precision"), [("LSTM", "fp32"), ("GRU", "fp16")])
def test_stacked_layers_take_one_launch(matrix_device, cell, precision, debug, monkeypatch):
    # With one thread a software driver runs the lower layers first, however busy the machine is.
    monkeypatch.setenv("LP_NUM_THREADS", "1")
    layout = f"{KERNEL} projected=0 units=16 rows=4 slices=2 lanes=1 weight_tiles=1 wavefront=3"
    debug(recurrence=layout, tune_candidates=10000, groups_together=12)
    (kernel,) = in_new_process(run_wavefront, matrix_device, cell, precision)
    assert kernel.startswith(layout)


@pytest.mark.parametrize("name", ["x", "h0"])
def test_an_operand_beyond_half_range_leaves_the_kernel(matrix_device, name, debug):
    debug(recurrence=KERNEL)
    stack = RecurrentStack(input=16, hidden=32)
    feeds = stack.feeds(1, 8)
    feeds[name][0, 2, 3] = 1e6
    session = recurra.InferenceSession(stack.model(), device=matrix_device)
    assert session.launches(feeds)[-1].kernel.startswith(KERNEL)
    assert_all_close(session.run(None, feeds), stack.expected(feeds), 1e-5)
    assert not session.launches(feeds)[-1].kernel.startswith(KERNEL)


def test_a_bad_length_is_an_error(matrix_device, debug):
    debug(recurrence=KERNEL)
    stack = RecurrentStack(input=16, hidden=32, ragged=True)
    session = recurra.InferenceSession(stack.model(), device=matrix_device)
    assert session.launches(stack.feeds(1, 3))[-1].kernel.startswith(KERNEL)
    with pytest.raises(recurra.Error, match="length"):
        session.run(None, stack.feeds(1, 3, lengths=[1, 2, 0]))
