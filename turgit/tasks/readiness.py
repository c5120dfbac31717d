"""Which tasks are ready to be claimed."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.model.task import (
    HANDOVER,
    IN_PROGRESS,
    OPEN,
    PENDING,
    TASK,
    Task,
    open_packet,
    recipient,
)
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    pass


def _unlanded_in_the_way(view: View, task: Task) -> list[Task]:
    if not view.setting("landing.wait"):
        return []
    from turgit.tasks.commits import landing_state

    return landing_state.earlier_work(view, task)


@query
def in_the_way(view: View, label: str | None = None) -> list[str]:
    """Why each of the first open tasks is not ready."""
    found, guards = [], leases.guards(view)
    tasks = heapq.merge(
        *(view.scan(TASK, label=label or None, status=each, limit=20) for each in OPEN), key=TASK.order
    )
    for task in islice(tasks, 10):
        if waits := transitions.unfinished(view, task):
            why = f"waits for {text.some(waits, 3)}"
        elif held := leases.hold(task, view.now):
            why = (
                f"is {'held by' if task['manifestation'] else 'kept for'} {held.agent_id}, "
                f"{times.span(held.until - view.now)} left"
            )
        elif why_not := epics.held_back(view, task):
            why = why_not
        elif clash := leases.collisions(view, task, view.me, guards):
            why = f"needs {clash[0][1]}, which is claimed by {clash[0][0].describe(view.now)}"
        elif earlier := [each["task_id"] for each in _unlanded_in_the_way(view, task)]:
            why = f"waits for {text.some(earlier, 3)} to land: tur task land {earlier[0]}"
        else:
            why = f"needs capabilities that you have not registered: {text.some(lookup.lacking(view, task))}"
        found.append(f"{task['task_id']} {why}")
    return found


def ready_tasks(view: View, label: str | None = None) -> Iterator[Task]:
    """The tasks that the caller could claim now, the best first.

    That is a handover meant for it; then by priority; then work that was begun; then the oldest.
    """

    def rank(task: Task) -> tuple[bool, int, bool]:
        return (
            not (open_packet(task) and view.is_me(recipient(task))),
            task["priority"],
            task["status"] == PENDING,
        )

    begun = [
        task for task in lookup.offered(view) if task["status"] == HANDOVER and not lookup.lacking(view, task)
    ]
    begun += [task for task in leases.expired(view) if task["status"] == IN_PROGRESS]
    pending = view.scan(TASK, label=label or None, status=PENDING)
    guards = leases.guards(view)
    for task in heapq.merge(sorted(begun, key=rank), pending, key=rank):
        if (
            _has_label(task, label)
            and not epics.held_back(view, task)
            and not leases.collisions(view, task, view.me, guards)
            and not _unlanded_in_the_way(view, task)
        ):
            yield task


@query
def next_task(view: View, label: str | None = None) -> Task | None:
    return next(ready_tasks(view, label), None)


@query
def look_ahead(view: View, count: int, label: str | None = None) -> None:
    """Read the files that decide which tasks are ready, so that no other writer has to wait for that."""
    if view.last(TASK, has_glob="yes"):
        list(islice(ready_tasks(view, label), count))


def _has_label(task: Task, label: str | None) -> bool:
    return not label or label.casefold() in map(str.casefold, task["labels"])
