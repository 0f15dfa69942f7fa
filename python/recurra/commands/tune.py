"""Time a model's candidate kernels on a GPU, and remember the winners on disk."""

import argparse
from typing import Any

import recurra
from recurra import _recurra
from recurra.commands import _options, _samples
from recurra.commands._text import print_table, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_session_arguments(parser, device_help="the best GPU")
    _samples.add_sample_arguments(parser)


def _best_gpu() -> str:
    gpus = (device.id for device in recurra.devices() if device.id != "cpu" and not device.is_software)
    return next(gpus, "cpu")


def execute(arguments: argparse.Namespace) -> None:
    device = _best_gpu() if arguments.device == "auto" else arguments.device
    on_cpu = _options.open_session(arguments, device="cpu")
    if device == "cpu":
        print("Only GPU kernels are tuned, and the device is the CPU. See `recurra devices` and --device.")
        return
    feeds = _samples.make_feeds(arguments, on_cpu, on_cpu.report)
    session = _options.open_session(arguments, device=device, tune=True)
    print(f"inputs: {_samples.describe_feeds(feeds)}")

    rows = []
    with _options.require("tqdm").tqdm(desc=f"tuning on {session.device}", unit="problem") as bar:

        def advance(progress: dict[str, Any]) -> None:
            bar.total = progress["total"]
            bar.set_postfix_str(printable(progress["problem"]), refresh=False)
            bar.update(progress["done"] - bar.n)
            times = (f"{progress[name]:.1f}" for name in ("untuned_us", "tuned_us"))
            rows.append((progress["problem"], *times, progress["timed"], progress["rejected"], progress["winner"]))

        _recurra.set_tuning_listener(advance)
        try:
            session.run(None, feeds)
        finally:
            _recurra.set_tuning_listener(None)
        bar.update((bar.total or 0) - bar.n)

    if rows:
        print_table([("problem", "untuned us", "tuned us", "timed", "rejected", "winner"), *rows])
    else:
        print("Nothing was timed: every problem has a winner already, or a single candidate.")
