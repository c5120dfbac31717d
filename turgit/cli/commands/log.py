"""The `tur log` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from turgit import times
from turgit.cli import output, params
from turgit.cli.command import Call, Output, define
from turgit.supervise import operation_log

if TYPE_CHECKING:
    from turgit.model.results import LogRow


@define("log", "tur log --task AUTH-12")
@click.option(
    "--task",
    "task_id",
    metavar="ID",
    shell_complete=params.complete_task_id,
    help="Only changes to this task.",
)
@click.option("--agent", metavar="ID", help="Only changes by this agent.")
@output.limit_flag("-n")
def command(call: Call, task_id: str | None, agent: str | None, limit: int | None) -> Output:
    """List the changes to turgit's state, newest first."""
    return output.paged(
        call,
        limit,
        lambda n: call.run(operation_log.operations, task_id=task_id, agent=agent, limit=n),
        _lines,
        "No operations.",
    )


def _lines(rows: list[LogRow]) -> Iterator[str]:
    return (f"{row['commit'][:8]} {times.short(row['timestamp'])} {row['summary']}" for row in rows)
