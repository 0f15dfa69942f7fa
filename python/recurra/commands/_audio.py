"""Audio files, read a block at a time at a model's rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recurra import Error
from recurra.commands._options import require

_BLOCK_SAMPLES = 1 << 16


class Recording:
    """One channel of a file, as float32 in ±1. A file that cannot be used fails here, before any work."""

    def __init__(self, path: Path, rate: int, channel: int | None) -> None:
        self.path, self.rate, self.channel = path, rate, channel or 0
        with self._open() as file:
            self.seconds: float = file.frames / file.samplerate
            if channel is None and file.channels > 1:
                raise Error(f"{path} has {file.channels} channels: choose one with --channel, counting from 0")
            if not 0 <= self.channel < file.channels:
                raise Error(f"{path}: expected a channel from 0 to {file.channels - 1}, got {channel}")

    @contextmanager
    def _open(self) -> Iterator[Any]:
        soundfile = require("soundfile")
        try:
            with self.path.open("rb") as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
                yield file
        except soundfile.LibsndfileError as error:
            raise Error(f"{self.path}: expected audio that soundfile reads: {error.error_string}") from error

    def _blocks(self) -> Iterator[NDArray[np.float32]]:
        with self._open() as file:
            resampler = None
            if file.samplerate != self.rate:
                resampler = require("soxr").ResampleStream(file.samplerate, self.rate, 1)
            is_last = False
            while not is_last:
                block = np.ascontiguousarray(file.read(_BLOCK_SAMPLES, "float32", always_2d=True)[:, self.channel])
                is_last = len(block) < _BLOCK_SAMPLES
                yield resampler.resample_chunk(block, is_last) if resampler else block

    def pieces(self, size: int) -> Iterator[NDArray[np.float32]]:
        """`size` samples each. Only the last is shorter, and it may be empty."""
        held, count = [], 0
        for block in self._blocks():
            held.append(block)
            count += len(block)
            if count >= size:
                *whole, rest = np.split(np.concatenate(held), range(size, count + 1, size))
                yield from whole
                held, count = [rest], len(rest)
        yield np.concatenate(held)
