"""The flags and help of `tur export`. `handler` runs it."""

from __future__ import annotations

from turgit.cli import params
from turgit.cli.command import declare

command = declare(
    "export",
    f"{__name__}.handler.run",
    "Print the present state as JSON Lines, a document a line.\n\nHistory is left out.",
    example="tur export > state.jsonl",
    parameters=[params.at_revision],
)
