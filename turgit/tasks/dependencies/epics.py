"""What a task's parents and parts mean for it, and whatever else keeps a pending task out of the ready work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from turgit import text, times
from turgit.model.task import BLOCKED, CANCELLED, CLOSED, TASK, Task, is_deferred, open_questions
from turgit.store.view import View

_DEEPEST = 50


def _shared(view: View, task_id: str) -> Task | None:
    """Many tasks share a parent or a prerequisite, so each is read once."""
    key = f"task {task_id} {view.index.db.total_changes}"
    task: Task | None = view.once(key, partial(view.get, TASK, task_id))
    return task


def ancestors(view: View, task: Task) -> Iterator[Task]:
    """Its parent first."""
    for _ in range(_DEEPEST):
        if not task["parent"] or not (parent := _shared(view, task["parent"])):
            return
        yield (task := parent)


def _waits_for(view: View, task: Task, other: Task) -> bool:
    """Whether the other is an open prerequisite of the task, or a prerequisite or a part of one, at any depth.

    A parent may depend on its part, or a part on its parent. The dependency then decides, or neither could begin.
    """

    def prerequisites() -> set[str]:
        found: set[str] = set()
        names = list(task["depends_on"])
        while names:
            name = names.pop().lower()
            if name not in found and (each := _shared(view, name)) and each["status"] not in CLOSED:
                found.add(name)
                names += each["depends_on"] + open_parts(view, each, None)
        return found

    key = f"prerequisites {task['task_id']} {view.index.db.total_changes}"
    return other["task_id"].lower() in view.once(key, prerequisites)


def needs(view: View, task: Task, other: Task) -> bool:
    """Whether the other's work must come first: it is a prerequisite or a part, of the task or through a parent."""
    wanted = {name.lower() for each in (task, *ancestors(view, task)) for name in each["depends_on"]}
    line = (other, *ancestors(view, other))
    if not any(name.lower() == task["task_id"].lower() for each in line for name in each["depends_on"]):
        wanted.add(task["task_id"].lower())
    is_wanted = any(each["task_id"].lower() in wanted for each in line)
    return is_wanted and other["task_id"] != task["task_id"]


def open_parts(view: View, task: Task, limit: int | None = 20) -> list[str]:
    return [each["task_id"] for each in view.scan(TASK, open_part_of=task["task_id"], limit=limit)]


def progress(view: View, task_id: str) -> tuple[int, int]:
    """How many of its parts are completed, and how many it has. Cancelled ones don't count."""
    total = view.count(TASK, parent=task_id)
    if not total:
        return 0, 0
    total -= view.count(TASK, parent=task_id, status=CANCELLED)
    return total - view.count(TASK, open_part_of=task_id), total


def deferral(task: Task) -> str:
    facts = task.get("deferred") or {}
    until, reason = facts.get("until"), facts.get("reason")
    return (
        "deferred"
        + (f" until {times.short(until)}" if until else "")
        + (f": {text.one_line(reason)}" if reason else "")
    )


def held_back(view: View, task: Task) -> str | None:
    """Why it is not to be handed out, though it may be claimed by name."""
    if open_questions(task):
        return f"waits for an answer: tur task answer {task['task_id']} TEXT"
    if is_deferred(task, view.now):
        return f"is {deferral(task)}"
    for parent in ancestors(view, task):
        if parent["status"] == BLOCKED and not _waits_for(view, parent, task):
            return f"is a part of {parent['task_id']}, which is {BLOCKED}"
        if parent["status"] not in CLOSED and is_deferred(parent, view.now):
            return f"is a part of {parent['task_id']}, which is deferred"
    count = view.count(TASK, open_part_of=task["task_id"])
    if count and not all(
        _waits_for(view, part, task) for part in view.scan(TASK, open_part_of=task["task_id"])
    ):
        return f"has {text.plural(count, 'open part')}"
    return None
