"""Wall-clock timing, by the same rule as cudnn_rnn.cpp."""

import os
import statistics
import time
from collections.abc import Callable

GPU_SECONDS = 0.06
CPU_SECONDS = 0.5
FEWEST_CALLS = 3

# On a busy machine, one thread's time is steadier when it leaves out the waits for a core.
clock = time.process_time if os.environ.get("RECURRA_BENCH_CPU_TIME") else time.perf_counter


def _sample(call: Callable[[], object], seconds: float, fewest: int) -> list[float]:
    times: list[float] = []
    end = clock() + seconds
    while len(times) < fewest or clock() < end:
        start = clock()
        call()
        times.append(clock() - start)
    return times


def median_microseconds(call: Callable[[], object], seconds: float) -> float:
    """Warms up for a quarter of `seconds`, which also raises an idle processor's clock."""
    _sample(call, seconds / 4, 1)
    return 1e6 * statistics.median(_sample(call, seconds, FEWEST_CALLS))
