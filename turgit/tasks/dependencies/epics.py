"""Parents and their parts, and the reasons besides dependencies that keep a task from being ready."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from turgit import text, times
from turgit.model.task import (
    BLOCKED,
    CANCELLED,
    CLOSED,
    TASK,
    Task,
    baseline_of,
    files_named_by,
    is_deferred,
    open_questions,
)
from turgit.store.view import View

_MAX_DEPTH = 50


def _cached_task(view: View, task_id: str) -> Task | None:
    """Return a task, cached until the next write, because many tasks share a parent or a prerequisite."""
    key = f"task {task_id} {view.index.db.total_changes}"
    task: Task | None = view.once(key, partial(view.get, TASK, task_id))
    return task


def ancestors(view: View, task: Task) -> Iterator[Task]:
    """Yield the task's parent, then that task's parent, and so on."""
    for _ in range(_MAX_DEPTH):
        parent = _cached_task(view, task["parent"]) if task["parent"] else None
        if parent is None:
            return
        yield parent
        task = parent


def _waits_for(view: View, task: Task, other: Task) -> bool:
    """Return whether `other` is an open prerequisite of `task`, or a prerequisite or part of one, at any depth.

    A parent may depend on its part, or a part on its parent. The dependency then decides, or neither could begin.
    """

    def prerequisites() -> set[str]:
        found: set[str] = set()
        names = list(task["depends_on"])
        while names:
            name = names.pop().lower()
            if name not in found and (each := _cached_task(view, name)) and each["status"] not in CLOSED:
                found.add(name)
                names += each["depends_on"] + open_parts(view, each, None)
        return found

    key = f"prerequisites {task['task_id']} {view.index.db.total_changes}"
    return other["task_id"].lower() in view.once(key, prerequisites)


def needs(view: View, task: Task, other: Task) -> bool:
    """Return whether `other` must come before `task`: as a prerequisite or a part, directly or through a parent."""
    wanted = {name.lower() for each in (task, *ancestors(view, task)) for name in each["depends_on"]}
    lineage = (other, *ancestors(view, other))
    if not any(name.lower() == task["task_id"].lower() for each in lineage for name in each["depends_on"]):
        wanted.add(task["task_id"].lower())
    is_wanted = any(each["task_id"].lower() in wanted for each in lineage)
    return is_wanted and other["task_id"] != task["task_id"]


def has_own_work(task: Task) -> bool:
    """Return whether a task has files, items or a baseline. A parent with none only groups its parts."""
    return bool(files_named_by(task) or task["work_items"] or baseline_of(task).get("command"))


def open_parts(view: View, task: Task, limit: int | None = 20) -> list[str]:
    """Return the ids of the open tasks that have this task as their parent."""
    return [each["task_id"] for each in view.scan(TASK, open_part_of=task["task_id"], limit=limit)]


def progress(view: View, task_id: str) -> tuple[int, int]:
    """Return how many of a task's parts are completed, and how many it has. Cancelled parts don't count."""
    total = view.count(TASK, parent=task_id)
    if not total:
        return 0, 0
    total -= view.count(TASK, parent=task_id, status=CANCELLED)
    return total - view.count(TASK, open_part_of=task_id), total


def deferral(task: Task) -> str:
    """Describe until when and why a task is deferred."""
    deferred = task.get("deferred") or {}
    description = "deferred"
    if until := deferred.get("until"):
        description += f" until {times.short(until)}"
    if reason := deferred.get("reason"):
        description += f": {text.one_line(reason)}"
    return description


def why_held_back(view: View, task: Task) -> str | None:
    """Return why a task is not ready (a question, an approval, a deferral, its parent or its open parts), or None.

    Such a task can still be claimed by its id.
    """
    if open_questions(task):
        return f"waits for an answer: tur task answer {task['task_id']} TEXT"
    if task.get("proposed"):
        return f"is proposed, and waits for a person: tur task approve {task['task_id']}"
    if is_deferred(task, view.now):
        return f"is {deferral(task)}"
    for parent in ancestors(view, task):
        is_blocked = parent["status"] == BLOCKED and not _waits_for(view, parent, task)
        if is_blocked or parent["status"] == CANCELLED:
            return f"is a part of {parent['task_id']}, which is {parent['status']}"
        if parent.get("proposed") and parent["status"] not in CLOSED:
            return f"is a part of {parent['task_id']}, which is proposed"
        if parent["status"] not in CLOSED and is_deferred(parent, view.now):
            return f"is a part of {parent['task_id']}, which is deferred"
    count = view.count(TASK, open_part_of=task["task_id"])
    if count and not all(
        _waits_for(view, part, task) for part in view.scan(TASK, open_part_of=task["task_id"])
    ):
        return f"has {text.plural(count, 'open part')}"
    return None
