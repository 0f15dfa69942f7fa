"""Prints the speech segments of each recording in a folder, found by Silero VAD. Each recording is one stream."""

import argparse
import sys
from pathlib import Path

import numpy as np
import soundfile
from audio import RATE, read_mono, to_frames

import recurra

HOP = 512
FRAME = 64 + HOP  # Without the 64 samples of context, Silero runs and finds no speech.
STATE = {"stateN": "state"}
SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3")
FILES_AT_ONCE = 16


def open_silero(path: Path, device: str = "auto", threads: int | None = None) -> recurra.InferenceSession:
    return recurra.InferenceSession(path, device=device, threads=threads, constants={"sr": RATE})


def speech_probabilities(streams: recurra.Streams, recordings: list[np.ndarray]) -> list[np.ndarray]:
    """For each recording, one for every 32 ms."""
    frames, lengths = to_frames(recordings, FRAME, HOP)
    streams.reset()
    output = streams.scan({"input": frames[:, :, None]}, range(len(recordings)), lengths)["output"]
    return [output[:length, row, 0, 0] for row, length in enumerate(lengths)]


def speech_segments(probabilities: np.ndarray, shortest_pause: float = 0.2) -> list[tuple[float, float]]:
    """Starts and ends in seconds."""
    changes = np.flatnonzero(np.diff(probabilities > 0.5, prepend=False, append=False)) * HOP / RATE
    segments: list[tuple[float, float]] = []
    for start, end in changes.reshape(-1, 2).tolist():
        continues = segments and start - segments[-1][1] < shortest_pause
        segments.append((segments.pop()[0] if continues else start, end))
    return segments


def describe(path: str, segments: list[tuple[float, float]]) -> str:
    return f"{path!r}: " + (", ".join(f"{start:.2f}-{end:.2f} s" for start, end in segments) or "no speech")


def parse_arguments(description: str | None) -> argparse.Namespace:
    """`paths` are the recordings in the folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("model", type=Path, help="silero_vad.onnx")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    arguments.paths = sorted(path for path in arguments.folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not arguments.paths:
        parser.error(f"{arguments.folder} has no file that ends in {', '.join(SUFFIXES)}")
    return arguments


def main() -> int:
    arguments = parse_arguments(__doc__)
    streams = open_silero(arguments.model, arguments.device).streams(FILES_AT_ONCE, STATE)
    status = 0
    for first in range(0, len(arguments.paths), FILES_AT_ONCE):
        recordings = {}
        for path in arguments.paths[first : first + FILES_AT_ONCE]:
            try:
                recordings[str(path)] = read_mono(path)
            except soundfile.LibsndfileError as error:
                print(error, file=sys.stderr)
                status = 1
        if recordings:
            for name, probabilities in zip(recordings, speech_probabilities(streams, list(recordings.values()))):
                print(describe(name, speech_segments(probabilities)))
    return status


if __name__ == "__main__":
    sys.exit(main())
