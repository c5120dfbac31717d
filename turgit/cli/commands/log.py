from __future__ import annotations

from collections.abc import Iterator

import click

from turgit import times
from turgit.cli import params
from turgit.cli.command import Call, Output, define
from turgit.store import log

_PAGE = 50


@define("log", "tur log --task AUTH-12")
@click.option(
    "--task", "task_id", metavar="ID", shell_complete=params.complete_task_id, help="Only those on this task."
)
@click.option("--agent", metavar="ID", help="Only those by this agent.")
@click.option(
    "-n", "--limit", type=params.COUNT, metavar="N", help=f"At most N. Default: {_PAGE}, or all with --json."
)
def command(call: Call, task_id: str | None, agent: str | None, limit: int | None) -> Output:
    """List operations, newest first."""
    paged = limit is None and not call.as_json
    rows = call.ws.run(log.operations, task_id, agent, _PAGE + 1 if paged else limit)

    def plain() -> Iterator[str]:
        for row in rows[:_PAGE] if paged else rows:
            yield f"{row['commit'][:8]} {times.short(row['timestamp'])} {row['summary']}"
        if paged and len(rows) > _PAGE:
            yield f"Showing the latest {_PAGE}. For more, use -n N."

    return Output(rows, plain if rows else "No operations.")
