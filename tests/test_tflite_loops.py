"""WHILE loops over a sequence, as Keras's recurrent layers convert, and near misses that must be unrolled."""

import numpy as np
import pytest
from support.compare import assert_all_close
from support.onnx_models import uniform

import recurra

pytest.importorskip("ai_edge_litert.interpreter")
from support.tflite_models import Graph, LiteRT, options

BATCH, UNITS = 2, 4


def dense(body, rng, x, width, outputs):
    operands = [x, uniform(rng, outputs, width), uniform(rng, outputs)]
    return body.add("FULLY_CONNECTED", operands, options("FullyConnected"))


def split(body, x, parts):
    return body.add("SPLIT", [1, x], options("Split", numSplits=parts), [np.float32] * parts)


def lstm(body, rng, x, width, states):
    h, c = states
    sums = body.add("ADD", [dense(body, rng, x, width, 4 * UNITS), dense(body, rng, h, UNITS, 4 * UNITS)])
    kinds = ("LOGISTIC", "LOGISTIC", "TANH", "LOGISTIC")
    admit, keep, candidate, show = (body.add(kind, [part]) for kind, part in zip(kinds, split(body, sums, 4)))
    c = body.add("ADD", [body.add("MUL", [keep, c]), body.add("MUL", [admit, candidate])])
    return [body.add("MUL", [show, body.add("TANH", [c])]), c]


def gru(body, rng, x, width, states):
    (h,) = states
    inputs = split(body, dense(body, rng, x, width, 3 * UNITS), 3)
    own = split(body, dense(body, rng, h, UNITS, 3 * UNITS), 3)
    update, reset = (body.add("LOGISTIC", [body.add("ADD", [inputs[k], own[k]])]) for k in (0, 1))
    new = body.add("TANH", [body.add("ADD", [inputs[2], body.add("MUL", [reset, own[2]])])])
    return [body.add("ADD", [body.add("MUL", [update, h]), body.add("MUL", [body.add("SUB", [1.0, update]), new])])]


def two_layers(body, rng, x, width, states):
    lower = lstm(body, rng, x, width, states[2:])
    return lstm(body, rng, lower[0], UNITS, states[:2]) + lower


STATES = {lstm: 2, gru: 1, two_layers: 4}


def integers(body, kind, *inputs, settings=None):
    return body.add(kind, inputs, settings, [np.int32])


def corner(body, row, rest):
    return integers(
        body, "CONCATENATION", integers(body, "RESHAPE", row, [1]), [rest] * 2, settings=options("Concatenation")
    )


def between_slices(body, whole, row, item):
    before = body.add("SLICE", [whole, [0, 0, 0], corner(body, row, -1)])
    after = body.add("SLICE", [whole, corner(body, integers(body, "ADD", row, 1), 0), [-1, -1, -1]])
    return body.add("CONCATENATION", [before, item, after], options("Concatenation"))


def by_update(body, whole, row, item):
    return body.add("DYNAMIC_UPDATE_SLICE", [whole, item, corner(body, row, 0)])


def sequence_loop(cell=lstm, collect=between_slices, *, steps=5, width=3, **changes):
    """The loop's inputs are the counter, the collected outputs, the sequence and the states. `changes` alter a part."""
    rng, graph = np.random.default_rng(0), Graph()
    condition, body = graph.subgraph(), graph.subgraph()
    examples = [np.int32(changes.get("first", 0)), uniform(rng, changes.get("rows", steps), BATCH, UNITS)]
    examples += [uniform(rng, steps, BATCH, width)] + [uniform(rng, BATCH, UNITS) for _ in range(STATES[cell])]
    counter, *_ = map(condition.input, examples)
    condition.returning(condition.add("LESS", [counter, changes.get("limit", steps)], outputs=[bool]))

    counter, whole, sequence, *states = map(body.input, examples)
    frame = body.add("GATHER", [sequence, changes.get("index", counter)], options("Gather"))
    results = cell(body, rng, changes.get("frame", lambda body, x: x)(body, frame), width, states)
    item = body.add("EXPAND_DIMS", [changes.get("item", lambda new, old: new[0])(results, states), 0])
    whole = collect(body, whole, body.constant(changes["row"]) if "row" in changes else counter, item)
    results = changes.get("carry", lambda new, old: new)(results, states)
    body.returning(integers(body, "ADD", counter, changes.get("stride", 1)), whole, sequence, *results)

    settings = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    inputs = [examples[0], *map(graph.input, examples[1:])]
    return graph.returning(*graph.add("WHILE", inputs, settings, [each.dtype for each in examples]))


