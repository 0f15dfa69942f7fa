"""ONNX graphs written as Python arithmetic, to spell recurrent cells in many ways."""

import itertools

import numpy as np
from onnx import helper

from support.onnx_models import declare, make_graph, make_model, node, uniform


class Symbol:
    """A tensor of a Spelling."""

    def __init__(self, spelling, name):
        self.spelling, self.name = spelling, name

    def apply(self, kind, *others, **attributes):
        return self.spelling.apply(kind, self, *others, **attributes)

    def __add__(self, other):
        return self.apply("Add", other)

    def __sub__(self, other):
        return self.apply("Sub", other)

    def __mul__(self, other):
        return self.apply("Mul", other)

    def __truediv__(self, other):
        return self.apply("Div", other)

    def __matmul__(self, other):
        return self.apply("MatMul", other)

    def __neg__(self):
        return self.apply("Neg")

    def __rsub__(self, other):
        return self.spelling.apply("Sub", other, self)

    def __rtruediv__(self, other):
        return self.spelling.apply("Div", other, self)

    def split(self, parts, axis=-1):
        return self.apply("Split", axis=axis, outputs=parts)

    def slice(self, axis, start, end, step=1):
        return self.apply("Slice", [start], [end], [axis], [step])

    def at(self, index, axis=0):
        return self.apply("Gather", index, axis=axis)

    def reversed(self):
        return self.slice(0, -1, -(2**31), -1)


def sigmoid(x):
    return x.apply("Sigmoid")


def tanh(x):
    return x.apply("Tanh")


def concat(parts, axis=-1):
    return parts[0].apply("Concat", *parts[1:], axis=axis)


def stack(parts, axis=0):
    return concat([part.apply("Unsqueeze", [axis]) for part in parts], axis)


class Spelling:
    """Collects nodes, weights and feeds. Python floats become float32 constants, and integers int64 ones."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.nodes, self.weights, self.feeds = [], {}, {}
        self._names = (f"v{number}" for number in itertools.count())

    def input(self, *shape):
        symbol = Symbol(self, next(self._names))
        self.feeds[symbol.name] = uniform(self.rng, *shape)
        return symbol

    def constant(self, value):
        symbol, array = Symbol(self, next(self._names)), np.asarray(value)
        self.weights[symbol.name] = array.astype(np.float32) if array.dtype.kind == "f" else array
        return symbol

    def weight(self, *shape):
        return self.constant(uniform(self.rng, *shape, scale=0.5))

    def apply(self, kind, *inputs, outputs=None, **attributes):
        symbols = [value if value is None or isinstance(value, Symbol) else self.constant(value) for value in inputs]
        results = [Symbol(self, next(self._names)) for _ in range(outputs or 1)]
        names = [symbol.name if symbol else "" for symbol in symbols]
        self.nodes.append(node(kind, names, [result.name for result in results], **attributes))
        return results if outputs else results[0]

    def _body(self, declared, compute):
        outer, self.nodes = self.nodes, []
        inputs = [declare(next(self._names), *kind) for kind in declared]
        results = [result.apply("Identity") for result in compute(*(Symbol(self, value.name) for value in inputs))]
        body = make_graph(self.nodes, inputs, [helper.make_empty_tensor_value_info(result.name) for result in results])
        self.nodes = outer
        return body

    def unrolled(self, cell, x, state, steps):
        """Like the next two, runs `cell(x, state) -> state` along x. Gives every state[0], and the last state."""
        outputs = []
        for step in range(steps):
            state = cell(x.at(step), state)
            outputs.append(state[0])
        return stack(outputs), state

    def loop(self, cell, x, state, steps):
        def trip(step, more, *before):
            after = cell(x.at(step), before)
            return [more, *after, after[0]]

        body = self._body([(np.int64, []), (bool, []), *[()] * len(state)], trip)
        *state, y = self.apply("Loop", steps, True, *state, body=body, outputs=len(state) + 1)
        return y, state

    def scan(self, cell, x, state, steps):
        def trip(*values):
            after = cell(values[-1], values[:-1])
            return [*after, after[0]]

        body = self._body([()] * (len(state) + 1), trip)
        *state, y = self.apply("Scan", *state, x, body=body, num_scan_inputs=1, outputs=len(state) + 1)
        return y, state

    def model(self, outputs):
        names = [output.apply("Identity").name for output in outputs]
        return make_model(self.nodes, self.feeds, names, self.weights)
