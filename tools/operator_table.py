"""Rewrites the table in docs/operators.md from the importers' own lists: `python tools/operator_table.py`."""

import itertools
from pathlib import Path

import recurra

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"
MARKER = "<!-- tools/operator_table.py writes all that follows. -->\n"
FORMATS = {"onnx": "ONNX", "tflite": "TFLite"}


def group_of(name: str) -> str:
    """A domain for an operator that has one, else its initial."""
    return name.rpartition(".")[0] or name[0]


def section(title: str, names: list[str]) -> str:
    lines = [f"## {title}: {len(names)} operators", "", "| | Operators |", "|---|---|"]
    for group, members in itertools.groupby(sorted(names, key=group_of), group_of):
        cells = ", ".join(f"`{name.rpartition('.')[2]}`" for name in members)
        lines.append(f"| {group} | {cells} |")
    return "\n".join(lines) + "\n"


def current_page() -> str:
    introduction = PAGE.read_text().partition(MARKER)[0]
    sections = [section(title, recurra.supported_operators(key)) for key, title in FORMATS.items()]
    return "\n".join([introduction + MARKER, *sections])


if __name__ == "__main__":
    PAGE.write_text(current_page())
