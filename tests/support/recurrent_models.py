"""Stacks of LSTM, GRU or RNN layers as ONNX models, with their right answers."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .onnx_models import declare, make_model, node, uniform
from .recurrent_reference import GATE_COUNTS, recurrent_layer


@dataclass
class RecurrentStack:
    """Layers joined by Transpose and Reshape, as PyTorch exports them.

    Inputs: x, lengths if `ragged`, and h0, c0, h1... if `initial_state`. Outputs: y, h0_out, c0_out, h1_out...
    """

    cell: str = "LSTM"
    input: int = 3
    hidden: int = 5
    layers: int = 1
    bias: bool = True
    peepholes: bool = False
    initial_state: bool = True
    ragged: bool = False
    sequence_output: bool = True
    state_output: bool = True
    attributes: dict = field(default_factory=dict)
    seed: int = 0

    @property
    def directions(self):
        return 2 if self.attributes.get("direction") == "bidirectional" else 1

    @property
    def _batch_major(self):
        return self.attributes.get("layout") == 1

    def _ordered(self, outer, batch):
        return (batch, outer) if self._batch_major else (outer, batch)

    def _states(self, layer, suffix=""):
        return [f"{state}{layer}{suffix}" for state in ("hc" if self.cell == "LSTM" else "h")]

    def _shapes(self, steps, batch):
        shapes = {"x": (*self._ordered(steps, batch), self.input)}
        for layer in range(self.layers if self.initial_state else 0):
            shapes |= dict.fromkeys(self._states(layer), (*self._ordered(self.directions, batch), self.hidden))
        return shapes

    def _operands(self, layer):
        """Names of the operator's inputs after X."""
        names = [f"W{layer}", f"R{layer}", f"B{layer}" * self.bias, "lengths" * self.ragged]
        return names + [name * self.initial_state for name in self._states(layer)] + [f"P{layer}"] * self.peepholes

    @property
    def output_names(self):
        finals = [name for layer in range(self.layers) for name in self._states(layer, "_out")]
        return ["y"] * self.sequence_output + finals * self.state_output

    @cached_property
    def weights(self):
        """W0, R0, B0, P0, W1... A test may change them before it calls model()."""
        rng = np.random.default_rng(self.seed)
        rows = GATE_COUNTS[self.cell] * self.hidden
        shapes = {}
        for layer in range(self.layers):
            shapes[f"W{layer}"] = (rows, self.hidden * self.directions if layer else self.input)
            shapes[f"R{layer}"] = (rows, self.hidden)
            if self.bias:
                shapes[f"B{layer}"] = (2 * rows,)
            if self.peepholes:
                shapes[f"P{layer}"] = (3 * self.hidden,)
        return {name: uniform(rng, self.directions, *shape, scale=self.hidden**-0.5) for name, shape in shapes.items()}

    def model(self, steps="steps", batch="batch"):
        nodes, current = [], "x"
        for layer in range(self.layers):
            last = layer == self.layers - 1
            sequence = f"raw{layer}" if self.sequence_output or not last else ""
            outputs = [sequence, *self._states(layer, "_out") * self.state_output]
            operands = [current, *self._operands(layer)]
            nodes.append(node(self.cell, operands, outputs, hidden_size=self.hidden, **self.attributes))
            if sequence and not self._batch_major:
                nodes.append(node("Transpose", [sequence], [f"swapped{layer}"], perm=[0, 2, 1, 3]))
                sequence = f"swapped{layer}"
            if sequence:
                current = "y" if last else f"y{layer}"
                nodes.append(node("Reshape", [sequence, "merged"], [current]))
        inputs = [declare(name, np.float32, shape) for name, shape in self._shapes(steps, batch).items()]
        inputs += [declare("lengths", np.int32, [batch])] * self.ragged
        return make_model(nodes, inputs, self.output_names, self.weights | {"merged": np.array([0, 0, -1])})

    def feeds(self, steps, batch, lengths=None):
        rng = np.random.default_rng([self.seed, steps, batch])
        shapes = self._shapes(steps, batch)
        feeds = {name: uniform(rng, *shape, scale=1 if name == "x" else 0.5) for name, shape in shapes.items()}
        if self.ragged:
            feeds["lengths"] = np.array(rng.integers(0, steps + 1, batch) if lengths is None else lengths, np.int32)
        return feeds

    def expected(self, feeds):
        values, y, finals = self.weights | feeds, feeds["x"], []
        for layer in range(self.layers):
            y, *states = recurrent_layer(self.cell, y, *map(values.get, self._operands(layer)), **self.attributes)
            y = y if self._batch_major else y.transpose(0, 2, 1, 3)
            y = y.reshape(*y.shape[:2], self.directions * self.hidden)
            finals += states
        return [y] * self.sequence_output + finals * self.state_output
