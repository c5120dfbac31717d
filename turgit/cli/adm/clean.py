"""The `tur-adm clean` command."""

from __future__ import annotations

import click

from turgit import text
from turgit.cli.command import Call, Output, define
from turgit.supervise import janitor


@define("clean", "tur-adm clean --dry-run")
@click.option("--dry-run", is_flag=True, help="Show what would be removed, and change nothing.")
def command(call: Call, dry_run: bool) -> Output:
    """Remove dead agents, abandoned sessions, expired monitors, and old messages, runs, snapshots and logs.

    Everything except the snapshots and logs stays in the state's history.
    """
    report = call.run(janitor.clean, dry_run)
    counts = [
        text.plural(len(ids), name.removesuffix("s").replace("_", " "))
        for name, ids in report.items()
        if name != "dry_run" and ids
    ]
    return Output(report, f"{'Would retire' if dry_run else 'Retired'} {', '.join(counts) or 'nothing'}.")
