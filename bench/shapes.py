"""The shape suite: stacks of LSTM or GRU layers as ONNX models, laid out as PyTorch exports them."""

import csv
import dataclasses
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.onnx_models import make_model, node
from tests.support.recurrent_reference import recurrent_layer

from .engines import Arrays

LARGEST_DRAWN_FLOPS = 1e12


@dataclass(frozen=True)
class Shape:
    name: str
    cell: str
    layers: int
    directions: int
    input: int
    hidden: int
    batch: int
    steps: int

    @property
    def sizes(self) -> str:
        """All but the name, as the cuDNN timer reads them."""
        return " ".join(map(str, dataclasses.astuple(self)[1:]))

    @property
    def gates(self) -> int:
        return 4 if self.cell == "lstm" else 3

    @property
    def states(self) -> str:
        return "hc" if self.cell == "lstm" else "h"

    def layer_input(self, layer: int) -> int:
        return self.hidden * self.directions if layer else self.input

    @property
    def flops(self) -> float:
        width = sum(self.layer_input(layer) + self.hidden for layer in range(self.layers))
        return 2.0 * self.gates * self.hidden * width * self.directions * self.batch * self.steps

    def limited_to(self, flops: float) -> "Shape":
        """The same row with fewer steps, if it is above `flops`."""
        steps = self.steps if self.flops <= flops else max(1, int(self.steps * flops / self.flops))
        return dataclasses.replace(self, steps=steps)


def load_shapes() -> list[Shape]:
    with Path(__file__).with_name("shapes.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    return [Shape(name, cell, *map(int, sizes)) for name, cell, *sizes in rows]


def draw_shapes(count: int, seed: int) -> list[Shape]:
    rng = np.random.default_rng(seed)

    def log_uniform(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    shapes: list[Shape] = []
    while len(shapes) < count:
        cell, layers, directions = str(rng.choice(["lstm", "gru"])), int(rng.integers(1, 5)), int(rng.integers(1, 3))
        hidden, batch, steps = log_uniform(16, 1500), log_uniform(1, 1024), log_uniform(1, 2000)
        name = f"{layers}x{'bi' * (directions - 1)}{cell}{hidden}-b{batch}-t{steps}"
        shape = Shape(name, cell, layers, directions, hidden, hidden, batch, steps)
        if shape.flops <= LARGEST_DRAWN_FLOPS:
            shapes.append(shape)
    return shapes


class Problem:
    """A shape with seeded values. Inputs are x and each layer's states; outputs are y and each layer's final ones."""

    def __init__(self, shape: Shape) -> None:
        rng = np.random.default_rng(0)

        def uniform(scale: float, *sizes: int) -> np.ndarray:
            values = rng.random(sizes, np.float32)
            values *= 2 * scale
            values -= scale
            return values

        self.shape = shape
        self.feeds: Arrays = {"x": uniform(1, shape.steps, shape.batch, shape.input)}
        self.weights: Arrays = {}
        scale, rows = shape.hidden**-0.5, shape.gates * shape.hidden
        for layer in range(shape.layers):
            self.weights[f"W{layer}"] = uniform(scale, shape.directions, rows, shape.layer_input(layer))
            self.weights[f"R{layer}"] = uniform(scale, shape.directions, rows, shape.hidden)
            self.weights[f"B{layer}"] = uniform(scale, shape.directions, 2 * rows)
            for state in shape.states:
                self.feeds[f"{state}{layer}"] = uniform(0.5, shape.directions, shape.batch, shape.hidden)
        self.attributes: dict[str, Any] = {"direction": "bidirectional" if shape.directions == 2 else "forward"}
        if shape.cell == "gru":
            self.attributes["linear_before_reset"] = 1
        self.outputs = ["y", *(f"{name}_out" for name in list(self.feeds)[1:])]
        self.model: bytes = self._build_model()

    def _operands(self, layer: int) -> list[str]:
        return [f"W{layer}", f"R{layer}", f"B{layer}", "", *(f"{state}{layer}" for state in self.shape.states)]

    def _build_model(self) -> bytes:
        shape = self.shape
        nodes, current = [], "x"
        for layer in range(shape.layers):
            finals = [f"{state}{layer}_out" for state in shape.states]
            operands, results = [current, *self._operands(layer)], [f"raw{layer}", *finals]
            current = "y" if layer == shape.layers - 1 else f"y{layer}"
            nodes += [
                node(shape.cell.upper(), operands, results, hidden_size=shape.hidden, **self.attributes),
                node("Transpose", [f"raw{layer}"], [f"swapped{layer}"], perm=[0, 2, 1, 3]),
                node("Reshape", [f"swapped{layer}", "merged"], [current]),
            ]
        return make_model(nodes, self.feeds, self.outputs, self.weights | {"merged": np.array([0, 0, -1])})

    def solve_in_float64(self) -> list[np.ndarray]:
        values, y, finals = self.weights | self.feeds, self.feeds["x"], []
        for layer in range(self.shape.layers):
            operands = map(values.get, self._operands(layer))
            y, *states = recurrent_layer(self.shape.cell.upper(), y, *operands, **self.attributes)
            y = y.transpose(0, 2, 1, 3).reshape(self.shape.steps, self.shape.batch, -1)
            finals += states
        return [y, *finals]
