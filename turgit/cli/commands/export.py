"""`tur export`."""

from __future__ import annotations

from turgit import text
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.exchange import export


@define("export", "tur export > state.jsonl")
@params.at_revision
def command(call: Call, at: str | None) -> Output:
    """Print the present state as JSON Lines, a document a line.

    History is left out.
    """
    docs = call.run(export.export_state, at=at)
    return Output(docs, lambda: map(text.json_line, docs))
