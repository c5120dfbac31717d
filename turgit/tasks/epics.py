"""What a task's parents and parts mean for it, and whatever else keeps a pending task out of the ready work."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from turgit import text, times
from turgit.model.task import BLOCKED, CANCELLED, CLOSED, TASK, Task, is_deferred, open_questions
from turgit.store.view import View

_DEEPEST = 50


def ancestors(view: View, task: Task) -> Iterator[Task]:
    """Its parent first. Many tasks share them, so each is read once."""
    for _ in range(_DEEPEST):
        if not (name := task["parent"]):
            return
        parent: Task | None = view.once(
            f"task {name} {view.index.db.total_changes}", partial(view.get, TASK, name)
        )
        if parent is None:
            return
        yield (task := parent)


def needs(view: View, task: Task, other: Task) -> bool:
    """Whether the other's work must come first: it is a prerequisite or a part, of the task or through a parent."""
    wanted = {name.lower() for each in (task, *ancestors(view, task)) for name in each["depends_on"]}
    wanted.add(task["task_id"].lower())
    is_wanted = any(each["task_id"].lower() in wanted for each in (other, *ancestors(view, other)))
    return is_wanted and other["task_id"] != task["task_id"]


def open_parts(view: View, task: Task, limit: int = 20) -> list[str]:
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
        if parent["status"] == BLOCKED or (parent["status"] not in CLOSED and is_deferred(parent, view.now)):
            return (
                f"is a part of {parent['task_id']}, "
                f"which is {BLOCKED if parent['status'] == BLOCKED else 'deferred'}"
            )
    if count := view.count(TASK, open_part_of=task["task_id"]):
        return f"has {text.plural(count, 'open part')}"
    return None
