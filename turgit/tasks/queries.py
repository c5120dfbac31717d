"""Reading tasks: `task show`, `task list` and `task next`."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated

from turgit import text
from turgit.errors import UsageError, ValidationError
from turgit.git import Repo
from turgit.model.task import (
    CLOSED,
    COMPLETED,
    OPEN,
    TASK,
    Task,
    author_of,
    baseline_of,
    completion_of,
    open_handover,
    recipient,
)
from turgit.store.operation import WorkspaceProtocol, procedure, query
from turgit.store.view import View
from turgit.tasks import evidence, lookup, readiness
from turgit.tasks.claims import claims, leases
from turgit.tasks.commits import checking, landing_state
from turgit.tasks.dependencies import epics
from turgit.tasks.handover import takeover


@query
def show(view: View, *, task_id: str | None = None, at: str | None = None) -> Task | None:
    """A task in full; by default your active one, else a handover open to you."""
    task = (
        lookup.get(view, task_id)
        if task_id is not None
        else lookup.active(view) or lookup.best_handover(view)
    )
    return task and as_shown(view, task)


def as_shown(view: View, task: Task) -> Task:
    """Return the task with its computed fields: its parts, landing, stale evidence and earlier work."""
    done, total = epics.progress(view, task["task_id"])
    if total:
        task = task | {"parts": {"done": done, "total": total}}
    if task["status"] in CLOSED:
        return _with_landings(view, [task])[0]
    if baseline_of(task).get("last_run"):
        task = evidence.with_staleness(view, task)
    had_holder = task["manifestation"] or task["last_holder"] or open_handover(task)
    if had_holder and not leases.hold(task, view.now) and not view.is_past:
        task = takeover.with_earlier_work(view, task)
    return task


def _with_landings(view: View, tasks: list[Task]) -> list[Task]:
    """Return the tasks with each completed one's landing as git shows it."""
    if not any(
        task["status"] == COMPLETED and (task["landing"] or completion_of(task).get("uncommitted"))
        for task in tasks
    ):
        return tasks
    return [checking.with_true_stage(view.local, task) for task in landing_state.current(view, tasks)]


@procedure
def next_or_claim(
    ws: WorkspaceProtocol,
    *,
    claim: bool = False,
    label: str | None = None,
    ttl_minutes: float | None = None,
    wait: Annotated[float, "Seconds"] = 0,
) -> Task | None:
    """The best ready task, claimed in the same step if you ask."""
    if wait and not claim:
        raise UsageError("only a claim can wait", "add --claim")
    if not claim:
        return ws.run(readiness.next_task, label)
    return claims.claim_next_or_wait(ws, label, ttl_minutes, wait)


def _mentions(task: Task, words: list[str]) -> bool:
    """Return whether every word occurs somewhere in the task's texts."""
    parts = [task["task_id"], task["title"], task["objective"], *task["labels"], *task["target_files"]]
    parts += [*task["context_breadcrumbs"], *(item["title"] for item in task["work_items"])]
    whole = "\n".join(parts).casefold()
    return all(word in whole for word in words)


@query
def list_tasks(
    view: View,
    *,
    status: Sequence[str] | str = (),
    ready: Annotated[bool, "Only those you could claim now, best first"] = False,
    mine: bool = False,
    unlanded: bool = False,
    label: str | None = None,
    parent: str | None = None,
    search: str | None = None,
    limit: int | None = None,
    at: str | None = None,
) -> list[Task]:
    """List tasks, open ones first."""
    wanted = {each.lower().replace("-", "_") for each in ([status] if isinstance(status, str) else status)}
    wanted = (wanted - {"open"}) | set(OPEN if "open" in wanted else ())
    if unknown := wanted - {*OPEN, *CLOSED}:
        raise ValidationError(
            f"there is no status {min(unknown)!r}", f"the statuses: {', '.join(OPEN + CLOSED)}"
        )
    tasks: Iterator[Task]
    if ready:
        tasks = readiness.ready_tasks(view, label)
    elif unlanded:
        tasks = (task for task in landing_state.unlanded(view) if not mine or view.is_me(author_of(task)))
    elif mine:
        tasks = iter(_own_tasks(view))
    elif parent:
        tasks = view.scan(TASK, parent=parent)
    elif label:
        tasks = view.scan(TASK, label=label)
    elif wanted:
        tasks = heapq.merge(*(view.scan(TASK, status=each) for each in sorted(wanted)), key=TASK.order)
    else:
        tasks = view.scan(TASK)
    own = {task["task_id"] for task in _own_tasks(view)} if mine and not unlanded else None
    parent = parent and lookup.get(view, parent)["task_id"].lower()
    words = (search or "").casefold().split()
    found = (
        task
        for task in tasks
        if (not wanted or task["status"] in wanted) and readiness.has_label(task, label)
        if not parent or (task["parent"] or "").lower() == parent
        if (own is None or task["task_id"] in own) and (not words or _mentions(task, words))
    )
    result = _with_landings(view, list(islice(found, limit)))
    if damaged := view.damage(TASK):
        view.warn(f"{text.plural(len(damaged), 'task')} can't be read; to mend that: tur doctor --fix")
    return result


def _own_tasks(view: View) -> list[Task]:
    """Return the tasks that the caller holds, may claim again, or has been handed."""
    resumable = [task for task in lookup.lapsed(view) if not leases.hold(task, view.now)]
    kept = [task for task in view.scan(TASK, offered="yes") if view.is_me(recipient(task))]
    return list({task["task_id"]: task for task in leases.held_tasks(view) + resumable + kept}.values())


def code_commits(repo: Repo, task: Task, limit: int = 10) -> list[str]:
    """Return the latest commits on any branch that have this task's trailer, as one line each."""
    # The date bounds the walk, with a day to spare for clocks that differ.
    created = task.get("created_at")
    since = [f"--since={created[:10]} 00:00 +1400"] if created else []
    pattern = f"--grep=^Tur-Task: {task['task_id'].replace('.', '[.]')}$"
    # State that is kept on a branch of the remote carries the same trailer, and is told by its Tur-Op.
    flags = ("--no-show-signature", "-i", "-z", "--format=%(trailers:key=Tur-Op)%h %s", "-500")
    found = repo.run("log", "--branches", "--remotes", *flags, *since, pattern, "--")
    return [line for line in found.fields() if not line.startswith("Tur-Op:")][:limit]
