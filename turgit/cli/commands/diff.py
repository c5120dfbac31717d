from __future__ import annotations

from typing import Any

import click

from turgit.cli import output
from turgit.cli.command import Call, Output, define
from turgit.store import diff


@define("diff", "tur diff --since 2h --type task\ntur diff HEAD~1")
@output.span_flags
@click.option("--type", metavar="KIND", multiple=True, help="Only this kind of document. Repeatable.")
@click.option("--scope", hidden=True)
def command(call: Call, scope: str | None, **given: Any) -> Output:
    """Show what changed, field by field.

    BASE and TARGET are revisions of the state, or sessions. By default it starts where your previous session
    did, or else a day ago.
    """
    if scope:  # Tur's `diff` is about memories alone, and only they have a scope
        from turgit.memory import changes

        return output.of_diff(call.run(changes.memory_diff, scope=scope, **given))
    return output.of_diff(call.run(diff.diff, **given))
