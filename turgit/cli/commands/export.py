"""`tur export`."""

from __future__ import annotations

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.exchange import export


@define("export", "tur export > state.jsonl")
@params.at_revision
def command(call: Call, at: str | None) -> Output:
    """Print the current state as JSON Lines, one document per line.

    The history is not included.
    """
    docs = call.run(export.export_state, at=at)
    return Output(docs, lambda: map(text.json_line, docs))
