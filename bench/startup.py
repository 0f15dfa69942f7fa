"""Load plus first result, and peak memory, each engine in a fresh process."""

import importlib
import multiprocessing
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from .engines import PEERS, Arrays, open_recurra
from .timing import clock

PROCESSES = 21


def _start(engine: str, path: Path, feeds: Arrays, threads: int, options: dict[str, Any]) -> tuple[float, float]:
    peer = PEERS.get(engine)
    importlib.import_module(peer.module if peer else "recurra")
    start = clock()
    # The name keeps the engine alive, so that its destruction is not timed.
    call = peer.open(path, feeds, threads) if peer else open_recurra(path, feeds, threads, **options)
    call()
    microseconds = 1e6 * (clock() - start)
    # getrusage() would count the parent's peak too.
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return microseconds, int(kibibytes) / 1024


def measure_startup(
    engines: list[str], path: Path, feeds: Arrays, threads: int, **options: Any
) -> dict[str, tuple[float, float]]:
    """Each engine's median microseconds, which leave out the import, and median MiB of the whole process.

    The engines take turns, so that a change in the machine's load falls on all. `options` are Recurra's.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        rounds = [
            [pool.submit(_start, engine, path, feeds, threads, options).result() for engine in engines]
            for _ in range(PROCESSES)
        ]
    return {
        engine: (statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs))
        for engine, runs in zip(engines, zip(*rounds, strict=True), strict=True)
    }
