"""The `tur guard` command."""

from __future__ import annotations

import click

from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.tasks.claims import guard


@define("guard", "tur guard src/auth/token.py\ntur guard --range origin/main..HEAD")
@click.argument("paths", metavar="[PATH]...", nargs=-1, shell_complete=params.complete_path)
@click.option("--range", metavar="A..B", help="Check these commits, as a server or CI does.")
def command(call: Call, paths: tuple[str, ...], range: str | None) -> Output:
    """Check that no other agent has claimed the given or staged files."""
    verdict = call.run(guard.check, paths=paths, range=range)
    return Output(verdict, "Passed, with warnings." if verdict["conflicts"] else "No conflicts.")
