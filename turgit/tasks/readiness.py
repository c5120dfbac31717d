"""Which tasks are ready to be claimed and in what order, and why the others are not."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice

from turgit import text, times
from turgit.model.task import HANDOVER, IN_PROGRESS, OPEN, PENDING, TASK, Task, open_handover, recipient
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics


def _unlanded_blockers(view: View, task: Task) -> list[Task]:
    """Return the completed tasks that must land before this one starts.

    Without `landing.wait`, those are only the prerequisites that need an approval because they changed nothing.
    """
    if not view.setting("landing.wait"):
        unchanged = view.once("unchanged", lambda: list(view.scan(TASK, unchanged="yes")))
        return [other for other in unchanged if epics.needs(view, task, other)]
    return landing_state.earlier_work(view, task)


def _taken_off_blockers(view: View, task: Task) -> list[str]:
    """Return the ids of the task's prerequisites whose work a revert or a reset has taken off the trunk."""
    if not (task["depends_on"] or task["parent"] or view.last(TASK, parent=task["task_id"])):
        return []
    return [other["task_id"] for other in landing_state.taken_off(view) if epics.needs(view, task, other)]


def _why_not_ready(view: View, task: Task, guards: leases.Guards) -> str:
    waits = transitions.open_dependencies(view, task)
    if waits:
        return f"waits for {text.list_first(waits, 3)}"
    hold = leases.hold(task, view.now)
    if hold:
        how = "held by" if task["manifestation"] else "kept for"
        return f"is {how} {hold.agent_id}, {times.span(hold.until - view.now)} left"
    reason = epics.why_held_back(view, task)
    if reason:
        return reason
    collisions = leases.collisions(view, task, view.me, guards)
    if collisions:
        other, path = collisions[0]
        return f"needs {path}, which is claimed by {other.describe(view.now)}"
    missing = _taken_off_blockers(view, task)
    if missing:
        return f"waits for {text.list_first(missing, 3)}, which a revert or a reset has taken off the trunk"
    unlanded = [each["task_id"] for each in _unlanded_blockers(view, task)]
    if unlanded:
        return f"waits for {text.list_first(unlanded, 3)} to land: tur task land {unlanded[0]}"
    return (
        f"needs capabilities that you have not registered: "
        f"{text.list_first(lookup.missing_capabilities(view, task))}"
    )


@query
def reasons_not_ready(view: View, label: str | None = None) -> list[str]:
    """Return a sentence for each of the first ten open tasks that says why it is not ready."""
    guards = leases.guards(view)
    by_status = (view.scan(TASK, label=label or None, status=each, limit=20) for each in OPEN)
    tasks = islice(heapq.merge(*by_status, key=TASK.order), 10)
    return [f"{task['task_id']} {_why_not_ready(view, task, guards)}" for task in tasks]


def ready_tasks(view: View, label: str | None = None, preferred: Iterable[Task] = ()) -> Iterator[Task]:
    """Yield the tasks that the caller could claim now, best first.

    Handovers to the caller come first. The rest go by priority, then begun work before new work, then oldest first.
    The `preferred` pending tasks, which must be sorted by priority, come before others of their priority, and may
    be yielded twice.
    """

    def rank(task: Task) -> tuple[bool, int, bool]:
        return (
            not (open_handover(task) and view.is_me(recipient(task))),
            task["priority"],
            task["status"] == PENDING,
        )

    begun = [
        task
        for task in lookup.offered(view)
        if task["status"] == HANDOVER and not lookup.missing_capabilities(view, task)
    ]
    begun += [task for task in leases.expired(view) if task["status"] == IN_PROGRESS]
    pending = view.scan(TASK, label=label or None, status=PENDING)
    guards = leases.guards(view)
    for task in heapq.merge(sorted(begun, key=rank), preferred, pending, key=rank):
        if (
            has_label(task, label)
            and not epics.why_held_back(view, task)
            and not leases.collisions(view, task, view.me, guards)
            and not _unlanded_blockers(view, task)
            and not _taken_off_blockers(view, task)
        ):
            yield task


@query
def next_task(view: View, label: str | None = None) -> Task | None:
    """Return the best ready task, if there is one."""
    return next(ready_tasks(view, label), None)


@query
def prefetch_files(view: View, count: int, label: str | None = None) -> None:
    """Cache the file listing that the first `count` ready tasks need, before the write lock is taken."""
    if view.last(TASK, has_glob="yes"):
        list(islice(ready_tasks(view, label), count))


def has_label(task: Task, label: str | None) -> bool:
    """Return whether the task has the label, in any case. Without a label, every task matches."""
    return not label or label.casefold() in map(str.casefold, task["labels"])
