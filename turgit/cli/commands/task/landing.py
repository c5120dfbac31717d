"""`tur task land` and `revert`."""

from __future__ import annotations

from typing import Any, cast

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.landing.land import land as land_task
from turgit.landing.revert import revert as revert_task
from turgit.model.results import Landed
from turgit.model.task import Task
from turgit.tasks import describe


def revert(call: Call, **options: Any) -> Output:
    """Revert a landed task, and say that its work is off the trunk."""
    task = call.run(revert_task, **options)
    reopenings = task.get("reopenings")
    commit = reopenings[-1].get("reverted_by") if reopenings else None
    where = f"on the trunk in {commit[:10]}" if commit else "on the trunk"
    return Output(task, f"Reverted {where}, and reopened: {describe.line(task, call.now)}")


def land(call: Call, **options: Any) -> Output:
    """Land one task, or with --all every task that waits."""
    result = call.run(land_task, **options)
    if options["all"]:
        landed = ", ".join(cast(Landed, result)["landed"])
        return Output(result, f"Landed {landed or 'nothing: no task waits'}.")
    return display.summary(call, cast(Task, result))
