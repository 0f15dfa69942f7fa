"""A quantised TFLite model, dequantised and evaluated in float64. It knows the operators that the tests' files use."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.lib.stride_tricks import sliding_window_view

from .compare import assert_close
from .recurrent_reference import sigmoid

KINDS = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPES = {number: name.lower() for name, number in vars(schema.TensorType).items() if name.isupper()}
FUSED = [lambda x: x, lambda x: np.maximum(x, 0), lambda x: np.clip(x, -1, 1), lambda x: np.clip(x, 0, 6), np.tanh]


def assert_matches(actual, expected):
    """Within 1e-4, or one step for integers."""
    if expected.dtype.kind == "f":
        assert_close(actual, expected, 1e-4)
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert np.abs(actual.astype(np.int64) - expected).max() <= 1


def _windows(o, x, size, fill, dilation=(1, 1)):
    """[batch, rows, columns, channels, window rows, window columns]"""
    strides, spans = (o.strideH, o.strideW), [(n - 1) * gap + 1 for n, gap in zip(size, dilation)]
    if o.padding == schema.Padding.SAME:
        totals = [max(0, (n - 1) // step * step + span - n) for n, step, span in zip(x.shape[1:3], strides, spans)]
        x = np.pad(x, [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)], constant_values=fill)
    return sliding_window_view(x, spans, (1, 2))[:, :: strides[0], :: strides[1], :, :: dilation[0], :: dilation[1]]


def _convolution(o, x, w, bias):
    patches = _windows(o, x, w.shape[1:3], 0, (o.dilationHFactor, o.dilationWFactor))
    return np.einsum("nyxcij,oijc->nyxo", patches, w, optimize=True) + bias


def _depthwise(o, x, w, bias):
    patches = _windows(o, x, w.shape[1:3], 0, (o.dilationHFactor, o.dilationWFactor))
    return np.einsum("nyxcij,ijc->nyxc", patches.repeat(w.shape[3] // x.shape[3], axis=3), w[0]) + bias


def _fully_connected(o, x, w, bias=None):
    return (x if o.keepNumDims else x.reshape(-1, w.shape[1])) @ w.T + (0 if bias is None else bias)


def _strided_slice(o, x, begins, ends, steps):
    def entry(k):
        if o.ellipsisMask >> k & 1:
            return ...
        if o.newAxisMask >> k & 1:
            return None
        if o.shrinkAxisMask >> k & 1:
            return begins[k]
        return slice(None if o.beginMask >> k & 1 else begins[k], None if o.endMask >> k & 1 else ends[k], steps[k])

    return x[tuple(map(entry, range(len(begins))))]


def _sequence_lstm(o, x, *tensors):
    """Gives the output, then the two states."""
    w, r, biases, (h, c) = tensors[0:4], tensors[4:8], tensors[11:15], tensors[17:19]
    assert all(extra is None for extra in tensors[8:11] + tensors[15:17] + tensors[19:]), "only the plain cell"
    activate, limit, y = FUSED[o.fusedActivationFunction], o.cellClip or np.inf, []
    for step in x if o.timeMajor else x.swapaxes(0, 1):
        admit, keep, candidate, emit = (step @ w[k].T + h @ r[k].T + biases[k] for k in range(4))
        c = np.clip(sigmoid(keep) * c + sigmoid(admit) * activate(candidate), -limit, limit)
        h = sigmoid(emit) * activate(c)
        y.append(h)
    return np.stack(y, axis=0 if o.timeMajor else 1), h, c


def _softmax(o, x):
    powers = np.exp(o.beta * (x - x.max(axis=-1, keepdims=True)))
    return powers / powers.sum(axis=-1, keepdims=True)


def _reduction(function):
    return lambda o, x, axes: function(x, axis=tuple(np.ravel(axes)), keepdims=o.keepDims)


def _plain(function):
    return lambda o, *inputs: function(*inputs)


# Each takes the options, then the inputs. Several outputs come as a list.
OPERATORS = {
    "ADD": _plain(np.add),
    "SUB": _plain(np.subtract),
    "MUL": _plain(np.multiply),
    "DIV": _plain(np.divide),
    "LESS": _plain(np.less),
    "LOGICAL_AND": _plain(np.logical_and),
    "EXP": _plain(np.exp),
    "TANH": _plain(np.tanh),
    "LOGISTIC": _plain(sigmoid),
    "RSQRT": lambda o, x: x**-0.5,
    "SQUARED_DIFFERENCE": lambda o, a, b: (a - b) ** 2,
    **dict.fromkeys(["CAST", "QUANTIZE", "DEQUANTIZE"], lambda o, x: x),
    "SUM": _reduction(np.sum),
    "MEAN": _reduction(np.mean),
    "REDUCE_MAX": _reduction(np.max),
    "REDUCE_PROD": _reduction(np.prod),
    "SOFTMAX": _softmax,
    "SHAPE": _plain(np.shape),
    "FILL": _plain(np.full),
    "PAD": _plain(np.pad),
    "RESHAPE": _plain(np.reshape),
    "TRANSPOSE": _plain(np.transpose),
    "EXPAND_DIMS": lambda o, x, axis: np.expand_dims(x, axis.item()),
    "REVERSE_V2": lambda o, x, axes: np.flip(x, tuple(axes)),
    "CONCATENATION": lambda o, *parts: np.concatenate(parts, o.axis),
    "PACK": lambda o, *parts: np.stack(parts, o.axis),
    "UNPACK": lambda o, x: list(np.moveaxis(x, o.axis, 0)),
    "SPLIT": lambda o, axis, x: np.split(x, o.numSplits, axis.item()),
    "GATHER": lambda o, x, indices: np.take(x, indices, o.axis),
    "SLICE": lambda o, x, starts, sizes: x[tuple(slice(a, None if n < 0 else a + n) for a, n in zip(starts, sizes))],
    "STRIDED_SLICE": _strided_slice,
    "FULLY_CONNECTED": _fully_connected,
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "MAX_POOL_2D": lambda o, x: _windows(o, x, (o.filterHeight, o.filterWidth), -np.inf).max(axis=(4, 5)),
}


def _parameters(tensor, rank):
    """The scale and zero point, ready to broadcast, or None."""
    parameters = tensor.quantization
    if not parameters or parameters.scale is None or not np.any(parameters.scale) or "float" in TYPES[tensor.type]:
        return None
    shape = [-1 if axis == parameters.quantizedDimension or rank == 1 else 1 for axis in range(rank)]
    return np.reshape(parameters.scale, shape).astype(np.float64), np.reshape(parameters.zeroPoint, shape)


def _typed(tensor, value):
    real = "float" in TYPES[tensor.type] or _parameters(tensor, np.ndim(value))
    return np.asarray(value).astype(np.float64 if real else TYPES[tensor.type])


def _to_real(tensor, stored):
    scale, zero_point = _parameters(tensor, stored.ndim) or (None, None)
    return _typed(tensor, stored if scale is None else (stored - zero_point) * scale)


def _to_stored(tensor, real):
    scale, zero_point = _parameters(tensor, real.ndim) or (None, None)
    if scale is None:
        return real
    limits = np.iinfo(TYPES[tensor.type])
    return np.clip(np.round(real / scale) + zero_point, limits.min, limits.max).astype(limits.dtype)


class DequantisedModel:
    """Has a session's run(). Variables carry over between calls."""

    def __init__(self, model):
        self.file = schema.ModelT.InitFromPackedBuf(model, 0)
        self.stored = [self._stored_values(subgraph) for subgraph in self.file.subgraphs]

    def _stored_values(self, subgraph):
        values = {-1: None}
        for index, tensor in enumerate(subgraph.tensors):
            data, shape = self.file.buffers[tensor.buffer].data, () if tensor.shape is None else tuple(tensor.shape)
            if data is not None and len(data):
                values[index] = _to_real(tensor, np.frombuffer(bytes(data), TYPES[tensor.type]).reshape(shape))
            elif tensor.isVariable or 0 in shape:
                values[index] = _typed(tensor, np.zeros(shape))
        return values

    def _evaluate(self, operator, inputs, stored):
        code, o = self.file.operatorCodes[operator.opcodeIndex], operator.builtinOptions
        kind = KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]
        if kind == "WHILE":
            while self._call(o.condSubgraphIndex, inputs)[0]:
                inputs = self._call(o.bodySubgraphIndex, inputs)
            return inputs
        if kind == "UNIDIRECTIONAL_SEQUENCE_LSTM":
            y, stored[operator.inputs[18]], stored[operator.inputs[19]] = _sequence_lstm(o, *inputs)
            return [y]
        result = OPERATORS[kind](o, *inputs)
        return result if isinstance(result, list) else [FUSED[getattr(o, "fusedActivationFunction", 0)](result)]

    def _call(self, index, arguments):
        subgraph = self.file.subgraphs[index]
        values = self.stored[index] | dict(zip(subgraph.inputs, arguments, strict=True))
        for operator in subgraph.operators or []:
            results = self._evaluate(operator, [values[k] for k in operator.inputs], self.stored[index])
            values |= {
                k: _typed(subgraph.tensors[k], result) for k, result in zip(operator.outputs, results, strict=True)
            }
        return [values[k] for k in subgraph.outputs]

    def run(self, names, feeds):
        main = self.file.subgraphs[0]
        inputs, outputs = ([main.tensors[k] for k in edge] for edge in (main.inputs, main.outputs))
        reals = self._call(0, [_to_real(tensor, feeds[tensor.name.decode()]) for tensor in inputs])
        results = {tensor.name.decode(): _to_stored(tensor, real) for tensor, real in zip(outputs, reals, strict=True)}
        return [results[name] for name in names or results]
