"""Which task a command means."""

from __future__ import annotations

from turgit import text, times
from turgit.errors import TaskNotFoundError
from turgit.model.task import (
    BLOCKED,
    TASK,
    Task,
    claimed_at,
    is_deferred,
    open_packet,
    open_questions,
    recipient,
)
from turgit.store.view import View
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names
from turgit.team import agents


def get(view: View, task_id: str) -> Task:
    if task := view.get(TASK, task_id):
        return task
    raise TaskNotFoundError(
        f"there is no task {text.one_line(task_id, 130)}", suggestion(view, task_id), task_id=task_id
    )


def suggestion(view: View, task_id: str) -> str | None:
    near = view.similar_ids(TASK, task_id)
    return f"did you mean {' or '.join(near)}? To list them all: tur task list" if near else None


def _best(view: View, tasks: list[Task]) -> Task | None:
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
    """Of the caller's live leases, the one for this branch, else the one that it claimed last."""
    return _best(view, leases.own(view))


def lapsed(view: View) -> list[Task]:
    """Open tasks that were the caller's until its lease ran out or was taken."""
    from turgit.team import conflicts

    expired = [task for task in view.scan(TASK, holder=view.me) if leases.is_expired(task, view.now)]
    found = {task["task_id"]: task for task in (*expired, *view.scan(TASK, last_holder=view.me))}
    for task_id in conflicts.lost_claims(view):
        task = view.get(TASK, task_id)
        if task and (other := leases.hold(task, view.now)) and not view.is_me(other.agent_id):
            found[task["task_id"]] = task
    return list(found.values())


def active(view: View) -> Task | None:
    """The task that the caller holds, or may take up again. Never one that another agent holds."""
    return held(view) or _best(view, [task for task in lapsed(view) if not leases.hold(task, view.now)])


def lacking(view: View, task: Task) -> list[str]:
    """The capabilities that a waiting handover needs, and the caller has not registered."""
    needs = packet.get("needs", []) if (packet := open_packet(task)) else []
    able = {name.casefold() for name in agents.current(view)["capabilities"]} if needs else set()
    return [name for name in needs if name.casefold() not in able]


def offered(view: View) -> list[Task]:
    """Handovers that are open to the caller: those meant for it first, and then the newest."""
    found = [
        task
        for task in view.scan(TASK, offered="yes")
        if not (kept := leases.hold(task, view.now)) or view.is_me(kept.agent_id)
    ]
    found.sort(key=lambda task: task["handover"]["created_at"] if task["handover"] else "", reverse=True)
    return sorted(found, key=lambda task: not view.is_me(recipient(task)))


def relay(view: View) -> Task | None:
    """The handover that a command with no id means. One that the caller is not able to take comes last."""
    ready = (task for task in offered(view) if not (open_questions(task) or is_deferred(task, view.now)))
    return min(ready, key=lambda task: bool(lacking(view, task)), default=None)


def none_active(view: View) -> TaskNotFoundError:
    hint = "name a task, or take one: tur task next --claim"
    if others := view.caller.guessed_among:
        hint = f"if you are {' or '.join(others)}, say so with --agent-id or TUR_AGENT_ID; or name a task"
    return TaskNotFoundError(f"{view.me} holds no task", hint)


def to_write(view: View, task_id: str | None) -> Task:
    """The task named, else the active one, else one that the caller has lost, so that it learns of that."""
    task = get(view, task_id) if task_id is not None else active(view) or _best(view, lapsed(view))
    if task is None:
        raise none_active(view)
    return task
