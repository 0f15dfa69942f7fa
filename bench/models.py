"""Checks and times trained models through run(), beside the CPU engines that are installed.

An error is the largest difference, divided by one plus the value, from ONNX Runtime's or LiteRT's result.
For a quantised file it is from the dequantised model in float64. The means are over the float models.
"""

import argparse
import importlib.util
import re
import sys

import numpy as np

from tests.support.compare import signal_to_noise
from tests.support.shared_models import FLOAT_MODELS, MODELS_FOLDER, QUANTISED_MODELS, SharedModel, load_shared_model

from .converted import time_converted
from .engines import PEERS, Arrays, installed_peers, open_recurra, time_peers
from .options import common_parser
from .report import Report, Result
from .startup import measure_startup
from .timing import CPU_SECONDS, median_microseconds

ERROR_LIMIT = 1e-4
LEAST_FP16_DECIBELS = 45


def parse_options() -> argparse.Namespace:
    parser = common_parser(__doc__)
    parser.add_argument("--batch", type=int, default=1, help="leaves out the models that have no open batch axis")
    parser.add_argument("--startup", action="store_true", help="time load plus first result, and give peak memory")
    return parser.parse_args()


def batched_feeds(model: SharedModel, batch: int) -> Arrays | None:
    if batch == 1:
        return model.feeds
    if model.state or any(not entry["shape"] or entry["declared_shape"][0] == 1 for entry in model.inputs):
        return None
    return {name: values[:, 0] for name, values in model.random_frame(np.random.default_rng(0), batch).items()}


def expected_outputs(model: SharedModel, feeds: Arrays) -> list[np.ndarray] | None:
    if model.name in QUANTISED_MODELS:
        if not importlib.util.find_spec("ai_edge_litert"):
            return None
        from tests.support.tflite_reference import DequantisedModel

        return DequantisedModel(model.path.read_bytes()).run(None, feeds)
    if feeds is model.feeds:
        return list(model.outputs.values())
    peers = installed_peers(model.path.suffix)
    return list(PEERS[peers[0]].open(model.path, feeds, 1)()) if peers else None


def check(result: Result, outputs: list[np.ndarray], expected: list[np.ndarray]) -> None:
    errors = []
    for got, wanted in zip(outputs, expected, strict=True):
        gap = np.abs(np.subtract(got, wanted, dtype=np.float64))
        errors.append(np.max(gap / (1 + np.abs(wanted.astype(np.float64)))))
        if wanted.dtype.kind != "f":
            right = gap.max() <= 1
        elif result.precision == "fp16":
            right = signal_to_noise(got, wanted) >= LEAST_FP16_DECIBELS
        else:
            right = errors[-1] <= ERROR_LIMIT
        if not right:
            result.fault = "an output is wrong"
    result.error = float(np.max(errors))


def run_model(model: SharedModel, feeds: Arrays, options: argparse.Namespace, report: Report) -> None:
    import recurra  # Not at the top: the processes that measure memory import this file too.

    expected = expected_outputs(model, feeds)
    peers = {} if options.no_peer else time_peers(model.path, feeds, options.threads)
    notes = {}
    if expected and options.converted:
        notes = time_converted(model.path, feeds, dict(zip(model.outputs, expected, strict=True)), options.threads)
    for device in options.device:
        for precision in options.precision:
            result = Result(model.name, device, precision, peers=peers, notes=dict(notes))
            result.in_means = model.name in FLOAT_MODELS
            settings = {"device": device, "precision": precision, "tune": options.tune}
            try:
                call = open_recurra(model.path, feeds, options.threads, **settings)
                outputs = list(call())
                if expected:
                    check(result, outputs, expected)
                if options.startup:
                    starts = measure_startup([*peers, "Recurra"], model.path, feeds, options.threads, **settings)
                    result.microseconds = starts["Recurra"][0]
                    result.peers = {name: starts[name][0] for name in peers}
                    result.notes |= {f"{name} MiB": mebibytes for name, (_, mebibytes) in starts.items()}
                else:
                    result.microseconds = median_microseconds(call, CPU_SECONDS)
            except recurra.Error as error:
                result.fault = str(error)
            report.add(result)


def main() -> int:
    options = parse_options()
    if not MODELS_FOLDER.is_dir():
        sys.exit(f"needs the trained models in {MODELS_FOLDER}; RECURRA_SHARED moves the folder above them")
    report = Report(options.json)
    for name in FLOAT_MODELS + QUANTISED_MODELS:
        model = load_shared_model(name)
        if re.search(options.rows, name) and (feeds := batched_feeds(model, options.batch)):
            run_model(model, feeds, options, report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
