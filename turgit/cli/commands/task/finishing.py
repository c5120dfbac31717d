"""`tur task complete`, `release`, `cancel` and `reopen`."""

from __future__ import annotations

from typing import Any

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.model.landing import UNLANDED
from turgit.tasks import describe, finish

release = display.summarized(finish.release)
cancel = display.summarized(finish.cancel)
reopen = display.summarized(finish.reopen)


def complete(call: Call, **options: Any) -> Output:
    """Complete a task, and say how to land it if it has commits to land."""
    task = call.run(finish.complete, **options)
    lines = describe.line(task, call.now).splitlines()
    landing = task.get("landing")
    if landing and landing["state"] == UNLANDED and not call.ws.identity.assignment:
        lines.append(f"To merge it into the trunk: tur task land {task['task_id']}")
    return Output(task, lines)
