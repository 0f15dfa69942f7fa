"""TFLite's recurrent operators, variables, loops and branches, against LiteRT over several calls."""

import functools
import itertools

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.configurations import on_devices
from support.onnx_models import uniform

import recurra

pytest.importorskip("ai_edge_litert.interpreter")
from support.tflite_models import Fused, Graph, LiteRT, options, schema

STEPS, BATCH, WIDTH, HIDDEN, PROJECTED = 4, 2, 3, 5, 4
LSTM_FEATURES = ("coupled", "peepholes", "projection", "norm", "clips", "relu")


def assert_calls_match_litert(graph, device, calls=None):
    """Also that reset() starts afresh."""
    model = graph.serialize()
    session, litert = recurra.InferenceSession(model, device=device), LiteRT(model)
    calls = calls or [{name: value * scale for name, value in graph.feeds.items()} for scale in (1, 1, -2)]
    expected = [litert.run(None, feeds) for feeds in calls]
    for _ in range(2):
        for feeds, outputs in zip(calls, expected):
            assert_all_close(session.run(None, feeds), outputs, 1e-5)
        session.reset()
    return session


def lstm_weights(rng, features):
    """The 17 operands of one direction."""
    output = PROJECTED if "projection" in features else HIDDEN

    def gates(*shape, count=4):
        return [None if k == 0 and "coupled" in features else uniform(rng, *shape) for k in range(count)]

    recurrent = gates(HIDDEN) if "diagonal" in features else gates(HIDDEN, output)
    peepholes = gates(HIDDEN, count=3) if "peepholes" in features else [None] * 3
    projection = [uniform(rng, output, HIDDEN), uniform(rng, output)] if "projection" in features else [None] * 2
    return gates(HIDDEN, WIDTH) + recurrent + peepholes + gates(HIDDEN) + projection


def lstm_states(graph, features):
    return [graph.variable(BATCH, PROJECTED if "projection" in features else HIDDEN), graph.variable(BATCH, HIDDEN)]


def lstm_settings(features):
    clips = {"cellClip": 0.6, "projClip": 0.5} if "clips" in features else {}
    return clips | {"fusedActivationFunction": Fused.RELU6 if "relu" in features else Fused.TANH}


def sequence(graph, rng, time_major):
    x = uniform(rng, STEPS, BATCH, WIDTH)
    return graph.input(x if time_major else x.swapaxes(0, 1))


def lstm_graph(form, features):
    graph, rng = Graph(), np.random.default_rng(0)
    if form == "step":
        kind, x = "LSTM", graph.input(uniform(rng, BATCH, WIDTH))
        settings = options("LSTM", **lstm_settings(features))
    else:
        kind, x = "UNIDIRECTIONAL_SEQUENCE_LSTM", sequence(graph, rng, form == "time_major")
        settings = options("UnidirectionalSequenceLSTM", timeMajor=form == "time_major", **lstm_settings(features))
        settings.diagonalRecurrentTensors = "diagonal" in features
    norms = lstm_weights(rng, features)[11:15] if "norm" in features else []
    operands = [x, *lstm_weights(rng, features), *lstm_states(graph, features), *norms]
    return graph.returning(graph.add(kind, operands, settings))


ALL_FEATURES = "+".join(LSTM_FEATURES[:-1])


@on_devices("features", ["plain", *LSTM_FEATURES, "diagonal", ALL_FEATURES], quick_on_gpu=[ALL_FEATURES])
def test_sequence_lstm(features, device):
    graph = lstm_graph("batch_major", features)
    assert "recurrence" in assert_calls_match_litert(graph, device).explain(graph.feeds)


@pytest.mark.parametrize("form", ["step", "time_major"])
def test_every_pair_of_lstm_features(form):
    for features in itertools.combinations(LSTM_FEATURES, 2):
        assert_calls_match_litert(lstm_graph(form, features), "cpu")


def test_variables_carry_over_until_reset(device):
    graph = lstm_graph("time_major", "plain")
    session = assert_calls_match_litert(graph, device)
    first, second = (session.run(None, graph.feeds)[0] for _ in range(2))
    assert np.abs(first - second).max() > 1e-2


