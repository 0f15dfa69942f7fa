"""Denoises a recording with the two stages of DTLN, each in one call. They may be ONNX or float TFLite files."""

import argparse
from pathlib import Path

import numpy as np
from audio import overlap_add, read_mono, to_frames, write_new

import recurra

FRAME = 512
HOP = 128


def run_stage(session: recurra.InferenceSession, frames: np.ndarray) -> np.ndarray:
    """[frames, width] in and out. The input that is not fed is the state."""
    name = next(item.name for item in session.get_inputs() if len(item.shape) == 3)
    (output,) = session.streams(1).scan({name: frames.astype(np.float32)[:, None, None, None]}).values()
    return output.reshape(frames.shape)


def denoise(first: recurra.InferenceSession, second: recurra.InferenceSession, samples: np.ndarray) -> np.ndarray:
    # The last samples are complete only once they have passed through a whole frame.
    frames, _ = to_frames([np.pad(samples, (0, FRAME - HOP))], FRAME, HOP)
    spectra = np.fft.rfft(frames[:, 0])
    masked = np.fft.irfft(spectra * run_stage(first, np.abs(spectra)))
    return overlap_add(run_stage(second, masked), HOP)[FRAME - HOP :][: len(samples)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", type=Path, nargs=2, help="model_1.onnx and model_2.onnx")
    parser.add_argument("noisy", type=Path)
    parser.add_argument("clean", type=Path, help="a new WAV file")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    masker, refiner = (recurra.InferenceSession(path, device=arguments.device) for path in arguments.stages)
    write_new(arguments.clean, denoise(masker, refiner, read_mono(arguments.noisy)))
