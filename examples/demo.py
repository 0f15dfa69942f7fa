"""Finds the speech in a recording with Silero VAD, and prints the segments, the device and the speed."""

import argparse
import sys
import time
from pathlib import Path

import soundfile
from audio import RATE, read_mono
from detect_voice import STATE, open_silero, speech_probabilities, speech_segments
from synthetic_speech import PHRASES, synthesise

import recurra


def demonstrate(model: Path, recording: Path | None, device: str) -> None:
    samples = read_mono(recording) if recording else synthesise()
    seconds = len(samples) / RATE
    made_up = "synthetic, with speech at " + ", ".join(f"{start}-{end} s" for start, end in PHRASES)
    print(f"Recording: {recording or made_up}; {seconds:.1f} s")

    streams = open_silero(model, device).streams(1, STATE)
    speech_probabilities(streams, [samples])  # The first call compiles.
    start = time.perf_counter()
    (probabilities,) = speech_probabilities(streams, [samples])
    elapsed = time.perf_counter() - start

    segments = speech_segments(probabilities)
    print("Speech:" if segments else "Speech: none")
    for first, last in segments:
        print(f"  {first:7.2f} to {last:7.2f} s")
    print(f"Device: {streams.device} ({next(item.name for item in recurra.devices() if item.id == streams.device)})")
    print(f"Speed: {len(probabilities)} frames in {1000 * elapsed:.1f} ms, {seconds / elapsed:,.0f} times real time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="silero_vad.onnx")
    parser.add_argument("recording", type=Path, nargs="?", help="an audio file (default: synthetic speech)")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    try:
        demonstrate(arguments.model, arguments.recording, arguments.device)
    except (recurra.Error, soundfile.LibsndfileError) as error:
        sys.exit(f"error: {error}")
