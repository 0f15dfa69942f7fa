"""Text for a terminal."""

from collections.abc import Iterable, Sequence


def printable(text: object) -> str:
    """Escapes control characters, so that a name from a model cannot act on the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(text))


def format_shape(shape: Iterable[int | str | None]) -> str:
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
