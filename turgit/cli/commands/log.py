from __future__ import annotations

from collections.abc import Iterator

import click

from turgit import times
from turgit.cli import paging, params
from turgit.cli.command import Call, Output, define
from turgit.kinds import Doc
from turgit.store import log


@define("log", "tur log --task AUTH-12")
@click.option(
    "--task", "task_id", metavar="ID", shell_complete=params.complete_task_id, help="Only those on this task."
)
@click.option("--agent", metavar="ID", help="Only those by this agent.")
@paging.limit_flag("-n")
def command(call: Call, task_id: str | None, agent: str | None, limit: int | None) -> Output:
    """List operations, newest first."""
    return paging.paged(
        call, limit, lambda n: call.ws.run(log.operations, task_id, agent, n), _lines, "No operations."
    )


def _lines(rows: list[Doc]) -> Iterator[str]:
    return (f"{row['commit'][:8]} {times.short(row['timestamp'])} {row['summary']}" for row in rows)
