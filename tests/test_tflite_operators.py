"""Each TFLite operator alone, against LiteRT."""

import copy
import itertools
import re

import numpy as np
import pytest
from support.compare import assert_all_close
from support.configurations import DEVICES, case

import recurra

pytest.importorskip("ai_edge_litert.interpreter")
from support.tflite_models import SAME, VALID, Fused, Graph, LiteRT, options

RNG = np.random.default_rng(0)
CASES = []


class Fed:
    """An input of the model. Every other operand is a constant."""

    def __init__(self, value, dtype=None):
        self.value = np.asarray(value, dtype)


def weights(*shape, low=-1.0, high=1.0):
    return RNG.uniform(low, high, shape).astype(np.float32)


def floats(*shape, low=-3.0, high=3.0):
    return Fed(weights(*shape, low=low, high=high))


def integers(*shape, low=-9, high=9, dtype=np.int32):
    return Fed(RNG.integers(low, high, shape), dtype)


def flags(*shape):
    return Fed(RNG.random(shape) < 0.5)


def add_case(kind, *operands, settings=None, outputs=None):
    """Without `outputs`, there is one, of the type of the first operand that is fed."""
    first = next(operand for operand in operands if isinstance(operand, Fed))
    CASES.append((kind, operands, settings, outputs or [first.value.dtype]))


def add_elementwise_cases():
    for kind in [
        "ABS",
        "CEIL",
        "COS",
        "ELU",
        "EXP",
        "FLOOR",
        "HARD_SWISH",
        "LOGISTIC",
        "NEG",
        "RELU",
        "RELU6",
        "RELU_0_TO_1",
        "RELU_N1_TO_1",
    ]:
        add_case(kind, floats(3, 7, low=-8, high=8))
    for kind in ["ROUND", "SIGN", "SIN", "SQUARE", "TANH", "ZEROS_LIKE"]:
        add_case(kind, Fed([-2.5, -1.5, -0.3, 0, 0.5, 1.5, 2.7], np.float32))
    for kind in ["LOG", "RSQRT", "SQRT"]:
        add_case(kind, floats(9, low=0.1))
    for kind, fused in zip(["Add", "Sub", "Mul", "Div"], [Fused.RELU, Fused.RELU6, Fused.RELU_N1_TO_1, Fused.NONE]):
        add_case(kind.upper(), floats(2, 1, 5), floats(3, 1), settings=options(kind, fusedActivationFunction=fused))
        add_case(kind.upper(), integers(2, 5), [2, -3, 4, 7, -1], settings=options(kind, fusedActivationFunction=fused))
    for kind in ["FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"]:
        add_case(kind, floats(4, 3), floats(3))
        add_case(kind, integers(4, 3), [2, -3, 5])
    for kind in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
        add_case(kind, integers(4, 5, low=0, high=3), integers(5, low=0, high=3), outputs=[bool])
    add_case("ADD", Fed([2**60, -(2**40)]), np.int64([1, 3]))
    add_case("ADD_N", floats(4), floats(4), floats(4))
    add_case("ATAN2", Fed([1, -1, 2, -2, 0, 0, 0, 3, -0.0], np.float32), np.float32([1, 1, -1, -3, 0, -1, 1, 0, -1]))
    add_case("POW", floats(6, low=0.1), floats(6))
    add_case("PRELU", floats(1, 3, 3, 4), weights(1, 1, 4))
    add_case("LEAKY_RELU", floats(9), settings=options("LeakyRelu", alpha=0.3))
    for approximate in (False, True):
        add_case("GELU", floats(9), settings=options("Gelu", approximate=approximate))
    add_case("LOGICAL_AND", flags(3, 4), flags(4))
    add_case("LOGICAL_OR", flags(3, 4), flags(4))
    add_case("LOGICAL_NOT", flags(5))
    add_case("BITWISE_XOR", integers(6), integers(6))
    add_case("RIGHT_SHIFT", integers(6, low=-999, high=999), [0, 1, 2, 5, 31, 40])
    add_case("SELECT", flags(3), floats(3, 3), floats(3, 3), outputs=[np.float32])
    add_case("SELECT_V2", flags(3), floats(3, 3), floats(1), outputs=[np.float32])
    for source, target in [(floats(9), np.int32), (integers(9), np.float32), (integers(9), bool), (flags(9), np.int64)]:
        add_case("CAST", source, outputs=[target])
    add_case("FAKE_QUANT", floats(20), settings=options("FakeQuant", min=-1.1, max=2.3, numBits=4))
    add_case("BUCKETIZE", floats(9), settings=options("Bucketize", boundaries=[-1, 0, 2]), outputs=[np.int32])


