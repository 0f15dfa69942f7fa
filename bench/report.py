"""Results, printed as they come."""

import dataclasses
import json
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass
class Result:
    name: str
    device: str
    precision: Literal["fp32", "fp16"]
    problem: str = ""  # Equal problems have equal peers' times.
    microseconds: float | None = None
    error: float | None = None
    fault: str | None = None  # Why the result is missing or wrong.
    peers: dict[str, float] = field(default_factory=dict)  # Microseconds.
    notes: dict[str, float] = field(default_factory=dict)
    in_means: bool = True

    @property
    def ratio(self) -> float | None:
        """How many times as fast as the fastest peer."""
        return min(self.peers.values()) / self.microseconds if self.peers and self.microseconds else None


def load_results(path: Path) -> list[Result]:
    return [Result(**record) for record in json.loads(path.read_text())]


def _cell(value: float | None, width: int, style: str) -> str:
    return ("-" if value is None else format(value, style)).rjust(width)


class Report:
    def __init__(self, json_path: Path | None) -> None:
        self.results: list[Result] = []
        self.json_path = json_path
        print(f"{'name':28} {'device':9} {'type':4} {'error':>8} {'us':>12} {'ratio':>6}  peers, us", flush=True)

    def add(self, result: Result) -> None:
        """The file is complete after each result, so a run that is cut short loses nothing."""
        self.results.append(result)
        if self.json_path:
            self.json_path.write_text(json.dumps([dataclasses.asdict(each) for each in self.results], indent=1))
        figures = _cell(result.error, 8, ".1e"), _cell(result.microseconds, 12, ",.1f"), _cell(result.ratio, 6, ".2f")
        remarks = [f"{name} {value:,.1f}" for name, value in (result.peers | result.notes).items()]
        remarks += [f"FAILED: {result.fault}"] if result.fault else []
        print(f"{result.name:28} {result.device:9} {result.precision}", *figures, "", "; ".join(remarks), flush=True)

    def finish(self) -> int:
        """Prints the geometric means, and gives the exit status."""
        groups = defaultdict(list)
        for result in self.results:
            groups[result.device, result.precision].append(result)
        for (device, precision), results in groups.items():
            counted = [result for result in results if result.in_means]
            times = [result.microseconds for result in counted if result.microseconds]
            ratios = {result.name: result.ratio for result in counted if result.ratio}
            line = f"{device} {precision}: {sum(not result.fault for result in results)} of {len(results)} right"
            if times:
                line += f"; geometric mean {statistics.geometric_mean(times):,.1f} us"
            if ratios:
                lowest = min(ratios, key=ratios.__getitem__)
                line += f", {statistics.geometric_mean(ratios.values()):.2f}x the fastest peer over {len(ratios)}"
                line += f"; lowest {ratios[lowest]:.2f}x ({lowest})"
            print(line)
        return int(any(result.fault for result in self.results))
