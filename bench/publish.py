"""Prints the table of docs/performance.md from the shape suite's --json file, and draws its chart."""

import argparse
import statistics
from pathlib import Path

from .floors import floor_microseconds
from .report import Result, load_results
from .shapes import load_shapes

PRECISIONS = {"fp32": "#1f6fb2", "fp16": "#e08a1e"}
LEFT, TOP, ROW_HEIGHT, UNIT_WIDTH = 150, 50, 22, 80

Results = dict[tuple[str, str, str], Result]  # By row, device and precision.


def ratio(result: Result) -> float:
    if result.fault or result.ratio is None:
        raise SystemExit(f"{result.name} on {result.device} has no checked time beside a peer")
    return result.ratio


def table(results: Results) -> str:
    heads = "".join(f" {precision} floor | {precision} time | {precision} ratio |" for precision in PRECISIONS)
    lines = [f"| Row |{heads}", "|---|" + "--:|" * 3 * len(PRECISIONS)]
    for shape in load_shapes():
        line = f"| {shape.name} |"
        for precision in PRECISIONS:
            result = results[shape.name, "vulkan", precision]
            line += f" {floor_microseconds(shape, precision):,.0f} | {result.microseconds:,.0f} | {ratio(result):.2f} |"
        lines.append(line)
    return "\n".join(lines)


def chart(results: Results) -> str:
    ratios = {
        precision: {shape.name: ratio(results[shape.name, "vulkan", precision]) for shape in load_shapes()}
        for precision in PRECISIONS
    }
    largest = int(max(max(each.values()) for each in ratios.values())) + 1
    width, bottom = LEFT + largest * UNIT_WIDTH + 20, TOP + len(ratios["fp32"]) * ROW_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 24}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="18" font-weight="bold">Speed on Vulkan, as a multiple of the best of cuDNN</text>',
    ]
    for multiple in range(largest + 1):
        x = LEFT + multiple * UNIT_WIDTH
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{"black" if multiple == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{multiple}x</text>')
    for row, name in enumerate(ratios["fp32"]):
        parts.append(f'<text x="{LEFT - 8}" y="{TOP + row * ROW_HEIGHT + 12}" text-anchor="end">{name}</text>')
    for place, (precision, colour) in enumerate(PRECISIONS.items()):
        mean = statistics.geometric_mean(ratios[precision].values())
        label = f"{precision}, geometric mean {mean:.2f}x"
        parts.append(f'<text x="{LEFT + 220 * place}" y="36" fill="{colour}" font-weight="bold">{label}</text>')
        for row, value in enumerate(ratios[precision].values()):
            y = TOP + row * ROW_HEIGHT + 8 * place
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{value * UNIT_WIDTH:.0f}" height="8" fill="{colour}"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="of Vulkan, in both precisions")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    results = {(each.name, each.device, each.precision): each for each in load_results(options.results)}
    print(table(results))
    options.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
