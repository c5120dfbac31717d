from __future__ import annotations

import click

from turgit.cli import params, task_output
from turgit.cli.command import Call, Output, define
from turgit.tasks import acceptance


@define("reject", 'tur task reject AUTH-12 -n "I have no access to the staging keys."')
@params.task_id
@click.option("-n", "--note", "--reason", "reason", type=params.TEXT, required=True, help="Why.")
@params.if_version
def command(call: Call, task_id: str | None, reason: str, if_version: int | None) -> Output:
    """Decline a task that was handed to you. It goes back to its author."""
    return task_output.brief(call, call.ws.run(acceptance.reject, task_id, reason, if_version))
