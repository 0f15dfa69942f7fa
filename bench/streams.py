"""Checks and times streams beside ONNX Runtime. RECURRA_SHARED names the folder that holds models/.

step: one step() of all streams, NumPy in and out, against ONNX Runtime's best on all cores: a process a core, and
where the file takes a batch, batches of several sizes and one threaded session too. "subsets p99" is the 99th
percentile of steps of random subsets, over the median for all streams.
scan: one long stream through scan(), against ONNX Runtime's frame loop on one thread, whose time is scaled from a
shorter run. A CPU scans on --threads threads.

An error is the largest difference from ONNX Runtime, divided by one plus the value.
"""

import argparse
import functools
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable
from multiprocessing.pool import Pool

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import recurra
from tests.support.shared_models import SharedModel, load_shared_model

from .engines import Arrays, onnxruntime_session
from .options import common_parser
from .report import Report, Result
from .timing import median_microseconds

STEP_MODELS = ("silero_vad_v6", "dtln_1", "gtcrn")
FRAME_SECONDS = {"silero_vad_v6": 0.032, "dtln_1": 0.008}
ERROR_LIMITS = {"fp32": 1e-3, "fp16": 5e-2}
SECONDS = 0.5
CHECKED_STEPS = 5
CHECKED_FRAMES = 1000
SUBSETS = 200


def parse_options() -> argparse.Namespace:
    parser = common_parser(__doc__)
    parser.add_argument("--streams", type=int, default=4096, help="for step (default: 4096)")
    parser.add_argument("--minutes", type=float, default=60, help="of audio for scan (default: 60)")
    return parser.parse_args()


def open_streams(model: SharedModel, count: int, **settings: object) -> recurra.Streams:
    return recurra.InferenceSession(model.path, constants=model.constants, **settings).streams(count, model.state)


def stream_error(model: SharedModel, feeds: Arrays, outputs: Arrays, stream: int) -> float:
    """Both are [frames, streams, ...]."""
    frames = [dict(zip(feeds, values)) for values in zip(*(value[:, stream] for value in feeds.values()))]
    expected = model.run_frames(onnxruntime_session(model.path, 1), frames)
    return max(float(np.max(abs(outputs[name][:, stream] - want) / (1 + abs(want)))) for name, want in expected.items())


def frame_loop(model: SharedModel, batch: int, threads: int) -> Callable[[], None]:
    """A call that advances `batch` streams in ONNX Runtime, along the first open axis of each input."""
    session = onnxruntime_session(model.path, threads)
    feeds = dict(model.feeds)
    for entry in model.inputs:
        if batch > 1 and None in entry["declared_shape"]:
            feeds[entry["name"]] = np.repeat(feeds[entry["name"]], batch, entry["declared_shape"].index(None))
    names = list(model.outputs)
    pairs = [(names.index(output), fed) for output, fed in model.state.items()]

    def call() -> None:
        outputs = session.run(names, feeds)
        for output, fed in pairs:
            feeds[fed] = outputs[output]

    return call


def frames_a_second(name: str, batch: int, start: float) -> float:
    """In a worker. All start at one time of the clock, so that they compete as they would in use."""
    call = frame_loop(load_shared_model(name), batch, 1)
    call()
    while time.time() < start:
        call()
    calls, begun = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - begun) < SECONDS:
        call()
        calls += 1
    return calls * batch / elapsed


