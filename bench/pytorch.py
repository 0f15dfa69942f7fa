"""PyTorch on a GPU: a quick float64 reference for the large rows, and the peer when copies count."""

from collections.abc import Callable

import numpy as np
import torch

from .shapes import Problem
from .timing import GPU_SECONDS, median_microseconds

DEVICE = "cuda"
# PyTorch's gates, as positions in ONNX's order.
GATE_ORDER = {"lstm": [0, 2, 3, 1], "gru": [1, 0, 2]}


def is_available() -> bool:
    return bool(torch.cuda.is_available())


def _upload(array: np.ndarray, dtype: torch.dtype) -> torch.Tensor:
    return torch.from_numpy(array).to(DEVICE).to(dtype)


def _build_network(problem: Problem, dtype: torch.dtype) -> Callable[[], list[torch.Tensor]]:
    """A call copies the feeds in, and gives y, then the final h and c of all layers."""
    shape = problem.shape
    kind = torch.nn.LSTM if shape.cell == "lstm" else torch.nn.GRU
    network = kind(
        shape.input, shape.hidden, shape.layers, bidirectional=shape.directions == 2, device=DEVICE, dtype=dtype
    )
    network.eval().requires_grad_(False)
    for layer in range(shape.layers):
        for direction, suffix in enumerate(["", "_reverse"][: shape.directions]):
            w, r, b = (_upload(problem.weights[f"{name}{layer}"][direction], dtype) for name in "WRB")
            for name, value in zip(["weight_ih", "weight_hh", "bias_ih", "bias_hh"], [w, r, *b.chunk(2)], strict=True):
                reordered = value.unflatten(0, (shape.gates, shape.hidden))[GATE_ORDER[shape.cell]].flatten(0, 1)
                getattr(network, f"{name}_l{layer}{suffix}").copy_(reordered)
    layers = range(shape.layers)
    states = [np.concatenate([problem.feeds[f"{state}{layer}"] for layer in layers]) for state in shape.states]

    def call() -> list[torch.Tensor]:
        x, *initial = (_upload(array, dtype) for array in [problem.feeds["x"], *states])
        with torch.no_grad():
            y, final = network(x, tuple(initial) if shape.cell == "lstm" else initial[0])
        return [y, *final] if shape.cell == "lstm" else [y, final]

    return call


def make_checker(problem: Problem) -> Callable[[list[np.ndarray]], float]:
    """A function from the model's outputs to their largest absolute error."""
    y, *finals = _build_network(problem, torch.float64)()
    by_layer = zip(*(final.chunk(problem.shape.layers) for final in finals), strict=True)
    expected = [y, *(state for states in by_layer for state in states)]
    torch.cuda.empty_cache()

    def largest_error(outputs: list[np.ndarray]) -> float:
        pairs = zip(outputs, expected, strict=True)
        return float(np.max([(_upload(got, torch.float64) - wanted).abs().max().item() for got, wanted in pairs]))

    return largest_error


def time_with_copies(problem: Problem, precision: str) -> dict[str, float]:
    """From float32 NumPy arrays to float32 NumPy arrays, with PyTorch's default settings."""
    network = _build_network(problem, torch.float16 if precision == "fp16" else torch.float32)
    return {"PyTorch": median_microseconds(lambda: [out.float().cpu().numpy() for out in network()], GPU_SECONDS)}