def test_each_stream_has_variables_of_its_own():
    graph = lstm_graph("step", "peepholes")
    ((name, x),) = graph.feeds.items()
    frames = uniform(np.random.default_rng(1), 4, 3, *x.shape)
    streams = recurra.InferenceSession(graph.serialize(), device="cpu").streams(3)
    separate = [LiteRT(graph.serialize()) for _ in range(3)]
    for frame in frames:
        (together,) = streams.step({name: frame}).values()
        assert_close(together, [litert.run(None, {name: row})[0] for litert, row in zip(separate, frame)], 1e-5)


def test_basic_lstm():
    graph, rng = Graph(), np.random.default_rng(0)
    x, h, c = graph.input(uniform(rng, BATCH, WIDTH)), graph.variable(BATCH, HIDDEN), graph.variable(BATCH, HIDDEN)
    operands = [x, h, uniform(rng, 4 * HIDDEN, WIDTH + HIDDEN), uniform(rng, 4 * HIDDEN), c]
    settings = options("LSTM", kernelType=schema.LSTMKernelType.BASIC, fusedActivationFunction=Fused.TANH)
    assert_calls_match_litert(graph.returning(*graph.add("LSTM", operands, settings, [np.float32] * 4)), "cpu")


SECOND_INPUTS = ["none", "with_weights", "for_backward"]


def assert_both_layouts_match_litert(make_graph):
    """LiteRT's batch-major bidirectional kernels have faults, so its time-major ones answer for both layouts."""
    time_major, batch_major = make_graph(True), make_graph(False)
    assert_calls_match_litert(time_major, "cpu")
    litert, session = LiteRT(time_major.serialize()), recurra.InferenceSession(batch_major.serialize(), device="cpu")
    for _ in range(2):
        expected = [y.swapaxes(0, 1) for y in litert.run(None, time_major.feeds)]
        assert_all_close(session.run(None, batch_major.feeds), expected, 1e-5)


def bidirectional_lstm(features, merged, second, time_major):
    graph, rng = Graph(), np.random.default_rng(0)
    operands = [sequence(graph, rng, time_major), *lstm_weights(rng, features), *lstm_weights(rng, features)]
    operands += [*lstm_states(graph, features), *lstm_states(graph, features)]
    operands.append(None if second == "none" else sequence(graph, rng, time_major))
    for _ in range(2):
        operands += lstm_weights(rng, features)[:4] if second == "with_weights" else [None] * 4
    settings = options(
        "BidirectionalSequenceLSTM", timeMajor=time_major, mergeOutputs=merged, **lstm_settings(features)
    )
    outputs = [graph.tensor() for _ in range(1 if merged else 2)]
    graph.add("BIDIRECTIONAL_SEQUENCE_LSTM", operands, settings, outputs)
    return graph.returning(*outputs)


@pytest.mark.parametrize("second", SECOND_INPUTS)
@pytest.mark.parametrize("merged", [True, False])
@pytest.mark.parametrize("features", ["plain", "coupled+peepholes+projection+clips"])
def test_bidirectional_lstm(features, merged, second):
    assert_both_layouts_match_litert(functools.partial(bidirectional_lstm, features, merged, second))


def test_both_directions_project_their_outputs_on_a_gpu(gpu_device):
    graph = bidirectional_lstm("peepholes+projection+clips", merged=True, second="none", time_major=True)
    assert "lstm 1x2" in assert_calls_match_litert(graph, gpu_device).explain(graph.feeds)


def test_both_directions_normalise_their_gates_on_a_gpu(gpu_device):
    graph, rng = Graph(), np.random.default_rng(0)

    def layer(x):
        operands = [x, *lstm_weights(rng, ""), *lstm_states(graph, ""), *lstm_weights(rng, "")[11:15]]
        settings = options("UnidirectionalSequenceLSTM", timeMajor=True, **lstm_settings(""))
        return graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, settings)

    def reverse(x):
        return graph.add("REVERSE_V2", [x, np.int32([0])])

    x = sequence(graph, rng, time_major=True)
    graph.returning(layer(x), reverse(layer(reverse(x))))
    assert "lstm 1x2" in assert_calls_match_litert(graph, gpu_device).explain(graph.feeds)