def add_arrangement_cases():
    add_case("RESHAPE", floats(2, 3, 4), [4, -1])
    add_case("RESHAPE", floats(2, 3, 4), Fed([-1, 2], np.int32))
    add_case("RESHAPE", floats(2, 3), settings=options("Reshape", newShape=[3, 2]))
    add_case("SQUEEZE", floats(1, 3, 1), settings=options("Squeeze"))
    add_case("SQUEEZE", floats(1, 3, 1), settings=options("Squeeze", squeezeDims=[-1]))
    add_case("EXPAND_DIMS", floats(2, 3), -1)
    add_case("TRANSPOSE", floats(2, 3, 4), [2, 0, 1])
    add_case("SHAPE", floats(2, 3), settings=options("Shape", outType=4), outputs=[np.int64])
    add_case("RANK", floats(2, 3), outputs=[np.int32])
    add_case("BROADCAST_TO", floats(3, 1), [2, 3, 4])
    add_case("BROADCAST_ARGS", Fed([3, 1], np.int32), [2, 1, 4])
    add_case("FILL", [2, 3], floats())
    add_case("RANGE", Fed(9, np.int32), 1, -3)
    add_case("RANGE", Fed(0.5, np.float32), 2.0, 0.25)
    add_case("CONCATENATION", floats(2, 3), weights(2, 5), settings=options("Concatenation", axis=-1))
    add_case("PACK", floats(2, 3), floats(2, 3), settings=options("Pack", valuesCount=2, axis=-1))
    add_case("UNPACK", floats(2, 3, 4), settings=options("Unpack", num=3, axis=1), outputs=[np.float32] * 3)
    add_case("SPLIT", -1, floats(2, 6), settings=options("Split", numSplits=3), outputs=[np.float32] * 3)
    add_case("SPLIT_V", floats(7, 2), [1, -1, 2], 0, settings=options("SplitV", numSplits=3), outputs=[np.float32] * 3)
    add_case("TILE", floats(2, 3), [3, 2])
    add_case("PAD", floats(2, 3), [[1, 0], [2, 3]])
    add_case("PADV2", floats(2, 3), [[1, 0], [2, 3]], [7.5])
    for mode in (0, 1):
        add_case("MIRROR_PAD", floats(3, 4), [[1, 2], [3, 0]], settings=options("MirrorPad", mode=mode))
    add_case("REVERSE_V2", floats(2, 3, 4), [1])
    reversal = options("ReverseSequence", seqDim=0, batchDim=1)
    add_case("REVERSE_SEQUENCE", floats(5, 3, 2), Fed([5, 1, 3], np.int32), settings=reversal)
    add_case("DEPTH_TO_SPACE", floats(1, 2, 3, 8), settings=options("DepthToSpace", blockSize=2))
    add_case("SPACE_TO_DEPTH", floats(1, 4, 6, 3), settings=options("SpaceToDepth", blockSize=2))
    add_case("SPACE_TO_BATCH_ND", floats(2, 5, 4, 2), [2, 3], [[1, 0], [0, 2]])
    add_case("BATCH_TO_SPACE_ND", floats(12, 3, 2, 2), [2, 3], [[1, 0], [0, 2]])
    add_case("BATCH_TO_SPACE_ND", floats(4, 3, 2), [2], [[0, 1]])
    add_case("MATRIX_DIAG", floats(2, 3))
    add_case("MATRIX_SET_DIAG", floats(2, 3, 3), floats(2, 3))


