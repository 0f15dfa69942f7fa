"""Made-up feeds, for the commands that need a call but were given no data."""

import argparse
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recurra import Error, InferenceSession, NodeArg
from recurra.commands._files import read_array
from recurra.commands._options import add_list, assignment, by_name
from recurra.commands._text import format_shape, printable

Feeds = dict[str, NDArray[Any]]

# Tried in turn for the open sizes that are not a batch, until the model takes one.
_LENGTHS = (64, 256, 512, 1024, 1)


def _named_shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, sizes = assignment(text)
    if not re.fullmatch(r"\d{1,12}(x\d{1,12})*", sizes):
        raise argparse.ArgumentTypeError(f"expected sizes such as {name}=1x576, got {text!r}")
    return name, tuple(map(int, sizes.split("x")))


def add_input_argument(parser: argparse.ArgumentParser) -> None:
    add_list(
        parser, "-i", "--input", action="extend", nargs="+", metavar="NAME=FILE.npy", help="read an input from a file"
    )


def add_sample_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_argument(parser)
    add_list(parser, "--shape", type=_named_shape, metavar="NAME=1x576", help="the shape of a made-up input")


def read_inputs(arguments: argparse.Namespace) -> Feeds:
    return {name: read_array(path) for name, path in by_name(arguments.input).items()}


def _guess_shape(item: NodeArg, length: int, named_sizes: dict[str, int]) -> tuple[int, ...]:
    def guess(axis: int, size: int | str | None) -> int:
        if isinstance(size, int):
            return size
        if size is None:
            return length if axis > 0 and axis == len(item.shape) - 1 else 1
        is_batch = re.fullmatch(r"(?i).*batch.*|n|b" + (r"|unk__\d+" if axis == 0 else ""), size)
        return named_sizes.get(size, 1 if is_batch else length)

    return tuple(guess(axis, size) for axis, size in enumerate(item.shape))


def _make_values(item: NodeArg, shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[Any]:
    try:
        if item.dtype.kind == "f":
            return rng.uniform(-0.5, 0.5, shape).astype(item.dtype)
        if item.dtype.kind in "iu" and item.dtype.itemsize == 1:
            return rng.integers(0, 128, shape, item.dtype)
        return np.ones(shape, item.dtype)  # Wider integers are lengths or indices, and 1 is valid as either.
    except ValueError as error:
        raise Error(f'input "{item.name}": cannot make an array of shape {format_shape(shape)}: {error}') from error


def make_feeds(arguments: argparse.Namespace, session: InferenceSession, attempt: Callable[[Feeds], object]) -> Feeds:
    """Seeded feeds for the inputs that -i leaves out. `attempt` raises Error for shapes that the model refuses."""
    given = read_inputs(arguments)
    shapes = by_name([*arguments.shape, *((name, array.shape) for name, array in given.items())])
    inputs = session.get_inputs()
    if unknown := sorted(shapes.keys() - given.keys() - {item.name for item in inputs}):
        raise Error(f'--shape: unknown input "{unknown[0]}": expected one of {", ".join(item.name for item in inputs)}')
    named_sizes = {
        name: size
        for item in inputs
        for name, size in zip(item.shape, shapes.get(item.name, ()))
        if isinstance(name, str)
    }
    made_up = [item for item in inputs if item.name not in given]
    guesses = dict.fromkeys(
        tuple(shapes.get(item.name) or _guess_shape(item, length, named_sizes) for item in made_up)
        for length in _LENGTHS
    )
    failures = []
    for guess in guesses:
        rng = np.random.default_rng(0)
        feeds = given | {item.name: _make_values(item, shape, rng) for item, shape in zip(made_up, guess)}
        try:
            attempt(feeds)
        except Error as error:
            failures.append(
                f"{error}\nThe inputs were {describe_feeds(feeds)}. Choose others with --shape, --set or -i."
            )
        else:
            return feeds
    raise Error(failures[0])


def describe_feeds(feeds: Feeds) -> str:
    def describe(array: NDArray[Any]) -> str:
        return f"= {array}" if array.ndim == 0 else format_shape(array.shape)

    return printable(", ".join(f"{name} {describe(array)}" for name, array in feeds.items())) or "none"
