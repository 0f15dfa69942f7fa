"""Denoises a recording with the streaming export of GTCRN, in one call."""

import argparse
from pathlib import Path

import numpy as np
from audio import overlap_add, read_mono, write_new
from numpy.lib.stride_tricks import sliding_window_view

import recurra

FRAME = 512
HOP = 256
WINDOW = np.sqrt(np.hanning(FRAME + 1)[:FRAME]).astype(np.float32)
STATE = {f"{name}_out": name for name in ("conv_cache", "tra_cache", "inter_cache")}


def denoise(session: recurra.InferenceSession, samples: np.ndarray) -> np.ndarray:
    if len(samples) == 0:
        return samples
    padded = np.pad(samples, (HOP, HOP + -len(samples) % HOP), "reflect")
    spectra = np.fft.rfft(sliding_window_view(padded, FRAME)[::HOP] * WINDOW).astype(np.complex64)
    # [frames, one stream, the model's own 1 x 257 x 1 x (real, imaginary)]
    mix = spectra.view(np.float32).reshape(-1, 1, 1, 257, 1, 2)
    enhanced = session.streams(1, STATE).scan({"mix": mix})["enh"].view(np.complex64).reshape(-1, 257)
    return overlap_add(np.fft.irfft(enhanced) * WINDOW, HOP)[HOP : HOP + len(samples)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="gtcrn.onnx")
    parser.add_argument("noisy", type=Path)
    parser.add_argument("clean", type=Path, help="a new WAV file")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    gtcrn = recurra.InferenceSession(arguments.model, device=arguments.device)
    write_new(arguments.clean, denoise(gtcrn, read_mono(arguments.noisy)))
