"""Finds the task that a command refers to, with or without an id."""

from __future__ import annotations

from turgit import text, times
from turgit.errors import TaskNotFoundError
from turgit.model.task import (
    BLOCKED,
    COMPLETED,
    TASK,
    Task,
    claimed_at,
    is_deferred,
    open_handover,
    open_questions,
    recipient,
)
from turgit.store.view import View
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names
from turgit.team import agents, conflicts


def get(view: View, task_id: str) -> Task:
    """Return the task with this id, or raise TaskNotFoundError."""
    if task := view.get(TASK, task_id):
        return task
    raise TaskNotFoundError(
        f"there is no task {text.one_line(task_id, 130)}", suggestion(view, task_id), task_id=task_id
    )


def suggestion(view: View, task_id: str) -> str | None:
    """Return a hint with task ids that are similar to this one, if there are any."""
    near = view.similar_ids(TASK, task_id)
    return f"did you mean {' or '.join(near)}? To list them all: tur task list" if near else None


def _best_for_branch(view: View, tasks: list[Task]) -> Task | None:
    """Return the task that fits the current branch best. Ties go to an unblocked task, then the latest claim."""
    if len(tasks) < 2:
        return next(iter(tasks), None)
    branch = view.repo.branch

    def fit(task: Task) -> tuple[bool, bool, bool, float]:
        claimed = times.seconds(claimed_at(task))
        return (
            branch_names.belongs(task, branch),
            task.get("branch") == branch,
            task["status"] != BLOCKED,
            claimed,
        )

    return max(tasks, key=fit)


def held(view: View) -> Task | None:
    """Return the task that the caller holds. Of several, prefer this branch's, then the latest claim."""
    return _best_for_branch(view, leases.held_tasks(view))


def lapsed(view: View) -> list[Task]:
    """Return the open tasks that the caller held until its lease expired or was taken."""
    expired = [task for task in view.scan(TASK, holder=view.me) if leases.is_expired(task, view.now)]
    found = {task["task_id"]: task for task in (*expired, *view.scan(TASK, last_holder=view.me))}
    for task_id in conflicts.lost_claims(view):
        task = view.get(TASK, task_id)
        if task and (other := leases.hold(task, view.now)) and not view.is_me(other.agent_id):
            found[task["task_id"]] = task
    return list(found.values())


def active(view: View) -> Task | None:
    """Return the task that the caller holds, or else one that it may claim again."""
    return held(view) or _best_for_branch(
        view, [task for task in lapsed(view) if not leases.hold(task, view.now)]
    )


def missing_capabilities(view: View, task: Task) -> list[str]:
    """Return the capabilities that the task's handover needs, and that the caller has not registered."""
    packet = open_handover(task)
    needs = packet.get("needs", []) if packet else []
    able = {name.casefold() for name in agents.current(view)["capabilities"]} if needs else set()
    return [name for name in needs if name.casefold() not in able]


def offered(view: View) -> list[Task]:
    """Return the handovers that are open to the caller: those addressed to it first, then the newest."""
    found = [
        task
        for task in view.scan(TASK, offered="yes")
        if not (kept := leases.hold(task, view.now)) or view.is_me(kept.agent_id)
    ]
    found.sort(key=lambda task: task["handover"]["created_at"] if task["handover"] else "", reverse=True)
    return sorted(found, key=lambda task: not view.is_me(recipient(task)))


def best_handover(view: View) -> Task | None:
    """Return the handover that a command without an id refers to. One that needs a missing capability is last."""
    ready = (task for task in offered(view) if not (open_questions(task) or is_deferred(task, view.now)))
    return min(ready, key=lambda task: bool(missing_capabilities(view, task)), default=None)


def _no_task_error(view: View) -> TaskNotFoundError:
    assignment = view.caller.assignment
    own = view.get(TASK, assignment.task_id or "") if assignment and assignment.role == "worker" else None
    if own and own["status"] == COMPLETED:
        return TaskNotFoundError(f"{own['task_id']} is completed", "stop now: the runner does the rest")
    hint = "name a task, or take one: tur task next --claim"
    if others := view.caller.guessed_among:
        hint = f"if you are {' or '.join(others)}, say so with --agent-id or TUR_AGENT_ID; or name a task"
    return TaskNotFoundError(f"{view.me} holds no task", hint)


def named_or_active(view: View, task_id: str | None) -> Task:
    """Return the named task, or the caller's active one, or one that it has lost, so that it learns of the loss."""
    task = get(view, task_id) if task_id is not None else active(view) or _best_for_branch(view, lapsed(view))
    if task is None:
        raise _no_task_error(view)
    return task
