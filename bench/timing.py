"""Wall-clock timing, by the same rule as cudnn_rnn.cpp."""

import statistics
import time
from collections.abc import Callable

GPU_SECONDS = 0.06
CPU_SECONDS = 0.5
FEWEST_CALLS = 3


def _sample(call: Callable[[], object], seconds: float, fewest: int) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < fewest or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times


def median_microseconds(call: Callable[[], object], seconds: float) -> float:
    """Warms up for a quarter of `seconds`, which also raises an idle processor's clock."""
    _sample(call, seconds / 4, 1)
    return 1e6 * statistics.median(_sample(call, seconds, FEWEST_CALLS))
