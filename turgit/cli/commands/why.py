"""The `tur why` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import text
from turgit.cli import output
from turgit.cli.command import Call, Output, define
from turgit.supervise import why

if TYPE_CHECKING:
    from turgit.model.results import Origin


@define("why", "tur why src/auth/tokens.py:42\ntur why src/auth/")
@click.argument("path", metavar="PATH[:LINE]", type=click.Path(readable=False))
@output.limit_flag("-n")
def command(call: Call, path: str, limit: int | None) -> Output:
    """Show which tasks changed a file or a line. The newest comes first."""
    return output.paged(call, limit, lambda n: call.run(why.why, path=path, limit=n), _lines, "No task.")


def _lines(rows: list[Origin]) -> Iterator[str]:
    for row in rows:
        if row is not rows[0]:
            yield ""
        facts = ", ".join(filter(None, [row["state"], row["agent_id"], row["commit"][:10]]))
        yield f"{row['task_id']} {text.one_line(row['title'])} ({facts})"
        if row["objective"]:
            yield output.labelled("Objective", row["objective"])
        if row["summary"]:
            yield output.labelled("Summary", row["summary"])
        for note in row["notes"]:
            yield output.labelled(f"Note by {note['sender']}", note["content"])
        for check in row["checks"]:
            yield output.labelled(
                "Check", f"{check['command']} ({'passed' if check['passed'] else 'failed'})"
            )
        if not row["checks"]:
            yield "Check: none, so it is unchecked"
