"""`tur task handover`, `accept` and `reject`."""

from __future__ import annotations

from typing import Any

from turgit import text
from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.tasks import describe
from turgit.tasks.handover import handover, receive

accept = display.summarized(receive.accept)
reject = display.summarized(receive.reject)


def hand_over(call: Call, **options: Any) -> Output:
    """Hand a task over, and list the uncommitted files that go with it."""
    task = call.run(handover.hand_over, **options)
    lines = [describe.line(task, call.now)]
    if options["with_changes"] and task["handover"]:
        changes = task["handover"].get("changes")
        if changes:
            lines.append(f"Carried: {text.list_first(changes['taken'], 20)}")
    return Output(task, lines)