def add_indexing_cases():
    add_case("SLICE", floats(4, 5), [1, 2], [2, -1])
    add_case("SLICE", floats(4, 5), Fed([3, 0], np.int32), [-1, 3])
    for begin, end, step, masks in [
        ([1, -1], [9, 0], [2, -1], {}),
        ([0, 2, -2], [0, 3, 0], [-1, 1, 1], {"beginMask": 1, "endMask": 5, "shrinkAxisMask": 2}),
        ([0, -1], [0, 0], [1, 1], {"ellipsisMask": 1, "shrinkAxisMask": 2}),
        ([0, 0, 1], [0, 0, 4], [1, 1, 2], {"newAxisMask": 1, "ellipsisMask": 2}),
        ([3], [1], [1], {}),
        ([1, 2, 0], [2, 2, 5], [1, 1, 1], {"offset": True}),
    ]:
        add_case("STRIDED_SLICE", floats(4, 5, 6), begin, end, step, settings=options("StridedSlice", **masks))
    add_case("GATHER", floats(4, 5, 2), integers(2, 3, low=0, high=5), settings=options("Gather", axis=1))
    add_case("GATHER", floats(2, 5, 3), [[4, 0], [1, 1]], settings=options("Gather", axis=1, batchDims=1))
    add_case("GATHER_ND", floats(4, 4, 2), integers(3, 2, low=0, high=4))
    add_case("EMBEDDING_LOOKUP", integers(3, low=0, high=6), weights(6, 4), outputs=[np.float32])
    add_case("SCATTER_ND", [[1], [3], [1]], floats(3, 2), [5, 2])
    add_case("SPARSE_TO_DENSE", [[0, 1], [2, 2]], [3, 4], floats(2), 9.0, settings=options("SparseToDense"))
    add_case("ONE_HOT", Fed([0, -1, 3, 4], np.int32), 4, 2.0, -1.0, settings=options("OneHot"), outputs=[np.float32])
    add_case("DYNAMIC_UPDATE_SLICE", floats(4, 5), floats(2, 2), [3, 1])
    add_case("DYNAMIC_UPDATE_SLICE", floats(4, 5, 2), floats(2, 2, 2), Fed([1, 9, 0], np.int32))
    add_case("WHERE", flags(3, 4), outputs=[np.int64])
    add_case("SEGMENT_SUM", floats(4, 2), Fed([0, 0, 1, 2], np.int32))
    for kind in ("SUM", "PROD", "MAX", "MIN"):
        add_case(f"UNSORTED_SEGMENT_{kind}", floats(5, 2), Fed([2, 0, -1, 2, 0], np.int32), 4)


def add_reduction_cases():
    for kind, keep in itertools.product(["SUM", "MEAN", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"], (False, True)):
        add_case(kind, floats(2, 3, 4), [0, -1] if keep else 1, settings=options("Reducer", keepDims=keep))
    for kind in ("REDUCE_ANY", "REDUCE_ALL"):
        add_case(kind, flags(9, 2), [1], settings=options("Reducer"))
    add_case("ARG_MAX", integers(4, 9, low=0, high=3), 1, settings=options("ArgMax", outputType=2))
    add_case("ARG_MIN", floats(4, 9), -2, settings=options("ArgMin", outputType=4), outputs=[np.int64])
    add_case("TOPK_V2", floats(3, 9), 4, outputs=[np.float32, np.int32])
    for exclusive, reverse in itertools.product((False, True), repeat=2):
        add_case("CUMSUM", floats(3, 5), -1, settings=options("Cumsum", exclusive=exclusive, reverse=reverse))
    add_case("SOFTMAX", floats(2, 3, 7), settings=options("Softmax", beta=0.5))
    add_case("LOG_SOFTMAX", floats(3, 7))
    add_case("L2_NORMALIZATION", Fed([[0, 0], [3, -4]], np.float32), settings=options("L2Norm"))
    response = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.7)
    add_case("LOCAL_RESPONSE_NORMALIZATION", floats(1, 2, 2, 7), settings=response)


def add_layer_cases():
    for shape, keep in [((2, 3, 4), True), ((2, 3, 4), False), ((2, 2, 2), False)]:
        dense = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=Fused.RELU)
        add_case("FULLY_CONNECTED", floats(*shape), weights(5, 4), weights(5) if keep else None, settings=dense)
    add_case("BATCH_MATMUL", floats(2, 1, 3, 4), floats(3, 4, 5), settings=options("BatchMatMul"))
    add_case("BATCH_MATMUL", floats(2, 4, 3), weights(5, 4), settings=options("BatchMatMul", adjX=True, adjY=True))
    for padding in (SAME, VALID):
        strided = {"padding": padding, "strideH": 2, "strideW": 3, "fusedActivationFunction": Fused.RELU6}
        dilated = {"padding": padding, "strideH": 1, "strideW": 1, "dilationHFactor": 2, "dilationWFactor": 3}
        for window in (strided, dilated):
            add_case(
                "CONV_2D", floats(2, 8, 9, 3), weights(4, 3, 2, 3), weights(4), settings=options("Conv2D", **window)
            )
            depthwise = options("DepthwiseConv2D", depthMultiplier=2, **window)
            add_case("DEPTHWISE_CONV_2D", floats(2, 8, 9, 3), weights(1, 3, 2, 6), weights(6), settings=depthwise)
        add_case("CONV_2D", floats(1, 5, 7, 4), weights(6, 2, 2, 2), weights(6), settings=options("Conv2D", **strided))
        for kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"):
            add_case(kind, floats(2, 8, 7, 3), settings=options("Pool2D", filterHeight=3, filterWidth=2, **strided))
        for size in ([1, 8, 9, 2], [1, 7, 8, 2]) if padding == SAME else ([1, 9, 10, 2], [1, 10, 11, 2]):
            operands = size, weights(2, 3, 4, 5), floats(1, 4, 3, 5), weights(2)
            add_case("TRANSPOSE_CONV", *operands, settings=options("TransposeConv", **strided))
    for kind, name in [("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")]:
        for mode in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            add_case(kind, floats(1, 4, 7, 2), [9, 3], settings=options(name, **mode))


