"""Reading and framing, for the examples."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view

RATE = 16_000


def read_mono(source: Path | BinaryIO) -> np.ndarray:
    """float32 in ±1 at 16 kHz, with the channels averaged."""
    samples, rate = soundfile.read(source, dtype="float32", always_2d=True)
    mono = samples.mean(axis=1)
    return mono if rate == RATE else soxr.resample(mono, rate, RATE)


def to_frames(recordings: list[np.ndarray], frame: int, hop: int) -> tuple[np.ndarray, list[int]]:
    """A view [frames, recordings, frame], and each recording's number of frames.

    A frame ends with `hop` new samples. Zeros come before the start and after the end.
    """
    lengths = [-(-len(samples) // hop) for samples in recordings]
    padded = np.zeros((len(recordings), frame - hop + max(*lengths, 1) * hop), np.float32)
    for row, samples in zip(padded, recordings):
        row[frame - hop :][: len(samples)] = samples
    return sliding_window_view(padded, frame, axis=1)[:, ::hop].swapaxes(0, 1), lengths


def overlap_add(blocks: np.ndarray, hop: int) -> np.ndarray:
    """Sums [frames, frame] blocks that start `hop` apart, where `hop` divides `frame`."""
    samples = np.zeros((len(blocks) - 1) * hop + blocks.shape[1], np.float32)
    for start in range(0, blocks.shape[1], hop):
        samples[start : start + len(blocks) * hop] += blocks[:, start : start + hop].ravel()
    return samples


def write_new(path: Path, samples: np.ndarray) -> None:
    """A 16-bit WAV file. It fails if the file exists."""
    with path.open("xb") as file:
        soundfile.write(file, np.clip(samples, -1, 1), RATE, format="WAV")
