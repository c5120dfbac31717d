"""Runs `tur export`."""

from __future__ import annotations

from turgit import text
from turgit.cli.command import Call, Output
from turgit.exchange import export


def run(call: Call, at: str | None) -> Output:
    """Print every document of the state as a line of JSON."""
    docs = call.run(export.export_state, at=at)
    return Output(docs, lambda: map(text.json_line, docs))
