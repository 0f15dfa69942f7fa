"""Time a model, beside another engine or launch by launch."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from recurra import Error, Launch
from recurra.commands import _options, _samples
from recurra.commands._files import replacing
from recurra.commands._peers import PEER_OF_FORMAT, open_peer
from recurra.commands._text import print_table

_ROUNDS = 5
_LAUNCHES_SHOWN = 10
_NODES_SHOWN = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_session_arguments(parser)
    _samples.add_sample_arguments(parser)
    parser.add_argument("--against", choices=list(PEER_OF_FORMAT.values()), help="time this engine too, on the CPU")
    parser.add_argument("--trace", type=Path, metavar="FILE.json", help="write each launch's time, for Perfetto")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to time each call (default: 1)")


def _time_calls(calls: dict[str, Callable[[], object]], seconds: float) -> dict[str, list[float]]:
    """Microseconds for each call. They take turns, so that a change in the machine's load reaches all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            call()
            deadline = time.perf_counter() + seconds / _ROUNDS
            while True:
                start = time.perf_counter()
                call()
                end = time.perf_counter()
                times[name].append((end - start) * 1e6)
                if end >= deadline:
                    break
    return times


def _label(launch: Launch) -> str:
    more = f" and {len(launch.nodes) - _NODES_SHOWN} more" if len(launch.nodes) > _NODES_SHOWN else ""
    return ", ".join(launch.nodes[:_NODES_SHOWN]) + more or launch.primitive


def _write_trace(path: Path, launches: list[Launch]) -> None:
    events = [
        {
            "name": _label(launch),
            "cat": launch.primitive,
            "ph": "X",
            "ts": launch.start_us,
            "dur": launch.duration_us,
            "pid": 1,
            "tid": 1,
            "args": {"device": launch.device, "kernel": launch.kernel, "sizes": launch.sizes, "nodes": launch.nodes},
        }
        for launch in launches
    ]
    with replacing(path) as file:
        file.write(json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}).encode())


def _print_costliest(launches: list[Launch]) -> None:
    total = sum(launch.duration_us for launch in launches) or 1.0
    costliest = sorted(launches, key=lambda launch: -launch.duration_us)[:_LAUNCHES_SHOWN]
    rows = [
        (f"{each.duration_us:.1f}", f"{each.duration_us / total:.0%}", each.primitive, each.sizes, _label(each))
        for each in costliest
    ]
    print("\ncostliest launches:")
    print_table([("us", "share", "primitive", "sizes", "nodes"), *rows], indent="  ")


def execute(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.seconds <= 3600:
        raise Error(f"--seconds: expected from 0 to 3600, got {arguments.seconds}")
    session = _options.open_session(arguments)
    model_format = session.get_modelmeta().format
    if arguments.against not in (None, PEER_OF_FORMAT[model_format]):
        raise Error(f"{arguments.against} does not read {model_format} files: use {PEER_OF_FORMAT[model_format]}")
    feeds = _samples.make_feeds(arguments, session, lambda feeds: session.run(None, feeds))
    report = session.report(feeds)
    print(f"inputs: {_samples.describe_feeds(feeds)}")
    print(f"device: {report.device} ({report.reason}), {arguments.precision}, {len(report.launches)} launches")

    calls: dict[str, Callable[[], object]] = {"run()": lambda: session.run(None, feeds)}
    calls["bind().run()"] = session.bind(feeds).run
    if arguments.against:
        peer = open_peer(arguments.against, arguments.model, arguments.threads)
        peer_feeds = feeds | _options.read_constants(arguments)
        calls[arguments.against] = lambda: peer(peer_feeds)
    times = _time_calls(calls, arguments.seconds)
    rows = [
        (name, *(f"{value:.1f}" for value in np.percentile(each, [50, 0, 99])), len(each))
        for name, each in times.items()
    ]
    print_table([("", "median us", "least", "99th percentile", "calls"), *rows])
    if arguments.against:
        ratio = np.median(times[arguments.against]) / np.median(times["run()"])
        print(f"run() is {ratio:.2f}x as fast as {arguments.against}")

    if arguments.trace:
        launches = session.profile(feeds)
        _write_trace(arguments.trace, launches)
        _print_costliest(launches)
