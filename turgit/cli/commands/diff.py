"""The `tur diff` command."""

from __future__ import annotations

from typing import Any

import click

from turgit.cli import diffs
from turgit.cli.command import Call, Output, define
from turgit.memory import changes
from turgit.store import diff


@define("diff", "tur diff --since 2h --type task\ntur diff HEAD~1")
@diffs.range_flags
@click.option("--type", metavar="KIND", multiple=True, help="Only this kind of document. Repeatable.")
@click.option("--scope", hidden=True)
def command(call: Call, scope: str | None, **options: Any) -> Output:
    """Show what changed in turgit's state, field by field.

    BASE and TARGET are revisions of the state, or session ids. By default, the diff starts at the beginning of your
    previous session, or a day ago if you had none.
    """
    if scope:  # for scripts written for Tur, whose `diff` shows memories: only those have a scope
        return diffs.as_output(call.run(changes.memory_diff, scope=scope, **options))
    return diffs.as_output(call.run(diff.diff, **options))
