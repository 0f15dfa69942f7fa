"""Cells that are spelled out become the recurrence primitive, steps chain, and layers stack."""

import re
from functools import partial

import numpy as np
import pytest
from support import spelled_cells as cells
from support.compare import assert_all_close
from support.onnx_models import run_onnxruntime
from support.shared_models import load_shared_model
from support.spelled_cells import gru, gru_reset_first, lstm, rnn
from support.spelling import Spelling, concat, sigmoid, stack, tanh

import recurra

STEPS, BATCH, HIDDEN = 5, 3, 6
SUMS = (
    cells.two_gemms,
    cells.one_product,
    cells.state_first,
    cells.scaled_products,
    cells.weights_on_the_left,
    cells.input_in_parts,
)
GATES = (cells.hard_sigmoid, cells.relu6_sigmoid, cells.exponential_sigmoid)
EXTRAS = ("separate", "forget_bias", "peepholes", "clip", "projection")
SPELLINGS = {
    "lstm": lstm,
    **{f"lstm-{sums.__name__}": partial(lstm, sums=sums) for sums in SUMS},
    **{f"lstm-{order}": partial(lstm, order=order) for order in ("igfo", "ofgi", "fgo", "igo")},
    **{f"lstm-{gate.__name__}": partial(lstm, gate=gate) for gate in GATES},
    **{f"lstm-{extra}": partial(lstm, extras=[extra]) for extra in EXTRAS},
    "lstm-everything": partial(lstm, sums=cells.one_product, gate=cells.hard_sigmoid, extras=EXTRAS),
    "lstm-relu": partial(lstm, squash=cells.relu),
    "lstm-operator": cells.one_step_operator,
    **{f"gru-{blend}": partial(gru, blend=blend) for blend in cells.BLENDS},
    "gru-hard_sigmoid": partial(gru, gate=cells.hard_sigmoid, blend="weighs_candidate"),
    "gru-reset_first": gru_reset_first,
    "gru-reset_first-one_product": partial(gru_reset_first, sums=cells.one_product, blend="weighs_candidate"),
    "rnn": rnn,
    "rnn-relu": partial(rnn, sums=cells.one_product, squash=cells.relu),
}


def launches(report):
    """The sizes of each recurrence, and the names of the other primitives."""
    found = re.findall(r"^ *\d+ \S+ (\w+) \|.*?sizes: (.*?)(?: \||$)", report, re.MULTILINE)
    assert found
    return [sizes for kind, sizes in found if kind == "recurrence"], [kind for kind, _ in found if kind != "recurrence"]


def checked_launches(g, outputs, device="cpu"):
    model = g.model(outputs)
    session = recurra.InferenceSession(model, device=device)
    assert_all_close(session.run(None, g.feeds), run_onnxruntime(model, g.feeds), 1e-5)
    return launches(session.explain(g.feeds))


def state_for(g, name, zero=False, batch=BATCH):
    widths = [HIDDEN - ("projection" in name or "everything" in name), HIDDEN][: 2 if name.startswith("lstm") else 1]
    return [g.constant(np.zeros((batch, width))) if zero else g.input(batch, width) for width in widths]


def sizes(name, layers="1x1", inputs=HIDDEN, batch=BATCH, steps=STEPS):
    kind = name.split("-")[0]
    return f"{kind} {layers}, input {inputs}, hidden {HIDDEN}, batch {batch}, {steps} step{'s' * (steps > 1)}"


