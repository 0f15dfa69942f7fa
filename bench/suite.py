"""Checks and times the shape suite beside the best of cuDNN, or on the CPU beside ONNX Runtime and OpenVINO.

A time is the median wall clock of bind().run(): tensors on the device, input projection and final states included.
An error is the largest absolute difference from float64, over the output and the final states.
"""

import argparse
import contextlib
import functools
import importlib.util
import math
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import recurra
from tests.support.compare import largest_error

from .converted import time_converted
from .cudnn import CudnnTimer, find_cudnn
from .engines import time_peers
from .options import common_parser
from .report import Report, Result, load_results
from .shapes import Problem, Shape, draw_shapes, load_shapes
from .timing import CPU_SECONDS, GPU_SECONDS, median_microseconds

ERROR_LIMITS = {"fp32": 1e-5, "fp16": 1e-3}
CPU_GIGAFLOPS = 120

Checker = Callable[[list[np.ndarray]], float]


def parse_options() -> argparse.Namespace:
    parser = common_parser(__doc__)
    parser.add_argument("--random", type=int, metavar="N", help="draw N shapes in place of shapes.csv")
    parser.add_argument("--seed", type=int, default=0, help="of the draw")
    parser.add_argument("--longer", type=int, default=1, metavar="N", help="run N times each row's steps")
    parser.add_argument("--copies", action="store_true", help="time run() on NumPy arrays; a GPU's peer is PyTorch")
    parser.add_argument("--peer-times", type=Path, metavar="FILE", help="reuse the peers' times of a --json file")
    parser.add_argument(
        "--max-gflop", type=float, help=f"larger rows run fewer steps (default: {CPU_GIGAFLOPS} on cpu)"
    )
    parser.add_argument("--explain", action="store_true", help="print each row's launches")
    return parser.parse_args()


@functools.cache
def has_pytorch_on_gpu() -> bool:
    if not importlib.util.find_spec("torch"):
        return False
    from . import pytorch

    return pytorch.is_available()


def make_checker(problem: Problem) -> Checker:
    if has_pytorch_on_gpu():
        from . import pytorch

        return pytorch.make_checker(problem)
    return functools.partial(largest_error, expected=problem.solve_in_float64())


@contextlib.contextmanager
def saved(problem: Problem) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{problem.shape.name}.onnx"
        path.write_bytes(problem.model)
        yield path


class Peers:
    """Times each problem's peers once."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        earlier = load_results(options.peer_times) if options.peer_times else []
        self.times = {result.problem: result.peers for result in earlier if result.peers}
        self.cudnn = None
        if options.no_peer or options.device == ["cpu"]:
            return
        if options.copies:
            if not has_pytorch_on_gpu():
                print("No PyTorch with a GPU, so that peer is left out", file=sys.stderr)
        elif folder := find_cudnn():
            self.cudnn = CudnnTimer(folder)
        else:
            print("No nvcc or no nvidia-cudnn package, so cuDNN is left out", file=sys.stderr)

    def add_to(self, result: Result, problem: Problem) -> None:
        if result.device == "cpu":
            result.problem = f"{problem.shape.sizes} on {self.options.threads} threads"
        else:
            result.problem = f"{problem.shape.sizes} in {result.precision}" + " with copies" * self.options.copies
        if result.problem not in self.times and not self.options.no_peer:
            self.times[result.problem] = self._time(result, problem)
        result.peers = self.times.get(result.problem, {})
        if result.device == "cpu" and self.options.converted:
            expected = dict(zip(problem.outputs, problem.solve_in_float64(), strict=True))
            with saved(problem) as path:
                result.notes |= time_converted(path, problem.feeds, expected, self.options.threads)

    def _time(self, result: Result, problem: Problem) -> dict[str, float]:
        if result.device == "cpu":
            with saved(problem) as path:
                return time_peers(path, problem.feeds, self.options.threads)
        if self.options.copies and has_pytorch_on_gpu():
            from . import pytorch

            return pytorch.time_with_copies(problem, result.precision)
        return self.cudnn.time(problem.shape, result.precision) if self.cudnn else {}


def measure(result: Result, problem: Problem, check: Checker, options: argparse.Namespace) -> None:
    session = recurra.InferenceSession(
        problem.model, device=result.device, precision=result.precision, threads=options.threads, tune=options.tune
    )
    seconds = CPU_SECONDS if result.device == "cpu" else GPU_SECONDS
    # Outputs are read after the timing, so that a fault which needs a second call to show is seen too.
    if options.copies:
        session.run(None, problem.feeds)
        result.microseconds = median_microseconds(lambda: session.run(None, problem.feeds), seconds)
        result.error = check(session.run(None, problem.feeds))
    else:
        bound = session.bind(problem.feeds)
        bound.run()
        result.microseconds = median_microseconds(bound.run, seconds)
        result.error = check(bound.outputs())
    if not result.error <= ERROR_LIMITS[result.precision]:
        result.fault = f"the error is above {ERROR_LIMITS[result.precision]}"
    if options.explain:
        print(session.explain(problem.feeds))


def run_row(row: Shape, options: argparse.Namespace, peers: Peers, report: Report) -> None:
    problems: dict[Shape, tuple[Problem, Checker]] = {}
    for device in options.device:
        shape = row.limited_to(1e9 * (options.max_gflop or (CPU_GIGAFLOPS if device == "cpu" else math.inf)))
        if shape not in problems:
            problem = Problem(shape)
            problems[shape] = problem, make_checker(problem)
        problem, check = problems[shape]
        for precision in options.precision:
            result = Result(row.name, device, precision, notes={} if shape == row else {"steps cut to": shape.steps})
            try:
                measure(result, problem, check, options)
            except recurra.Error as error:
                result.fault = str(error)
            peers.add_to(result, problem)
            report.add(result)


def main() -> int:
    options = parse_options()
    shapes = draw_shapes(options.random, options.seed) if options.random else load_shapes()
    shapes = [
        replace(shape, steps=options.longer * shape.steps) for shape in shapes if re.search(options.rows, shape.name)
    ]
    if not shapes:
        sys.exit(f"no row matches {options.rows!r}")
    peers, report = Peers(options), Report(options.json)
    for shape in shapes:
        run_row(shape, options, peers, report)
    if peers.cudnn:
        peers.cudnn.close()
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
