"""How far each quantised model's results, computed in float, are from those of LiteRT's integer kernels."""

import numpy as np

import recurra
from tests.support.compare import largest_error, signal_to_noise
from tests.support.shared_models import QUANTISED_MODELS, load_shared_model
from tests.support.tflite_models import LiteRT

CALLS = 100


def main() -> None:
    for name in QUANTISED_MODELS:
        model, rng = load_shared_model(name), np.random.default_rng(0)
        frames = [model.random_frame(rng) for _ in range(CALLS)]
        session = recurra.InferenceSession(model.path, device="cpu")
        ours, theirs = (model.run_frames(engine, frames) for engine in (session, LiteRT(model.path.read_bytes())))
        for output, values in theirs.items():
            zero = int(session.get_modelmeta().custom_metadata_map.get(f"zero_point:{output}", 0))
            decibels = signal_to_noise(ours[output].astype(float) - zero, values.astype(float) - zero)
            gap = largest_error([ours[output]], [values])
            span = f"{values.dtype} from {values.min():.3g} to {values.max():.3g}"
            print(f"{name}: {span}, largest gap {gap:.2g}, {decibels:.1f} dB")


if __name__ == "__main__":
    main()
