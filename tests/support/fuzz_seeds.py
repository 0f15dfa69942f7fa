"""Small valid models of both formats, with feeds, for mutation to start from.

`python -m support.fuzz_seeds FOLDER`, from tests/, writes them to FOLDER/onnx and FOLDER/tflite for libFuzzer.
"""

import functools
import sys
from pathlib import Path

import numpy as np
import onnx

from support import tflite_models as tflite
from support.onnx_models import uniform
from support.onnx_node_cases import as_array, missing_features, node_cases

LARGEST_SEED_BYTES = 20_000


@functools.cache
def onnx_seeds():
    """ONNX's node tests. All inputs but the first are stored, so that mutation reaches shapes, axes and indices."""
    seeds = []
    for case in node_cases():
        if missing_features(case) or "expanded" in case.name:
            continue
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        values = [(each.name, as_array(value)) for each, value in zip(model.graph.input, case.data_sets[0][0])]
        model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in values[1:])
        del model.graph.input[1:]
        if model.ByteSize() <= LARGEST_SEED_BYTES:
            seeds.append((model.SerializeToString(), dict(values[:1])))
    return seeds


def _image_layers(graph, rng):
    x = graph.input(uniform(rng, 1, 6, 6, 2))
    window = {"padding": tflite.SAME, "strideW": 1, "strideH": 2}
    x = graph.add("CONV_2D", [x, uniform(rng, 4, 3, 3, 2), uniform(rng, 4)], tflite.options("Conv2D", **window))
    depthwise = tflite.options("DepthwiseConv2D", depthMultiplier=1, **window)
    x = graph.add("DEPTHWISE_CONV_2D", [x, uniform(rng, 1, 2, 2, 4), uniform(rng, 4)], depthwise)
    x = graph.add("MAX_POOL_2D", [x], tflite.options("Pool2D", filterWidth=2, filterHeight=2, **window))
    x = graph.add("RESIZE_BILINEAR", [x, [3, 4]], tflite.options("ResizeBilinear"))
    return graph.add("SOFTMAX", [graph.add("MEAN", [x, [1, 2]])], tflite.options("Softmax", beta=1))


def _rearrangements(graph, rng):
    x = graph.add("TRANSPOSE", [graph.input(uniform(rng, 2, 3, 4)), [2, 0, 1]])
    x = graph.add("PAD", [x, [[0, 0], [1, 1], [0, 1]]])
    x = graph.add("STRIDED_SLICE", [x, [0, 3, 0], [4, 0, 4], [1, -1, 2]], tflite.options("StridedSlice"))
    halves = graph.add("SPLIT", [0, x], tflite.options("Split", numSplits=2), [np.float32] * 2)
    x = graph.add("CONCATENATION", halves, tflite.options("Concatenation", axis=1))
    x = graph.add("GATHER", [x, [1, 0, 5]], tflite.options("Gather", axis=1))
    return graph.add("TILE", [graph.add("RESHAPE", [x, [-1, 2]]), [2, 1]])


def _quantised_dense(graph, rng):
    weights = graph.constant(rng.integers(-99, 99, (3, 4), np.int8), quantization=tflite.quantization([0.1] * 3))
    return graph.add("FULLY_CONNECTED", [graph.input(uniform(rng, 2, 4)), weights, uniform(rng, 3)])


def _lstm(graph, rng):
    weights = [uniform(rng, 3, 2) for _ in range(4)] + [uniform(rng, 3, 3) for _ in range(4)]
    vectors = [uniform(rng, 3) for _ in range(7)]
    inputs = [graph.input(uniform(rng, 1, 4, 2)), *weights, *vectors, None, None]
    settings = tflite.options("UnidirectionalSequenceLSTM", fusedActivationFunction=tflite.Fused.TANH)
    return graph.add("UNIDIRECTIONAL_SEQUENCE_LSTM", [*inputs, graph.variable(1, 3), graph.variable(1, 3)], settings)


def _loop(graph, rng):
    x, zero = uniform(rng, 2), np.int32(0)
    condition, body = graph.subgraph(), graph.subgraph()
    condition.returning(condition.add("LESS", [condition.input(zero), 3], outputs=[bool]))
    condition.input(x)
    body.returning(body.add("ADD", [body.input(zero), 1], outputs=[np.int32]), body.add("COS", [body.input(x)]))
    settings = tflite.options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    return graph.add("WHILE", [0, graph.input(x)], settings, [np.int32, np.float32])[1]


def tflite_seeds():
    seeds = []
    for build in (_image_layers, _rearrangements, _quantised_dense, _lstm, _loop):
        graph = tflite.Graph()
        graph.returning(build(graph, np.random.default_rng(0)))
        seeds.append((graph.serialize(), graph.feeds))
    return seeds


SEEDS = {"onnx": onnx_seeds, "tflite": tflite_seeds}


def write_corpus(folder):
    # Mutation seldom turns one TFLite operator into another that is valid, so each starts with a file of its own.
    from test_tflite_operators import CASES, build

    files = {name: [contents for contents, _ in make_seeds()] for name, make_seeds in SEEDS.items()}
    files["tflite"] += [build(*case).serialize() for case in CASES]
    for name, seeds in files.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(seeds):
            (folder / name / f"seed{number}.{name}").write_bytes(contents)


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]))
