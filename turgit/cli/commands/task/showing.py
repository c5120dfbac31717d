"""`tur task show`."""

from __future__ import annotations

from collections.abc import Iterator

from turgit.cli import output
from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.cli.commands.task.listing import time_of
from turgit.tasks import describe, queries
from turgit.team import notes


def show(call: Call, task_id: str | None, at: str | None) -> Output:
    """Show a task. The plain output adds its parts, notes and commits."""
    task = call.run(queries.show, task_id=task_id, at=at)
    if task is None:
        return Output(None, "No active task. To take one: tur task next --claim")

    def plain() -> Iterator[str]:
        now = time_of(call, at)
        yield from display.in_full(task, now)
        for part in call.run(queries.list_tasks, parent=task["task_id"], at=at):
            yield output.labelled("Part", describe.line(part, now))
        for note in call.run(notes.of_task, task["task_id"], at=at)[0]:
            yield output.labelled(f"Note by {note['sender']} ({note['id']})", note["content"])
        yield from (f"Commit: {line}" for line in queries.code_commits(call.ws.repo, task, 50))

    return Output(task, plain)