@pytest.mark.parametrize("zero", [False, True], ids=["given_state", "zero_state"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_unrolled_steps_become_one_recurrence(name, zero):
    g = Spelling()
    y, state = g.unrolled(
        SPELLINGS[name](g, HIDDEN, HIDDEN), g.input(STEPS, BATCH, HIDDEN), state_for(g, name, zero), STEPS
    )
    recurrences, others = checked_launches(g, [y, *state])
    assert recurrences == [sizes(name)]
    assert "matmul" not in others


@pytest.mark.parametrize("name", SPELLINGS)
def test_one_step_becomes_a_recurrence(name):
    g = Spelling()
    x, before = g.input(1, HIDDEN), state_for(g, name, batch=1)
    after = SPELLINGS[name](g, HIDDEN, HIDDEN)(x, before)
    recurrences, others = checked_launches(g, after)
    assert recurrences == [sizes(name, batch=1, steps=1)]
    assert "matmul" not in others


@pytest.mark.parametrize("name", [name for name in SPELLINGS if name != "lstm-operator"])
def test_a_one_frame_model_scans_as_one_recurrence(name):
    """The input is as wide as the state, so the roles of the two products have to be told apart."""
    g = Spelling()
    x, before = g.input(1, HIDDEN), state_for(g, name, batch=1)
    after = SPELLINGS[name](g, HIDDEN, HIDDEN)(x, before)
    session = recurra.InferenceSession(g.model([-after[0], *after]), device="cpu")
    state = {output.name: fed.name for output, fed in zip(session.get_outputs()[1:], before, strict=True)}
    report = session.streams(1, state=state).explain({x.name: g.feeds[x.name][None]}, frames=16)
    assert launches(report)[0] == [sizes(name, batch=1, steps=16)]


@pytest.mark.parametrize("form", ["unrolled", "loop", "scan"])
@pytest.mark.parametrize("name", ["lstm", "gru-textbook"])
def test_two_bidirectional_layers_become_one_stack(name, form):
    g = Spelling()
    x, finals = g.input(BATCH, STEPS, 4).apply("Transpose", perm=[1, 0, 2]), []
    for width in (4, 2 * HIDDEN):
        run = partial(getattr(g, form), state=state_for(g, name, zero=True), steps=STEPS)
        forward, forward_state = run(SPELLINGS[name](g, width, HIDDEN), x)
        backward, backward_state = run(SPELLINGS[name](g, width, HIDDEN), x.reversed())
        x = concat([forward, backward.reversed()])
        finals += [*forward_state, *backward_state]
    recurrences, others = checked_launches(g, [x, *finals])
    assert recurrences == [sizes(name, "2x2", inputs=4)]
    assert set(others) <= {"copy", "map"}
    assert len(others) <= 1


def test_a_found_cell_runs_on_a_gpu(gpu_device):
    """Its weights are strided views of one matrix, which no recurrent operator gives."""
    g = Spelling()
    cell = lstm(g, 4, HIDDEN, sums=cells.one_product, order="ofg")
    y, state = g.scan(cell, g.input(STEPS, BATCH, 4).reversed(), state_for(g, "lstm"), STEPS)
    assert set(checked_launches(g, [y, *state], gpu_device)[0]) == {sizes("lstm", inputs=4)}


def test_layers_that_alternate_within_a_step_are_stacked():
    g = Spelling()
    lower, upper = lstm(g, 4, HIDDEN), lstm(g, HIDDEN, 2)

    def both(x, state):
        below = lower(x, state[2:])
        return [*upper(below[0], state[:2]), *below]

    state = [g.input(BATCH, 2), g.input(BATCH, 2), *state_for(g, "lstm")]
    y, state = g.loop(both, g.input(STEPS, BATCH, 4), state, STEPS)
    assert checked_launches(g, [y, *state])[0] == [sizes("lstm", "2x1", inputs=4)]


def test_an_input_product_for_all_steps_joins_the_cell():
    g = Spelling()
    r = g.weight(HIDDEN, 4 * HIDDEN)
    cell = lstm(g, 0, HIDDEN, sums=lambda *_: lambda projected, h: projected + h @ r)
    projected = (g.input(BATCH, STEPS, 4) @ g.weight(4, 4 * HIDDEN) + g.weight(4 * HIDDEN)).apply(
        "Transpose", perm=[1, 0, 2]
    )
    y, _ = g.scan(cell, projected, state_for(g, "lstm", zero=True), STEPS)
    recurrences, others = checked_launches(g, [y])
    assert recurrences == [sizes("lstm", inputs=4)]
    assert "matmul" not in others


def test_a_dense_head_on_the_last_step_is_no_projection():
    g = Spelling()
    _, state = g.unrolled(lstm(g, HIDDEN, HIDDEN), g.input(STEPS, BATCH, HIDDEN), state_for(g, "lstm"), STEPS)
    assert checked_launches(g, [state[0] @ g.weight(HIDDEN, HIDDEN)]) == ([sizes("lstm")], ["matmul"])


def test_a_layer_whose_output_is_needed_elsewhere_is_not_stacked():
    g = Spelling()
    x, outputs = g.input(STEPS, BATCH, HIDDEN), []
    for _ in range(2):
        x, _ = g.unrolled(gru(g, HIDDEN, HIDDEN), x, state_for(g, "gru"), STEPS)
        outputs.append(x)
    assert checked_launches(g, [outputs[0] + outputs[1]])[0] == [sizes("gru")] * 2


def test_a_layer_that_starts_from_the_state_of_the_one_below_is_not_stacked():
    g = Spelling()
    x, state = g.input(STEPS, BATCH, HIDDEN), state_for(g, "lstm")
    for _ in range(2):
        x, state = g.unrolled(lstm(g, HIDDEN, HIDDEN), x, state, STEPS)
    assert checked_launches(g, [x])[0] == [sizes("lstm")] * 2


def test_a_decoder_that_reads_its_own_output_runs_step_by_step():
    g = Spelling()
    cell, head = lstm(g, 4, HIDDEN), g.weight(HIDDEN, 4)
    x, state, outputs = g.input(BATCH, 4), state_for(g, "lstm"), []
    for _ in range(STEPS):
        state = cell(x, state)
        x = tanh(state[0] @ head)
        outputs.append(x)
    assert checked_launches(g, [stack(outputs)])[0] == [sizes("lstm", inputs=4, steps=1)] * STEPS


def test_cells_that_feed_each_other_run_step_by_step():
    g = Spelling()
    first, second = gru(g, HIDDEN, HIDDEN), gru(g, HIDDEN, HIDDEN)
    a, b = state_for(g, "gru"), state_for(g, "gru")
    for _ in range(2):
        a, b = first(tanh(b[0]), a), second(tanh(a[0]), b)
    assert checked_launches(g, [*a, *b])[0] == [sizes("gru", steps=1)] * 4


def test_a_cell_state_that_is_needed_ends_a_chain():
    g = Spelling()
    cell, x = lstm(g, HIDDEN, HIDDEN), g.input(STEPS, BATCH, HIDDEN)
    _, middle = g.unrolled(cell, x, state_for(g, "lstm"), 2)
    _, last = g.unrolled(cell, x.slice(0, 2, STEPS), middle, STEPS - 2)
    assert checked_launches(g, [middle[1], *last])[0] == [sizes("lstm", steps=2), sizes("lstm", steps=STEPS - 2)]


def test_steps_with_their_own_weights_do_not_chain():
    g = Spelling()
    state = state_for(g, "lstm")
    for _ in range(3):
        state = lstm(g, 4, HIDDEN)(g.input(BATCH, 4), state)
    assert checked_launches(g, state)[0] == [sizes("lstm", inputs=4, steps=1)] * 3


@pytest.mark.parametrize("name", ["lstm", "gru-textbook", "gru-reset_first"])
def test_a_state_that_is_reset_between_steps_keeps_each_step(name):
    g = Spelling()
    cell, keep = SPELLINGS[name](g, 4, HIDDEN), g.input(BATCH, 1)
    y, _ = g.loop(
        lambda x, state: cell(x, [part * keep for part in state]), g.input(STEPS, BATCH, 4), state_for(g, name), STEPS
    )
    assert checked_launches(g, [y])[0] == [sizes(name, inputs=4, steps=1)] * STEPS


def test_masked_steps_stay_cells():
    g = Spelling()
    cell, mask = lstm(g, 4, HIDDEN), g.input(BATCH, 1)

    def masked(x, state):
        return [new * mask + old * (1.0 - mask) for new, old in zip(cell(x, state), state, strict=True)]

    y, _ = g.unrolled(masked, g.input(STEPS, BATCH, 4), state_for(g, "lstm"), STEPS)
    assert checked_launches(g, [y])[0] == [sizes("lstm", inputs=4, steps=1)] * STEPS


NEAR_MISSES = {
    "unequal_gates": lambda i, f, n, o, c: tanh(sigmoid(f) * c + cells.hard_sigmoid(i) * tanh(n)) * sigmoid(o),
    "subtracts": lambda i, f, n, o, c: tanh(sigmoid(f) * c - sigmoid(i) * tanh(n)) * sigmoid(o),
    "candidate_sees_state": lambda i, f, n, o, c: tanh(sigmoid(f) * c + sigmoid(i) * tanh(n + c)) * sigmoid(o),
    "output_sees_old_state": lambda i, f, n, o, c: tanh(sigmoid(f) * c + sigmoid(i) * tanh(n)) * sigmoid(o + c),
    "scaled_state": lambda i, f, n, o, c: tanh((sigmoid(f) * c + sigmoid(i) * tanh(n)) * 0.5) * sigmoid(o),
    "no_reset_gate": lambda i, f, n, o, c: sigmoid(f) * c + (1.0 - sigmoid(f)) * tanh(n),
    "gated_gate": lambda i, f, n, o, c: tanh(sigmoid(f + sigmoid(i) * o) * c + sigmoid(i) * tanh(n)) * sigmoid(o),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_arithmetic_that_is_nearly_a_cell_is_left_alone(name):
    g = Spelling()
    sums = cells.two_products(g, 4, HIDDEN, 4 * HIDDEN)(g.input(BATCH, 4), g.input(BATCH, HIDDEN))
    assert checked_launches(g, [NEAR_MISSES[name](*sums.split(4), g.input(BATCH, HIDDEN))])[0] == []


def test_a_long_loop_is_one_launch():
    g = Spelling()
    y, _ = g.loop(lstm(g, 4, HIDDEN), g.input(2000, 1, 4), state_for(g, "lstm", zero=True, batch=1), 2000)
    assert checked_launches(g, [y]) == ([sizes("lstm", inputs=4, batch=1, steps=2000)], [])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("silero_vad_ifless", "lstm 1x1, input 128, hidden 128, batch 1, 1 step"),
        ("dtln_2", "lstm 2x1, input 256, hidden 128, batch 1, 1 step"),
        ("dtln_1_tflite", "lstm 2x1, input 257, hidden 128, batch 1, 1 step"),
        ("captcha_ocr_tflite", "lstm 2x2, input 64, hidden 128, batch 1, 50 steps"),
    ],
)
def test_trained_models_without_a_recurrent_operator(shared_models, name, expected):
    model = load_shared_model(name)
    assert launches(recurra.InferenceSession(model.path, device="cpu").explain(model.feeds))[0] == [expected]
