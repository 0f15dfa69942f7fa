"""How TFLite files store tensors, and what happens to damaged ones."""

import numpy as np
import pytest
from support.compare import assert_all_close, assert_close
from support.onnx_models import uniform

import recurra
from recurra.commands import main

pytest.importorskip("ai_edge_litert.interpreter")
from support.tflite_models import SAME, Graph, LiteRT, options, quantization, schema
from support.tflite_reference import DequantisedModel, assert_matches

X = uniform(np.random.default_rng(0), 2, 6)
INTEGER_WEIGHTS = np.random.default_rng(1).integers(-7, 8, (3, 6), np.int8)


def open_model(model, device="cpu"):
    return recurra.InferenceSession(model if isinstance(model, bytes) else model.serialize(), device=device)


def dense_graph(make_weights=lambda graph: graph.constant(np.float32(INTEGER_WEIGHTS)), **input_fields):
    graph = Graph()
    operands = [graph.input(X, name="x", **input_fields), make_weights(graph), None]
    return graph.returning(graph.add("FULLY_CONNECTED", operands, options("FullyConnected"), [graph.tensor(name="y")]))


def assert_multiplies_by(model, weights):
    assert_close(open_model(model).run(None, {"x": X})[0], X @ np.float64(weights).T, 1e-5)


def test_half_precision_weights():
    halves = np.float16(INTEGER_WEIGHTS / 3)
    assert_multiplies_by(dense_graph(lambda graph: graph.add("DEQUANTIZE", [halves])), halves)


@pytest.mark.parametrize("scales", [[0.25], [0.5, 0.125, 3]])
def test_int8_weights_with_float_activations(scales):
    graph = dense_graph(lambda graph: graph.constant(INTEGER_WEIGHTS, quantization=quantization(scales)))
    assert_multiplies_by(graph, INTEGER_WEIGHTS * np.array(scales)[:, None])


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("transposed", [False, True])
def test_large_int8_weights_with_scales_along_any_axis(axis, transposed):
    rng = np.random.default_rng(2)
    x, multiples = uniform(rng, 3, 141), rng.integers(-128, 128, (139, 141) if transposed else (141, 139), np.int8)
    scales = np.float32(rng.uniform(0.001, 0.002, 1 if axis is None else multiples.shape[axis]))
    scales[1:2] = 0
    graph = Graph()
    weights = graph.constant(multiples, quantization=quantization(scales, axis=axis or 0))
    product = graph.add("BATCH_MATMUL", [graph.input(x, name="x"), weights], options("BatchMatMul", adjY=transposed))
    real = multiples * np.float64(scales if axis == 1 else scales[:, None])
    (got,) = open_model(graph.returning(product)).run(None, {"x": x})
    assert_close(got, x @ (real.T if transposed else real), 1e-5)


def test_signed_weights_that_early_converters_stored_as_uint8():
    graph = dense_graph(lambda graph: graph.constant(INTEGER_WEIGHTS.view(np.uint8), quantization=quantization(0.5)))
    assert_multiplies_by(graph, INTEGER_WEIGHTS * 0.5)
    assert_close(LiteRT(graph.serialize()).run(None, {"x": X})[0], X @ INTEGER_WEIGHTS.T * 0.5, 0.05)


def test_int4_weights():
    nibbles = INTEGER_WEIGHTS.view(np.uint8).ravel() & 15
    graph = dense_graph(lambda graph: graph.constant(nibbles[::2] | nibbles[1::2] << 4, quantization=quantization(0.5)))
    graph.body.tensors[1].type, graph.body.tensors[1].shape = schema.TensorType.INT4, [3, 6]
    assert_multiplies_by(graph, INTEGER_WEIGHTS * 0.5)


@pytest.mark.parametrize(("dtype", "bias_type", "zero_point"), [(np.int8, np.int32, -5), (np.int16, np.int64, 0)])
def test_integer_model_is_within_a_step_of_float64_and_of_litert(device, dtype, bias_type, zero_point):
    graph, rng, limits = Graph(), np.random.default_rng(0), np.iinfo(dtype)
    scale, scales = 1 / limits.max, np.float32([0.01, 0.02, 0.005])
    x = graph.input(
        rng.integers(limits.min, limits.max, (1, 4, 4, 3), dtype), quantization=quantization(scale, zero_point)
    )
    weights = graph.constant(rng.integers(-127, 128, (1, 2, 2, 3), np.int8), quantization=quantization(scales, axis=3))
    bias = graph.constant(rng.integers(-999, 999, 3, bias_type), quantization=quantization(scale * scales))
    y = graph.tensor(dtype, quantization=quantization(scale, -zero_point))
    settings = options("DepthwiseConv2D", padding=SAME, strideH=1, strideW=1, depthMultiplier=1)
    model = graph.returning(graph.add("DEPTHWISE_CONV_2D", [x, weights, bias], settings, [y])).serialize()
    (actual,) = open_model(model, device).run(None, graph.feeds)
    assert_matches(actual, DequantisedModel(model).run(None, graph.feeds)[0])
    assert_matches(actual, LiteRT(model).run(None, graph.feeds)[0])
    assert limits.max in actual or limits.min in actual, "the case should saturate"


