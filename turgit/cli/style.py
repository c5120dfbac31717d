"""Tables and colour. Colour shows only on a terminal."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from unicodedata import combining, east_asian_width

from turgit import text

_ANSI_CODES = {
    "bold": 1,
    "dim": 2,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
_STATUS_COLOURS = {
    "in_progress": "blue",
    "handover": "magenta",
    "blocked": "yellow",
    "completed": "green",
    "cancelled": "dim",
}


def _on_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


class Styled(str):
    """A line made of (text, colour) parts. The text is escaped first, so it can't add colours of its own."""

    parts: Sequence[tuple[str, str | None]]

    def __new__(cls, *parts: tuple[str, str | None]) -> Styled:
        line = super().__new__(cls, "".join(part for part, _ in parts))
        line.parts = parts
        return line

    def render(self) -> str:
        """Return the line to print, in colour if stdout is a terminal and NO_COLOR is not set."""
        if not _on_terminal() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
            return text.printable(self)
        safe = ((text.printable(part), colour) for part, colour in self.parts)
        return "".join(
            f"\x1b[{_ANSI_CODES[colour]}m{part}\x1b[0m" if colour else part for part, colour in safe
        )


def _width(cell: str) -> int:
    """Return how many terminal columns a text takes."""
    if cell.isascii():
        return len(cell)
    visible = [char for char in cell if not combining(char)]
    return len(visible) + sum(east_asian_width(char) in "WF" for char in visible)


def _terminal_width() -> int:
    """Return COLUMNS if it is set, or else the width of stdout. Importing `shutil` for this would slow every read."""
    columns = os.environ.get("COLUMNS", "")
    if columns.isdecimal() and int(columns):
        return int(columns)
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80
    except (OSError, ValueError):
        return 80


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield the lines of an aligned table. Empty columns are left out, and the last is cut to fit the terminal."""
    used_columns = [n for n in range(len(header)) if any(row[n] for row in rows)]
    lines = [[text.printable(row[n]) for n in used_columns] for row in (header, *rows)]
    widths = [max(_width(line[n]) for line in lines) for n in range(len(used_columns) - 1)]
    last_width = 10**6
    if _on_terminal():
        last_width = max(_terminal_width() - sum(widths) - 2 * len(widths), 20)
    for number, (*cells, last) in enumerate(lines):
        while _width(last) > last_width:
            last = last[: min(len(last) - 2, last_width - 1)] + "…"
        padded = [cell + " " * (width - _width(cell) + 2) for cell, width in zip(cells, widths, strict=True)]
        while not last and padded:
            last = padded.pop().rstrip()
        colours = ["bold" if number == 0 else _STATUS_COLOURS.get(cell.strip()) for cell in (*padded, last)]
        yield Styled(*zip((*padded, last), colours, strict=True))
