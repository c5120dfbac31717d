"""`tur task list` and `next`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from turgit.cli import output
from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.model.task import Task
from turgit.store import revisions
from turgit.supervise import review_waits
from turgit.tasks import queries, readiness


def list_(call: Call, limit: int | None, **options: Any) -> Output:
    """List the tasks that match the filters."""

    def as_table(tasks: list[Task]) -> Iterator[str]:
        waits = call.run(review_waits.of_tasks, tasks=tasks, at=options["at"])
        return display.as_table(tasks, time_of(call, options["at"]), waits)

    return output.paged(
        call,
        limit,
        lambda n: call.run(queries.list_tasks, limit=n, **options),
        as_table,
        "No tasks.",
        "For more, use --limit N, a filter, or --json.",
    )


def next_(call: Call, **options: Any) -> Output:
    """Show or claim the best ready task."""
    task = call.run(queries.next_or_claim, **options)
    if task is None:
        return none_ready(call, options["label"])
    return Output(task, lambda: display.in_full(task, call.now))


def none_ready(call: Call, label: str | None) -> Output:
    """Return an empty result, whose plain output says why no task is ready."""

    def plain() -> list[str]:
        return ["No task is ready.", *(f"  {line}" for line in call.run(readiness.reasons_not_ready, label))]

    return Output(None, plain)


def time_of(call: Call, revision: str | None) -> float:
    """Return when a revision of the state was written, or now for None. Leases are described as of that time."""
    if revision is None:
        return call.now
    return revisions.time_of(call.ws.repo, revision)
