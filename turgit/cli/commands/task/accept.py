from __future__ import annotations

import click

from turgit.cli import params, task_output
from turgit.cli.command import Call, Output, define
from turgit.tasks import acceptance


@define("accept", "tur task accept AUTH-12 --apply")
@params.task_id
@click.option(
    "--apply", is_flag=True, help="Restore its uncommitted changes, unless that would overwrite anything."
)
@params.if_version
def command(call: Call, task_id: str | None, apply: bool, if_version: int | None) -> Output:
    """Take a task that was handed over: by default the newest that is open to you."""
    return task_output.brief(call, call.ws.run(acceptance.accept, task_id, apply, if_version))