def rnn_operands(graph, rng):
    return [
        uniform(rng, HIDDEN, WIDTH),
        uniform(rng, HIDDEN, HIDDEN),
        uniform(rng, HIDDEN),
        graph.variable(BATCH, HIDDEN),
    ]


@pytest.mark.parametrize("activation", [Fused.NONE, Fused.RELU, Fused.RELU_N1_TO_1, Fused.RELU6, Fused.TANH])
@pytest.mark.parametrize("form", ["step", "time_major", "batch_major"])
def test_rnn(form, activation):
    graph, rng = Graph(), np.random.default_rng(0)
    if form == "step":
        kind, x, settings = "RNN", graph.input(uniform(rng, BATCH, WIDTH)), options("RNN")
    else:
        kind, x = "UNIDIRECTIONAL_SEQUENCE_RNN", sequence(graph, rng, form == "time_major")
        settings = options("SequenceRNN", timeMajor=form == "time_major")
    settings.fusedActivationFunction = activation
    assert_calls_match_litert(graph.returning(graph.add(kind, [x, *rnn_operands(graph, rng)], settings)), "cpu")


@pytest.mark.parametrize("second", SECOND_INPUTS)
@pytest.mark.parametrize("merged", [True, False])
def test_bidirectional_rnn(merged, second):
    def make_graph(time_major):
        graph, rng = Graph(), np.random.default_rng(0)
        operands = [sequence(graph, rng, time_major), *rnn_operands(graph, rng), *rnn_operands(graph, rng)]
        operands.append(None if second == "none" else sequence(graph, rng, time_major))
        operands += [uniform(rng, HIDDEN, WIDTH) if second == "with_weights" else None for _ in range(2)]
        settings = options("BidirectionalSequenceRNN", timeMajor=time_major, mergeOutputs=merged)
        settings.fusedActivationFunction = Fused.TANH
        outputs = [graph.tensor() for _ in range(1 if merged else 2)]
        graph.add("BIDIRECTIONAL_SEQUENCE_RNN", operands, settings, outputs)
        return graph.returning(*outputs)

    assert_both_layouts_match_litert(make_graph)


def test_svdf():
    graph, rng = Graph(), np.random.default_rng(0)
    operands = [graph.input(uniform(rng, BATCH, WIDTH)), uniform(rng, 8, WIDTH), uniform(rng, 8, 3), uniform(rng, 4)]
    settings = options("SVDF", rank=2, fusedActivationFunction=Fused.RELU)
    assert_calls_match_litert(
        graph.returning(graph.add("SVDF", [*operands, graph.variable(BATCH, 24)], settings)), "cpu"
    )


def handle(graph, name):
    return graph.add("VAR_HANDLE", [], options("VarHandle", container="", sharedName=name), ["RESOURCE"])


def accumulate(graph, variable, amount):
    total = graph.add("ADD", [graph.add("READ_VARIABLE", [variable]), amount])
    graph.add("ASSIGN_VARIABLE", [variable, total], outputs=[])
    return total


