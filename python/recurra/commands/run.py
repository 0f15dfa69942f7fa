"""Run a model once on arrays from .npy files."""

import argparse
from pathlib import Path

import numpy as np

from recurra.commands import _options, _samples
from recurra.commands._files import write_arrays
from recurra.commands._text import format_shape, print_table

_VALUES_SHOWN = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_session_arguments(parser)
    _samples.add_input_argument(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.npz", help="save the outputs by name")
    parser.add_argument("--explain", action="store_true", help="show each launch")


def execute(arguments: argparse.Namespace) -> None:
    session = _options.open_session(arguments)
    feeds = _samples.read_inputs(arguments)
    if arguments.explain:
        print(session.explain(feeds))
    outputs = dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds)))
    if arguments.output:
        write_arrays(arguments.output, outputs)
    rows = []
    for name, array in outputs.items():
        values = np.array2string(array.ravel(), threshold=_VALUES_SHOWN, max_line_width=1000, precision=6)
        rows.append((name, array.dtype, format_shape(array.shape), values))
    print_table(rows)
