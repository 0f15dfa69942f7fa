"""Run a model of one frame of waveform over audio files, one stream a file."""

import argparse
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from recurra import Error, NodeArg, Streams
from recurra.commands import _options
from recurra.commands._audio import Recording
from recurra.commands._files import write_arrays
from recurra.commands._text import format_shape, print_table

_FILES_AT_ONCE = 64
_SAMPLES_AT_ONCE = 1 << 22
_LONGEST_FRAME = 1 << 20
_HIGHEST_RATE = 1_000_000

Outputs = dict[str, NDArray[Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_session_arguments(parser)
    parser.add_argument("audio", type=Path, nargs="+", help="files that soundfile reads")
    parser.add_argument("--rate", type=_options.positive, required=True, metavar="HZ", help="the model's sample rate")
    parser.add_argument("--frame", type=_options.positive, required=True, metavar="N", help="samples in a frame")
    parser.add_argument("--hop", type=_options.positive, metavar="N", help="new samples in a frame (default: all)")
    parser.add_argument("--channel", type=int, metavar="N", help="which of several channels, counting from 0")
    _options.add_list(
        parser, "--state", action="extend", nargs="+", metavar="OUT=IN", help="the input that an output feeds"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.npz", help="save FILE/OUTPUT and FILE/times")


def _frame_shape(waveform: NodeArg, frame: int) -> list[int]:
    """The input's shape with the samples along one axis: that of the frame's size, or else the last open one."""
    declared = waveform.shape or [None]
    shape = [size if isinstance(size, int) else 1 for size in declared]
    open_axes = [axis for axis, size in enumerate(declared) if not isinstance(size, int)]
    if open_axes and math.prod(shape) == 1:
        shape[open_axes[-1]] = frame
    if math.prod(shape) != frame or max(shape) != frame:
        raise Error(
            f'input "{waveform.name}" has the shape {format_shape(declared)}: it takes no frame of {frame} samples'
        )
    return shape


def _waveform_input(inputs: Sequence[NodeArg], state: dict[str, str]) -> NodeArg:
    free = [item for item in inputs if item.name not in state.values()]
    floats = [item for item in free if item.dtype.kind == "f"]
    if not floats:
        raise Error("expected a model with a float input for the waveform, beside its state and constants")
    for item in free:
        if item is not floats[0] and (state or not item.shape):
            raise Error(f'input "{item.name}" has no value: give it one with --set, or make it state with --state')
    return floats[0]


def _names(paths: Sequence[Path]) -> list[str]:
    """The files' paths from the folder that holds them all."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    folder = os.path.commonpath([path.parent for path in whole])
    names = [os.fsencode(path.relative_to(folder)).decode(errors="backslashreplace") for path in whole]
    return list(_options.by_name(zip(names, paths)))


def _check(arguments: argparse.Namespace) -> None:
    if not arguments.hop <= arguments.frame <= _LONGEST_FRAME:
        raise Error(f"expected hop <= frame <= {_LONGEST_FRAME}, got hop {arguments.hop} and frame {arguments.frame}")
    if arguments.rate > _HIGHEST_RATE:
        raise Error(f"expected a rate of at most {_HIGHEST_RATE} Hz, got {arguments.rate}")
    output = arguments.output
    if output and (output.is_dir() or not output.absolute().parent.is_dir()):
        raise Error(f"-o: expected a file in a folder that exists, got {output}")
    if output and output.exists() and any(map(output.samefile, [arguments.model, *arguments.audio])):
        raise Error(f"-o: {output} is one of the inputs")


def _scan(
    streams: Streams, recordings: Sequence[Recording], waveform: NodeArg, shape: list[int], hop: int
) -> Iterator[tuple[int, int, Outputs]]:
    """Yields a recording's position, a number of frames and their outputs, until all have ended."""
    frame = math.prod(shape)
    size = hop * 2 ** int(math.log2(max(_SAMPLES_AT_ONCE // (frame * len(recordings)), 1)))
    readers = [recording.pieces(size) for recording in recordings]
    context = np.zeros((len(recordings), frame - hop), waveform.dtype)
    streams.reset()
    while pieces := {
        stream: piece for stream, reader in enumerate(readers) if (piece := next(reader, None)) is not None
    }:
        ids = list(pieces)
        lengths = [-(-len(piece) // hop) for piece in pieces.values()]
        longest = max(*lengths, 1)
        samples = np.zeros((len(ids), frame - hop + longest * hop), waveform.dtype)
        samples[:, : frame - hop] = context[ids]
        for row, piece in zip(samples, pieces.values()):
            row[frame - hop :][: len(piece)] = piece
        context[ids] = samples[:, longest * hop :]
        frames = sliding_window_view(samples, frame, axis=1)[:, ::hop].swapaxes(0, 1)
        outputs = streams.scan({waveform.name: frames.reshape(*frames.shape[:2], *shape)}, ids, lengths)
        for row, (stream, length) in enumerate(zip(ids, lengths)):
            yield stream, length, {name: values[:length, row] for name, values in outputs.items()}


class _Result:
    """What one file has given so far."""

    def __init__(self, keeps_outputs: bool) -> None:
        self.keeps_outputs = keeps_outputs
        self.frames = 0
        self.pieces: dict[str, list[NDArray[Any]]] = {}
        self.ranges: dict[str, NDArray[np.float64]] = {}

    def add(self, frames: int, outputs: Outputs) -> None:
        self.frames += frames
        for name, values in outputs.items():
            if self.keeps_outputs:
                self.pieces.setdefault(name, []).append(values.copy())
            if values.size:
                seen = np.array([values.min(), values.max(), *self.ranges.get(name, ())], np.float64)
                self.ranges[name] = np.array([seen.min(), seen.max()])

    def arrays(self, seconds_a_hop: float) -> Outputs:
        arrays = {name: np.concatenate(pieces) for name, pieces in self.pieces.items()}
        times = "times"
        while times in arrays:
            times += "_"
        return arrays | {times: np.arange(self.frames) * seconds_a_hop}

    def summary(self) -> str:
        return "; ".join(f"{name} from {low:.4g} to {high:.4g}" for name, (low, high) in self.ranges.items())


def execute(arguments: argparse.Namespace) -> None:
    arguments.hop = arguments.hop or arguments.frame
    _check(arguments)
    names = _names(arguments.audio)
    recordings = [Recording(path, arguments.rate, arguments.channel) for path in arguments.audio]
    session = _options.open_session(arguments)
    state = _options.by_name(arguments.state)
    waveform = _waveform_input(session.get_inputs(), state)
    shape = _frame_shape(waveform, arguments.frame)
    streams = session.streams(min(len(recordings), _FILES_AT_ONCE), state or None)

    results = [_Result(arguments.output is not None) for _ in recordings]
    total = sum(math.ceil(recording.seconds * arguments.rate / arguments.hop) for recording in recordings)
    with _options.require("tqdm").tqdm(total=total, unit=" frames", unit_scale=True) as progress:
        for first in range(0, len(recordings), _FILES_AT_ONCE):
            group = recordings[first : first + _FILES_AT_ONCE]
            for position, frames, outputs in _scan(streams, group, waveform, shape, arguments.hop):
                results[first + position].add(frames, outputs)
                progress.update(frames)

    if arguments.output:
        saved: Outputs = {}
        for name, result in zip(names, results):
            saved |= {f"{name}/{key}": array for key, array in result.arrays(arguments.hop / arguments.rate).items()}
        write_arrays(arguments.output, saved)
    print_table((name, f"{result.frames} frames", result.summary()) for name, result in zip(names, results))
