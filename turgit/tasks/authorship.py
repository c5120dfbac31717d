"""Keeps what a task's writer asked for apart from what the agents that work on it have added.

The writer is whoever creates or edits a task without working on it: usually a person, or the import of a plan.
A landing trusts the writer's files and baseline, and not the holder's.
"""

from __future__ import annotations

from itertools import takewhile

from turgit.model.task import (
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    baseline_of,
    files_named_by,
    given_baseline,
    holder_id,
    with_baseline_accepted,
    writer_files,
)
from turgit.store.view import View
from turgit.tasks.dependencies import epics

MAX_SPLIT_DEPTH = 2


def is_writer(view: View, task: Task) -> bool:
    """Return whether the caller edits this task as its writer, and not as an agent that works on it."""
    if view.caller.assignment or view.me.startswith(RUNNER_AGENT_PREFIX):
        return False
    earlier = [work["agent_id"] for work in task.get("earlier_work", ())]
    if task["handover"]:
        earlier.append(task["handover"]["from"])
    return view.caller.in_charge or not any(map(view.is_me, [holder_id(task), task["last_holder"], *earlier]))


def with_edit_attributed(view: View, before: Task | None, task: Task) -> Task:
    """Return a task that is about to be stored, with a record of the changes that are not its writer's."""
    if before is None:
        return _with_creation_attributed(view, task)
    if task.get("given_baseline") == "" and holder_id(task) not in (
        None,
        holder_id(before),
        before["last_holder"],
    ):
        before = with_baseline_accepted(before)  # to a new holder, the earlier holder's baseline is given
        task = with_baseline_accepted(task)
    if view.caller.assignment:
        task = _with_new_items_marked(view, before, task)
    new_files = [path for path in files_named_by(task) if path not in files_named_by(before)]
    has_new_baseline = _command(task) != _command(before)
    if not (new_files or has_new_baseline):
        return task
    if is_writer(view, before) and is_writer(view, task):
        return with_writers_word(task, new_files, has_new_baseline)
    if has_new_baseline:
        task = _with_given_baseline(task, given_baseline(before) or "")
    return _with_added_files(task, [*task.get("added_files", ()), *new_files])


def with_writers_word(task: Task, files: list[str], sets_baseline: bool) -> Task:
    """Return the task with these files, and perhaps its present baseline, counted as its writer's."""
    task = _with_added_files(task, [path for path in task.get("added_files", ()) if path not in files])
    return with_baseline_accepted(task) if sets_baseline else task


def _with_creation_attributed(view: View, task: Task) -> Task:
    """Attribute a new task. A part gets no more than its parent had, and other work of a runner's agent is proposed."""
    parent = view.get(TASK, task["parent"]) if task["parent"] else None
    split = parent if parent and _works_on(view, parent) else None
    if split is None and is_writer(view, task):
        return task
    inherited = writer_files(split) if split else []
    task = _with_added_files(task, [path for path in files_named_by(task) if path not in inherited])
    if not is_writer(view, task) and holder_id(task):
        task = _with_given_baseline(task, "")
    if view.caller.assignment is None:
        return task
    if split and _split_depth(view, task) <= MAX_SPLIT_DEPTH:
        return task | {"labels": list(dict.fromkeys([*split["labels"], *task["labels"]]))}
    view.warn(f"{task['task_id']} is proposed: no agent works on it until a person approves it")
    return task | {"proposed": True}


def _works_on(view: View, task: Task) -> bool:
    """Return whether the caller holds the task or, as a runner's agent, was given it or created it."""
    assignment = view.caller.assignment
    if assignment:
        return task["task_id"] == assignment.task_id or view.is_me(task.get("created_by"))
    return view.is_me(holder_id(task))


def _with_new_items_marked(view: View, before: Task, task: Task) -> Task:
    """Mark the items that a runner's agent adds, since it may remove only those."""
    known = {item["id"] for item in before["work_items"]}
    items = [item if item.get("id") in known else item | {"added_by": view.me} for item in task["work_items"]]
    return task | {"work_items": items}


def _split_depth(view: View, task: Task) -> int:
    """Return 1 for a part of a task that a person wrote, 2 for a part of such a part, and so on."""

    def is_by_agent(each: Task) -> bool:
        return bool(each["parent"]) and each.get("created_by", "").startswith(RUNNER_AGENT_PREFIX)

    return 1 + len(list(takewhile(is_by_agent, epics.ancestors(view, task))))


def _command(task: Task) -> str:
    return baseline_of(task).get("command", "")


def _with_given_baseline(task: Task, command: str) -> Task:
    if command == _command(task):
        return with_baseline_accepted(task)
    return task | {"given_baseline": command}


def _with_added_files(task: Task, paths: list[str]) -> Task:
    task = task.copy()
    task.pop("added_files", None)
    return task | {"added_files": list(dict.fromkeys(paths))} if paths else task