def test_relu6_that_only_the_quantised_range_implies():
    graph = Graph()
    x = graph.add(
        "QUANTIZE",
        [graph.input(np.float32([-3, 1, 5]))],
        outputs=[graph.tensor(np.uint8, quantization=quantization(0.05, 128))],
    )
    doubled = graph.add("ADD", [x, x], options("Add"), [graph.tensor(np.uint8, quantization=quantization(6 / 255))])
    model = graph.returning(graph.add("DEQUANTIZE", [doubled])).serialize()
    assert_close(open_model(model).run(None, graph.feeds)[0], np.float32([0, 2, 6]), 1e-6)
    assert_close(LiteRT(model).run(None, graph.feeds)[0], np.float32([0, 2, 6]), 1e-6)


def with_weights_at(offset):
    graph = dense_graph()
    data = graph.file.buffers[1].data.tobytes()
    graph.file.buffers[1] = schema.BufferT(offset=offset, size=len(data))
    return graph.serialize().ljust(1001, b"\0") + data


def test_weights_stored_after_the_flatbuffer():
    assert_multiplies_by(with_weights_at(1001), INTEGER_WEIGHTS)


def test_open_axes_take_any_size_and_fixed_ones_do_not():
    graph = dense_graph(shapeSignature=[-1, 6])
    session = open_model(graph)
    assert [(each.name, each.shape, each.type) for each in session.get_inputs()] == [("x", [None, 6], "tensor(float)")]
    feeds = {"x": np.tile(X, (3, 1))}
    assert_all_close(session.run(None, feeds), LiteRT(graph.serialize()).run(None, feeds), 1e-5)
    with pytest.raises(recurra.Error, match="x"):
        open_model(dense_graph()).run(None, feeds)


def test_metadata_gives_signature_names_and_scales():
    graph = Graph()
    x = graph.input(np.int8([1]), name="serving_default_audio:0", quantization=quantization(0.5, -3))
    y = graph.add("DEQUANTIZE", [x], outputs=[graph.tensor(name="PartitionedCall:0")])
    aliases = [schema.TensorMapT("audio", x.index)], [schema.TensorMapT("level", y.index)]
    graph.file.signatureDefs = [schema.SignatureDefT(*aliases, "serving_default")]
    assert open_model(graph.returning(y)).get_modelmeta().custom_metadata_map == {
        "input:audio": "serving_default_audio:0",
        "output:level": "PartitionedCall:0",
        "scale:serving_default_audio:0": "0.5",
        "zero_point:serving_default_audio:0": "-3",
    }


def difference_with_signature(first, second):
    graph = Graph()
    a, b = (graph.input(np.float32([0]), name=name) for name in ("a:0", "b:0"))
    y = graph.add("SUB", [a, b], outputs=[graph.tensor(name="y:0")])
    inputs = [schema.TensorMapT(first, a.index), schema.TensorMapT(second, b.index)]
    graph.file.signatureDefs = [schema.SignatureDefT(inputs, [schema.TensorMapT("gap", y.index)], "serving_default")]
    return graph.returning(y).serialize()


def test_signature_names_serve_as_well_as_tensor_names():
    model = difference_with_signature("level", "floor")
    session = recurra.InferenceSession(model, device="cpu")
    assert session.run(["gap", "y:0"], {"level": [5], "b:0": [2]}) == [3, 3]
    with pytest.raises(recurra.Error, match="fed twice"):
        session.run(None, {"level": [5], "a:0": [5], "floor": [2]})

    streams = session.streams(1, state={"gap": "level"})
    streams.step({"floor": [[2]]})
    assert streams.get_state() == {"a:0": -2}

    fixed = recurra.InferenceSession(model, device="cpu", constants={"floor": [1]})
    assert [each.name for each in fixed.get_inputs()] == ["a:0"]
    assert fixed.run(None, {"level": [5]}) == [4]
    with pytest.raises(recurra.Error, match="a constant twice"):
        recurra.InferenceSession(model, constants={"floor": [1], "b:0": [2]})


def test_the_command_takes_signature_names(tmp_path):
    path, results = tmp_path / "difference.tflite", tmp_path / "results.npz"
    path.write_bytes(difference_with_signature("level", "floor"))
    assert main(["run", str(path), "--set", "level=5", "--set", "floor=2", "-o", str(results)]) == 0
    with np.load(results) as saved:
        assert saved["y:0"] == 3


