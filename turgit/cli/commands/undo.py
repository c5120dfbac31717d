"""The `tur undo` command."""

from __future__ import annotations

from collections.abc import Iterator

import click

from turgit.cli import diffs
from turgit.cli.command import Call, Output, define
from turgit.supervise import undo


@define("undo", "tur undo --dry-run\ntur undo 3f2a91c")
@click.argument("commit", required=False)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def command(call: Call, commit: str | None, dry_run: bool) -> Output:
    """Undo a change to turgit's state, by default your last one.

    The undo is a new commit, and later changes to other fields are kept. It never takes a task from another agent,
    and never changes your code.
    """
    done = call.run(undo.undo, commit=commit, dry_run=dry_run)

    def plain() -> Iterator[str]:
        yield f"{'Would undo' if dry_run else 'Undid'} {done['commit'][:10]} ({done['summary']})"
        yield from diffs.lines(done["changes"])

    return Output(done, plain)
