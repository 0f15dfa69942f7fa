"""Compare every device with ONNX Runtime or LiteRT, and name the first node that differs."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

import recurra
from recurra.commands import _options, _samples
from recurra.commands._intermediates import expose_onnx, expose_tflite
from recurra.commands._peers import PEER_OF_FORMAT, open_peer
from recurra.commands._samples import Feeds
from recurra.commands._text import format_shape, printable

_TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_session_arguments(parser, device_help="every device")
    _samples.add_sample_arguments(parser)
    parser.add_argument("--tolerance", type=float, help="absolute plus relative (default: 1e-4, or 1e-2 in fp16)")


def _difference(actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype} {format_shape(actual.shape)}, not {expected.dtype} {format_shape(expected.shape)}"
    is_float = expected.dtype.kind == "f"
    is_wrong = ~np.isclose(actual, expected, tolerance, tolerance, equal_nan=True) if is_float else actual != expected
    if not is_wrong.any():
        return None
    first = tuple(np.argwhere(is_wrong)[0].tolist())
    return (
        f"differs in {is_wrong.sum()} of {is_wrong.size} values: "
        f"at {format_shape(first)} it is {actual[first]}, not {expected[first]}"
    )


def _largest_error(actual: list[NDArray[Any]], expected: list[NDArray[Any]]) -> float:
    with np.errstate(invalid="ignore"):
        errors = [np.abs(np.subtract(ours, theirs, dtype=np.float64)) for ours, theirs in zip(actual, expected)]
    return max((float(np.nan_to_num(error).max(initial=0)) for error in errors), default=0.0)


class _Comparison:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.tolerance = _TOLERANCES[arguments.precision] if arguments.tolerance is None else arguments.tolerance
        self.constants = _options.read_constants(arguments)
        session = _options.open_session(arguments, device="cpu")
        self.metadata = session.get_modelmeta()
        self.output_names = [output.name for output in session.get_outputs()]
        self.peer = PEER_OF_FORMAT[self.metadata.format]
        self.feeds = _samples.make_feeds(arguments, session, self._run_peer)
        self.expected = self._run_peer(self.feeds)

    def _run_peer(self, feeds: Feeds, model: bytes | None = None) -> list[NDArray[Any]]:
        # A new one each time, since a model may have variables.
        return open_peer(self.peer, model or self.arguments.model, self.arguments.threads)(feeds | self.constants)

    def _run(self, device: str, model: bytes | None = None) -> list[NDArray[Any]]:
        return _options.open_session(self.arguments, model, device=device).run(None, self.feeds)

    def _first_differing_node(self, device: str) -> str:
        expose = expose_tflite if self.metadata.format == "tflite" else expose_onnx
        model, items = expose(self.arguments.model, self.feeds | self.constants)
        for item, actual, expected in zip(items, self._run(device, model), self._run_peer(self.feeds, model)):
            if difference := _difference(actual, expected, self.tolerance):
                return f'first differing node: "{item.node}" ({item.operator}), whose "{item.tensor}" {difference}'
        return "no node differs once every result is an output, so the difference comes from fusing nodes"

    def check(self, device: str) -> bool:
        """Prints the outcome for one device, and returns whether it matches."""
        try:
            actual = self._run(device)
            for name, ours, theirs in zip(self.output_names, actual, self.expected):
                if difference := _difference(ours, theirs, self.tolerance):
                    print(printable(f'{device}: FAILED: output "{name}" {difference}'))
                    print(printable(f"  {self._first_differing_node(device)}"))
                    return False
        except recurra.Error as error:
            print(printable(f"{device}: FAILED: {error}"))
            return False
        print(f"{device}: ok, largest difference {_largest_error(actual, self.expected):.2g}")
        return True


def execute(arguments: argparse.Namespace) -> int:
    comparison = _Comparison(arguments)
    print(f"inputs: {_samples.describe_feeds(comparison.feeds)}")
    print(f"against {comparison.peer}, within {comparison.tolerance:g} (absolute plus relative)")
    devices = [device.id for device in recurra.devices()] if arguments.device == "auto" else [arguments.device]
    matches = [comparison.check(device) for device in devices]
    if all(matches):
        return 0
    print(f"If the model is quantised, expect differences: Recurra computes in float, and {comparison.peer} rounds.")
    return 1