def initialise(graph, **values):
    initialiser = graph.subgraph()
    for name, value in values.items():
        initialiser.add("ASSIGN_VARIABLE", [handle(initialiser, name), value], outputs=[])
    graph.add("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=initialiser.index), [])


def test_resource_variables_start_from_call_once(device):
    graph = Graph()
    initialise(graph, total=[1.0, 2.0], gain=[3.0, -1.0])
    amount = graph.add("MUL", [graph.input(np.float32([0.5, 4])), graph.add("READ_VARIABLE", [handle(graph, "gain")])])
    session = assert_calls_match_litert(graph.returning(accumulate(graph, handle(graph, "total"), amount)), device)
    streams = session.streams(1)
    streams.step({name: value[None] for name, value in graph.feeds.items()})
    assert list(streams.get_state([0])) == ["total"], "a variable that is only read is a constant"


def doubling_loop(graph, x, limit, on_trip=lambda body, value: None):
    """Doubles x until its sum reaches `limit`. Gives x and the number of trips."""
    condition, body = graph.subgraph(), graph.subgraph()
    examples = np.float32([0, 0]), np.int32(0)
    value, _ = map(condition.input, examples)
    total = condition.add("SUM", [value, [0]], options("Reducer"))
    condition.returning(condition.add("LESS", [total, limit], outputs=[bool]))
    value, trips = map(body.input, examples)
    on_trip(body, value)
    body.returning(body.add("ADD", [value, value]), body.add("ADD", [trips, 1], outputs=[np.int32]))
    settings = options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    return graph.add("WHILE", [x, 0], settings, [np.float32, np.int32])


def test_while_whose_trips_depend_on_data_and_change_a_variable():
    graph = Graph()
    initialise(graph, total=[0.0, 0.0])
    x = graph.input(np.float32([1, 2]))
    results = doubling_loop(graph, x, 100.0, lambda body, value: accumulate(body, handle(body, "total"), value))
    graph.returning(*results, graph.add("READ_VARIABLE", [handle(graph, "total")]))
    assert_calls_match_litert(graph, "cpu", [dict.fromkeys(graph.feeds, np.float32([n, 0])) for n in (1, 30, 200, 1)])


@pytest.mark.parametrize("condition_type", [np.float32, np.int32])
def test_if_changes_a_variable_only_in_the_branch_taken(condition_type):
    graph = Graph()
    initialise(graph, total=[0.0, 0.0])
    x, switch = graph.input(np.float32([1, 2]), name="x"), graph.input(condition_type(1), name="switch")
    taken, other = graph.subgraph(), graph.subgraph()
    taken.returning(accumulate(taken, handle(taken, "total"), taken.input(np.float32([0, 0]))))
    other.returning(other.add("NEG", [other.input(np.float32([0, 0]))]))
    condition = graph.add("GREATER", [switch, condition_type(0)], outputs=[bool])
    settings = options("If", thenSubgraphIndex=taken.index, elseSubgraphIndex=other.index)
    graph.returning(graph.add("IF", [condition, x], settings))
    assert_calls_match_litert(
        graph, "cpu", [graph.feeds | {"switch": np.array(n, condition_type)} for n in (1, 0, 0, 1)]
    )


def test_composite_runs_its_decomposition():
    graph = Graph()
    inner = graph.subgraph()
    inner.returning(inner.add("TANH", [inner.input(np.float32([0, 0]))]))
    graph.returning(graph.add("STABLEHLO_COMPOSITE", [graph.input(np.float32([1, -2]))]))
    operator = graph.body.operators[0]
    operator.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    operator.builtinOptions2 = options("StableHLOComposite", name="any", decompositionSubgraphIndex=inner.index)
    (y,) = recurra.InferenceSession(graph.serialize(), device="cpu").run(None, graph.feeds)
    assert_close(y, np.tanh([1.0, -2.0]), 1e-6)


def test_tensor_lists():
    graph = Graph()
    x = np.float32([[1, 2], [3, 4], [5, 6]])
    source = graph.add("FlexTensorListFromTensor", [graph.input(x), [2]], outputs=["VARIANT"])
    target = graph.add("FlexTensorListReserve", [[-1], 3], outputs=["VARIANT"])
    for read, written in [(0, 2), (1, 0), (2, 0)]:
        item = graph.add("FlexTensorListGetItem", [source, read, [2]])
        target = graph.add("FlexTensorListSetItem", [target, written, item], outputs=["VARIANT"])
    graph.returning(
        graph.add("FlexTensorListStack", [target, [2]]),
        graph.add("FlexTensorListGetItem", [target, 2, [2]]),
        graph.add("FlexTensorListLength", [target], outputs=[np.int32]),
    )
    outputs = recurra.InferenceSession(graph.serialize(), device="cpu").run(None, graph.feeds)
    assert_all_close(outputs, [np.float32([[5, 6], [0, 0], [1, 2]]), x[0], np.int32(3)], 0)