def check(graph):
    """Gives whether the loop became a recurrence as a whole, which then has the loop's name and not its body's."""
    model = graph.serialize()
    session = recurra.InferenceSession(model, device="cpu")
    assert_all_close(session.run(None, graph.feeds), LiteRT(model).run(None, graph.feeds), 1e-5)
    recurrences = [launch for launch in session.launches(graph.feeds) if launch.primitive == "recurrence"]
    return any(name.startswith("WHILE") for launch in recurrences for name in launch.nodes)


@pytest.mark.parametrize("width", [3, UNITS])
@pytest.mark.parametrize("collect", [between_slices, by_update])
@pytest.mark.parametrize("cell", [lstm, gru])
def test_a_loop_over_a_cell_is_not_unrolled(cell, collect, width):
    assert check(sequence_loop(cell, collect, width=width))


@pytest.mark.parametrize(
    "changes", [{"rows": 1, "row": 0}, {"rows": 3, "limit": 3}], ids=["last output", "some frames"]
)
@pytest.mark.parametrize("collect", [between_slices, by_update])
def test_other_forms_that_are_not_unrolled(collect, changes):
    assert check(sequence_loop(lstm, collect, **changes))


def test_two_layers_in_one_loop():
    assert check(sequence_loop(two_layers))


NEAR_MISSES = {
    "starts late": {"first": 1},
    "ends early": {"limit": 4},
    "skips frames": {"stride": 2},
    "one frame": {"index": 1},
    "one row": {"row": 0},
    "changed frame": {"frame": lambda body, x: body.add("ABS", [x])},
    "collects c": {"item": lambda new, old: new[1]},
    "collects the h before": {"item": lambda new, old: old[0]},
    "swaps states": {"carry": lambda new, old: new[::-1]},
    "c starts afresh": {"carry": lambda new, old: [new[0], old[1]]},
}


@pytest.mark.parametrize("miss", NEAR_MISSES)
@pytest.mark.parametrize("collect", [between_slices, by_update])
def test_a_near_miss_is_unrolled(collect, miss):
    assert not check(sequence_loop(lstm, collect, **NEAR_MISSES[miss]))


def test_a_sequence_shorter_than_the_loop_is_refused():
    graph = sequence_loop(rows=6, limit=6)
    with pytest.raises(recurra.Error, match="GATHER"):
        recurra.InferenceSession(graph.serialize(), device="cpu").run(None, graph.feeds)


def test_a_gru_unrolled_with_unpack_runs_wholly_on_the_chosen_device(device):
    rng, graph = np.random.default_rng(0), Graph()
    x, states = graph.input(uniform(rng, 3, BATCH, 3)), [graph.input(uniform(rng, BATCH, UNITS))]
    for frame in graph.add("UNPACK", [x], options("Unpack", num=3, axis=0), [np.float32] * 3):
        states = gru(graph, np.random.default_rng(1), frame, 3, states)  # Each step draws the same weights.
    model = graph.returning(*states).serialize()
    session = recurra.InferenceSession(model, device=device)
    assert_all_close(session.run(None, graph.feeds), LiteRT(model).run(None, graph.feeds), 1e-5)
    assert {launch.device for launch in session.launches(graph.feeds)} == {session.device}
    assert "host reads" not in session.explain(graph.feeds)