for add_family in (
    add_elementwise_cases,
    add_arrangement_cases,
    add_indexing_cases,
    add_reduction_cases,
    add_layer_cases,
):
    add_family()


def build(kind, operands, settings, outputs):
    graph = Graph()
    inputs = [graph.input(operand.value) if isinstance(operand, Fed) else operand for operand in operands]
    results = [graph.tensor(dtype) for dtype in outputs]
    graph.add(kind, inputs, settings, results)
    return graph.returning(*results)


def assert_matches_litert(graph, device):
    model = graph.serialize()
    actual = recurra.InferenceSession(model, device=device).run(None, graph.feeds)
    expected = LiteRT(model).run(None, graph.feeds)
    assert_all_close(actual, expected, 1e-5)
    assert [value.dtype for value in actual] == [value.dtype for value in expected]


@pytest.mark.parametrize(
    ("device", "kind", "operands", "settings", "outputs"),
    [
        case(device, *entry, id=f"{device}-{entry[0]}-{number}", quick=device == "cpu" or number % 50 == 20 * turn)
        for turn, device in enumerate(DEVICES)
        for number, entry in enumerate(CASES)
    ],
)
def test_operator(device, kind, operands, settings, outputs):
    assert_matches_litert(build(kind, operands, settings, outputs), device)


def spoil(rng, operands, settings):
    """Gives one option or operand an awkward value."""
    awkward = [-(2**31), -2, -1, 0, 1, 2, 3, 7, 2**31 - 1]
    operands, settings, position = list(operands), copy.copy(settings), rng.integers(len(operands))
    fields = [name for name, value in vars(settings).items() if type(value) is int] if settings else []
    fields = [name for name in fields if not re.search("padding|Function|Type|Format|mode", name)]
    if fields and rng.random() < 0.4:
        setattr(settings, rng.choice(fields), int(rng.choice(awkward)))
    elif isinstance(operands[position], list | int) and rng.random() < 0.7:
        values = np.array(operands[position], np.int32)
        values.flat[rng.integers(values.size)] = rng.choice(awkward[:-1])
        operands[position] = values
    else:
        value = rng.integers(-1, 4, rng.integers(0, 4, rng.integers(0, 5))).astype(rng.choice(["f4", "i4", "i8", "?"]))
        operands[position] = [None, value, Fed(value)][rng.integers(3)]
    return operands, settings


@pytest.mark.parametrize("seed", [case(seed, id=str(seed), quick=seed < 3) for seed in range(100)])
def test_spoilt_operators_run_or_raise_a_clear_error(seed):
    rng, refused = np.random.default_rng(seed), 0
    for kind, operands, settings, outputs in CASES:
        graph = build(kind, *spoil(rng, operands, settings), outputs)
        try:
            recurra.InferenceSession(graph.serialize(), device="cpu").run(None, graph.feeds)
        except recurra.Error:
            refused += 1
    assert 0 < refused < len(CASES)


@pytest.mark.parametrize(("rows", "lengths"), [(1, [1, 16]), (3, [4, 8])])
def test_spectrum_through_complex_tensors(rows, lengths):
    graph = Graph()
    spectrum = graph.add("RFFT2D", [graph.input(weights(2, rows, 11)), lengths], outputs=[np.complex64])
    flat = graph.add("RESHAPE", [spectrum, [2, -1]], outputs=[np.complex64])
    assert_matches_litert(
        graph.returning(*(graph.add(kind, [flat]) for kind in ("REAL", "IMAG", "COMPLEX_ABS"))), "cpu"
    )


@pytest.mark.parametrize("index", [-1, 4])
def test_gather_refuses_an_index_out_of_range(device, index):
    graph = Graph()
    graph.returning(graph.add("GATHER", [weights(4, 2), graph.input(np.int32([0, index]))], options("Gather")))
    with pytest.raises(recurra.Error, match="GATHER"):
        recurra.InferenceSession(graph.serialize(), device=device).run(None, graph.feeds)