@functools.cache
def peer_steps(name: str, count: int, pool: Pool) -> dict[str, float]:
    """Microseconds for a frame of every stream."""
    model, cores = load_shared_model(name), len(os.sched_getaffinity(0))
    takes_batch = all(None in entry["declared_shape"] for entry in model.inputs if entry["shape"])
    times = {}
    for batch in sorted({min(16, count), max(count // cores, 1)}) if takes_batch else [1]:
        rates = pool.starmap(frames_a_second, [(name, batch, time.time() + SECONDS)] * cores, chunksize=1)
        times[f"ONNX Runtime, {cores} processes of batch {batch}"] = 1e6 * count / sum(rates)
    if takes_batch:
        times[f"ONNX Runtime, {cores} threads"] = median_microseconds(frame_loop(model, count, cores), SECONDS)
    return times


def time_subsets(streams: recurra.Streams, feeds: Arrays) -> list[float]:
    rng, times = np.random.default_rng(1), []
    for _ in range(SUBSETS):
        ids = rng.permutation(len(streams))[: rng.integers(1, len(streams) + 1)]
        rows = {name: value[: len(ids)] for name, value in feeds.items()}
        start = time.perf_counter()
        streams.step(rows, ids)
        times.append(1e6 * (time.perf_counter() - start))
    return times


def measure_step(result: Result, model: SharedModel, streams: recurra.Streams) -> None:
    feeds = model.random_frame(np.random.default_rng(0), CHECKED_STEPS, len(streams))
    frames = [{name: value[step] for name, value in feeds.items()} for step in range(CHECKED_STEPS)]
    start = time.perf_counter()
    streams.warm(frames[0])
    result.notes["warm() ms"] = 1e3 * (time.perf_counter() - start)
    steps = [streams.step(frame) for frame in frames]
    outputs = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
    result.error = max(stream_error(model, feeds, outputs, stream) for stream in (0, len(streams) // 2, -1))
    result.microseconds = median_microseconds(lambda: streams.step(frames[0]), SECONDS)
    result.notes["frames a second"] = 1e6 * len(streams) / result.microseconds
    if result.device != "cpu":
        result.notes["subsets p99"] = float(np.percentile(time_subsets(streams, frames[0]), 99)) / result.microseconds


def recording(model: SharedModel, frames: int) -> Arrays:
    """Silero's frames overlap, as a view of the samples. Others are dense."""
    ((name, some),) = model.random_frame(np.random.default_rng(0), CHECKED_FRAMES, 1).items()
    if model.name.startswith("silero"):
        return {name: sliding_window_view(np.resize(some, 64 + 512 * frames), 576)[::512, None, None]}
    return {name: np.resize(some, (frames, *some.shape[1:]))}


def measure_scan(result: Result, model: SharedModel, streams: recurra.Streams, frames: int) -> None:
    feeds = recording(model, frames)
    for _ in range(1 if result.device == "cpu" else 2):  # On a GPU the first call is mostly compiling.
        streams.reset()
        start = time.perf_counter()
        outputs = streams.scan(feeds)
        result.microseconds = 1e6 * (time.perf_counter() - start)
        result.notes.setdefault("first call ms", result.microseconds / 1e3)
        result.notes["ns a frame"] = 1e3 * result.microseconds / frames
    first_feeds, first_outputs = (
        {name: value[:CHECKED_FRAMES] for name, value in each.items()} for each in (feeds, outputs)
    )
    result.error = stream_error(model, first_feeds, first_outputs, 0)


def measure(result: Result, options: argparse.Namespace, pool: Pool) -> None:
    call, name = result.name.split()
    model = load_shared_model(name)
    settings = {"device": result.device, "precision": result.precision, "tune": options.tune}
    if call == "step":
        measure_step(result, model, open_streams(model, options.streams, **settings))
        result.peers = {} if options.no_peer else peer_steps(name, options.streams, pool)
    else:
        frames = round(60 * options.minutes / FRAME_SECONDS[name])
        measure_scan(result, model, open_streams(model, 1, threads=options.threads, **settings), frames)
        if not options.no_peer:
            result.peers = {"ONNX Runtime": frames * median_microseconds(frame_loop(model, 1, 1), SECONDS)}
        result.in_means = False
    if not result.error <= ERROR_LIMITS[result.precision]:
        result.fault = f"the error is above {ERROR_LIMITS[result.precision]}"


def main() -> int:
    options = parse_options()
    names = [f"step {name}" for name in STEP_MODELS] + [f"scan {name}" for name in FRAME_SECONDS]
    report = Report(options.json)
    # The workers start before a GPU is opened, which a child could not use.
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        for device in options.device:
            for precision in options.precision:
                for name in filter(re.compile(options.rows).search, names):
                    result = Result(name, device, precision)
                    try:
                        measure(result, options, pool)
                    except recurra.Error as error:
                        result.fault = str(error)
                    report.add(result)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
