"""The trained models and recordings that live beside the repository."""

import json
import os
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MODELS_FOLDER = Path(os.environ.get("RECURRA_SHARED", Path(__file__).resolve().parents[3] / "shared")) / "models"

QUANTISED_MODELS = ("dtln_2_quant_tflite", "dtln_int8_tflite", "captcha_ocr_tflite")
FLOAT_MODELS = (
    "silero_vad_v6",
    "silero_vad_ifless",
    "dtln_1",
    "dtln_2",
    "gtcrn",
    "plc_nsnet2",
    "plcmos_v2",
    "nnsplit_en",
    "thai2rom_encoder",
    "thai2rom_decoder",
    "dtln_1_tflite",
    "mnist_lstm_tflite",
)


@dataclass(frozen=True)
class SharedModel:
    name: str
    path: Path
    inputs: list[dict]  # The manifest's: name, shape, dtype, and a range or a fixed value.
    state: dict[str, str]  # Output name -> the input that it feeds.
    feeds: dict[str, np.ndarray]  # One call, as ONNX Runtime or LiteRT answered it.
    outputs: dict[str, np.ndarray]

    @property
    def constants(self):
        """The inputs that keep one value and are not state."""
        fixed = [entry["name"] for entry in self.inputs if "fixed" in entry and not entry["is_state"]]
        return {name: self.feeds[name] for name in fixed}

    def random_frame(self, rng, *leading):
        """Values in range for the inputs that are neither state nor constant, with extra `leading` axes."""
        return {
            entry["name"]: rng.uniform(*entry["range"], (*leading, *entry["shape"])).astype(entry["dtype"])
            for entry in self.inputs
            if "range" in entry
        }

    def run_frames(self, session, frames):
        """Calls run() for each frame, passing state on. Gives {name: [frames, ...]} for the other outputs."""
        feeds, names, results = dict(self.feeds), list(self.outputs), []
        for frame in frames:
            results.append(dict(zip(names, session.run(names, feeds | frame), strict=True)))
            feeds |= {fed: results[-1][output] for output, fed in self.state.items()}
        return {name: np.stack([result[name] for result in results]) for name in names if name not in self.state}


def load_shared_model(name):
    manifest = json.loads((MODELS_FOLDER / "manifest.json").read_text(encoding="utf-8"))
    entry = next(entry for entry in manifest["models"] if entry["name"] == name)
    with np.load(MODELS_FOLDER / entry["reference"]) as reference:
        feeds, outputs = (
            {key.removeprefix(prefix): reference[key] for key in reference if key.startswith(prefix)}
            for prefix in ("in:", "out:")
        )
    state = {pair["output"]: pair["input"] for pair in entry["state_pairs"]}
    return SharedModel(name, MODELS_FOLDER / entry["file"], entry["inputs"], state, feeds, outputs)


def read_recording(name):
    """One of the shared 16-bit mono recordings, as float32 in ±1."""
    with wave.open(str(MODELS_FOLDER / "inputs" / name)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(np.float32) / 32768