def test_a_tensor_name_wins_over_a_signature_name():
    session = recurra.InferenceSession(difference_with_signature("b:0", "a:0"), device="cpu")
    assert session.run(None, {"a:0": [5], "b:0": [2]}) == [3]


def test_empty_repeated_and_unreadable_names_become_usable():
    graph = Graph()
    inputs = [graph.input(X, name=name) for name in ("", "same", "same", b"caf\xc3\xa9\xff\n")]
    names = [each.name for each in open_model(graph.returning(graph.add("ADD_N", inputs))).get_inputs()]
    assert names == ["input_0", "same", "same_2", "café??"]


def test_one_error_lists_all_that_is_not_supported():
    graph = Graph()
    x = graph.input(X)
    graph.returning(graph.add("MyOperator", [x]), graph.add("UNIQUE", [x]), graph.add("CAST", [x], outputs=["STRING"]))
    with pytest.raises(recurra.Error) as refusal:
        open_model(graph)
    assert all(name in str(refusal.value) for name in ("MyOperator", "UNIQUE", "STRING"))


def damaged(path, value):
    """dense_graph() with one field replaced. `path` leads to it from the graph."""
    graph = dense_graph()
    owner = graph
    for step in path[:-1]:
        owner = owner[step] if isinstance(step, int) else getattr(owner, step)
    setattr(owner, path[-1], value)
    return graph


def nested(depth, last_calls=None):
    graphs = [Graph()]
    graphs += [graphs[0].subgraph() for _ in range(depth)]
    for graph, called in zip(graphs, [*range(1, depth + 1), last_calls]):
        flag = graph.input(np.bool_(True))
        if called is not None:
            flag = graph.add(
                "IF", [flag, flag], options("If", thenSubgraphIndex=called, elseSubgraphIndex=called), [bool]
            )
        graph.returning(flag)
    return graphs[0]


def huge_variable():
    graph = Graph()
    return graph.returning(graph.add("NEG", [graph.variable(2**20, 2**20)]))


DAMAGED = {
    "truncated or damaged": lambda: dense_graph().serialize()[:-40],
    "format version": lambda: damaged(["file", "version"], 2),
    "subgraph 0": lambda: damaged(["file", "subgraphs"], []),
    "tensor 99": lambda: damaged(["body", "outputs"], [99]),
    "tensor -2": lambda: damaged(["body", "operators", 0, "inputs"], [0, -2]),
    "operator code 7": lambda: damaged(["body", "operators", 0, "opcodeIndex"], 7),
    "number 9999": lambda: damaged(["file", "operatorCodes", 0, "builtinCode"], 9999),
    "before anything writes": lambda: damaged(["body", "operators", 0, "inputs"], [2, 1]),
    "buffer 5": lambda: damaged(["body", "tensors", 1, "buffer"], 5),
    "needs 96 bytes": lambda: damaged(["body", "tensors", 1, "shape"], [4, 6]),
    "2147483647": lambda: damaged(["body", "tensors", 1, "shape"], [2**31 - 1] * 3),
    "axes are above the limit": lambda: damaged(["body", "tensors", 1, "shape"], [1] * 99),
    "sparse": lambda: damaged(["body", "tensors", 1, "sparsity"], schema.SparsityParametersT()),
    "outside the file": lambda: with_weights_at(2**64 - 8),
    "2 scales do not fit": lambda: dense_graph(
        lambda g: g.constant(INTEGER_WEIGHTS, quantization=quantization([1, 2]))
    ),
    "calls itself": lambda: nested(2, last_calls=1),
    "nest deeper": lambda: nested(100),
    "limit for its size": huge_variable,
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damaged_file_is_refused_at_load(message):
    with pytest.raises(recurra.Error, match=message):
        open_model(DAMAGED[message]())


def test_endless_loop_meets_the_limit():
    graph = Graph()
    condition, body = graph.subgraph(), graph.subgraph()
    condition.input(X)
    condition.returning(condition.constant(np.bool_(True)))
    body.returning(body.input(X))
    graph.returning(graph.add("WHILE", [graph.input(X)], options("While", condSubgraphIndex=1, bodySubgraphIndex=2)))
    with pytest.raises(recurra.Error, match="limit"):
        open_model(graph).run(None, graph.feeds)


def test_wrong_operands_name_the_operator():
    with pytest.raises(recurra.Error, match=r"FULLY_CONNECTED y.*input 1 is missing"):
        open_model(damaged(["body", "operators", 0, "inputs"], [0])).run(None, {"x": X})
