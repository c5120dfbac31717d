from __future__ import annotations

from collections.abc import Iterator

from turgit.cli import params, task_output
from turgit.cli.command import Call, Output, define
from turgit.swarm import notes
from turgit.tasks import queries


@define("show", "tur task show AUTH-12")
@params.task_id
@params.at_revision
def command(call: Call, task_id: str | None, revision: str | None) -> Output:
    """Show a task: by default your active one, else a handover that is open to you."""
    task = call.ws.run_at(revision, queries.show, task_id)
    if task is None:
        return Output(None, "No active task. To take one: tur task next --claim")

    def plain() -> Iterator[str]:
        yield from task_output.in_full(task, call.time_of(revision))
        for note in call.ws.run_at(revision, notes.of_task, task["task_id"])[0]:
            yield task_output.labelled(f"Note by {note['sender']}", note["content"])
        yield from (f"Commit: {line}" for line in queries.code_commits(call.ws.repo, task))

    return Output(task, plain)
