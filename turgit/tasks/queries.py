"""Reading tasks: one, a list, or the next that is ready."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from turgit import text, times
from turgit.errors import UsageError, ValidationError
from turgit.git import Repo
from turgit.model.task import (
    CLOSED,
    COMPLETED,
    HANDOVER,
    IN_PROGRESS,
    OPEN,
    PENDING,
    TASK,
    Task,
    author_of,
    baseline_of,
    completion_of,
    open_packet,
    recipient,
)
from turgit.store.operation import WorkspaceProtocol, procedure, query
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    pass


@query
def show(view: View, *, task_id: str | None = None, at: str | None = None) -> Task | None:
    """A task in full; by default your active one, else a handover open to you."""
    task = lookup.get(view, task_id) if task_id is not None else lookup.active(view) or lookup.relay(view)
    return task and as_shown(view, task)


def as_shown(view: View, task: Task) -> Task:
    """With what only git can tell: whether it has landed, whether its evidence is stale, and what was left behind."""
    if (parts := epics.progress(view, task["task_id"]))[1]:
        task = task | {"parts": {"done": parts[0], "total": parts[1]}}
    if task["status"] in CLOSED:
        return _with_landings(view, [task])[0]
    if baseline_of(task).get("last_run"):
        from turgit.tasks.commits import progress

        task = progress.with_staleness(view, task)
    if not leases.hold(task, view.now) and (
        task["manifestation"] or task["last_holder"] or open_packet(task)
    ):
        from turgit.tasks.handover import takeover

        task = task if view.is_past else takeover.with_earlier_work(view, task)
    return task


def _with_landings(view: View, tasks: list[Task]) -> list[Task]:
    if not any(
        task["status"] == COMPLETED and (task["landing"] or completion_of(task).get("uncommitted"))
        for task in tasks
    ):
        return tasks
    from turgit.tasks.commits import landing_state

    return landing_state.current(view, tasks)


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
        return ws.run(next_task, label)
    from turgit.git import working_tree
    from turgit.tasks.claims import claims, waiting

    @working_tree.one_look()
    def attempt() -> Task | None:
        ws.run(look_ahead, 1, label)
        return ws.run(claims.claim_next, ttl_minutes, label)

    return waiting.until_claimed(ws, wait, label and f"label {label}", [], attempt) if wait else attempt()


def _has_label(task: Task, label: str | None) -> bool:
    return not label or label.casefold() in map(str.casefold, task["labels"])


def _mentions(task: Task, words: list[str]) -> bool:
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
        tasks = ready_tasks(view, label)
    elif unlanded:
        from turgit.tasks.commits import landing_state

        tasks = (task for task in landing_state.unlanded(view) if not mine or view.is_me(author_of(task)))
    elif mine:
        tasks = iter(_mine(view))
    elif parent:
        tasks = view.scan(TASK, parent=parent)
    elif label:
        tasks = view.scan(TASK, label=label)
    elif wanted:
        tasks = heapq.merge(*(view.scan(TASK, status=each) for each in sorted(wanted)), key=TASK.order)
    else:
        tasks = view.scan(TASK)
    own = {task["task_id"] for task in _mine(view)} if mine and not unlanded else None
    parent = parent and lookup.get(view, parent)["task_id"].lower()
    words = (search or "").casefold().split()
    found = (
        task
        for task in tasks
        if (not wanted or task["status"] in wanted) and _has_label(task, label)
        if not parent or (task["parent"] or "").lower() == parent
        if (own is None or task["task_id"] in own) and (not words or _mentions(task, words))
    )
    result = _with_landings(view, list(islice(found, limit)))
    if damaged := view.damage(TASK):
        view.warn(f"{text.plural(len(damaged), 'task')} can't be read; to mend that: tur doctor --fix")
    return result


def _mine(view: View) -> list[Task]:
    """What the caller holds, may take up again, or is kept for it."""
    resumable = [task for task in lookup.lapsed(view) if not leases.hold(task, view.now)]
    kept = [task for task in view.scan(TASK, offered="yes") if view.is_me(recipient(task))]
    return list({task["task_id"]: task for task in leases.own(view) + resumable + kept}.values())


def code_commits(repo: Repo, task: Task, limit: int = 10) -> list[str]:
    """The latest commits on any branch that carry this task's trailer."""
    # The date bounds the walk, with a day to spare for clocks that differ.
    created = task.get("created_at")
    since = [f"--since={created[:10]} 00:00 +1400"] if created else []
    pattern = f"--grep=^Tur-Task: {task['task_id'].replace('.', '[.]')}$"
    # State that is kept on a branch of the remote carries the same trailer, and is told by its Tur-Op.
    flags = ("--no-show-signature", "-i", "-z", "--format=%(trailers:key=Tur-Op)%h %s", "-500")
    found = repo.run("log", "--branches", "--remotes", *flags, *since, pattern, "--")
    return [line for line in found.fields() if not line.startswith("Tur-Op:")][:limit]
