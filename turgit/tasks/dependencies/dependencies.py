"""Keeps dependencies free of cycles and the status `blocked` up to date, and repairs both after a merge."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Literal

from turgit import text
from turgit.errors import DependencyError
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    OPEN,
    TASK,
    Task,
    claimed_at,
    holder_id,
    open_handover,
    recipient,
)
from turgit.store.operation import write
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.commits import landing_state
from turgit.team import coordinator, messages

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

Field = Literal["depends_on", "parent"]
LINKS: tuple[Field, ...] = ("depends_on", "parent")


def links(task: Task, field: Field) -> list[str]:
    """Return the ids that a task names in `depends_on` or `parent`."""
    if field == "depends_on":
        return list(task["depends_on"])
    return [task["parent"]] if task["parent"] else []


def without_link(task: Task, field: Field, other_id: str) -> Task:
    """Return the task without one dependency, or without its parent."""
    staying = [link for link in links(task, field) if link.lower() != other_id.lower()]
    return {**task, "depends_on": staying} if field == "depends_on" else {**task, "parent": None}


def _find_path(view: View, start: str, goal: str, field: Field = "depends_on") -> list[str] | None:
    """Return a chain of linked tasks from `start` to `goal`, both included, or None if there is none."""
    came_from: dict[str, str | None] = {start.lower(): None}
    pending = [start]
    while pending:
        name = pending.pop()
        if name.lower() == goal.lower():
            chain = [name]
            while previous := came_from[chain[-1].lower()]:
                chain.append(previous)
            return chain[::-1]
        task = view.get(TASK, name.lower())
        for other in links(task, field) if task else ():
            if other.lower() not in came_from:
                came_from[other.lower()] = name
                pending.append(other)
    return None


def checked_link(view: View, task_id: str, other_id: str, field: Field) -> str:
    """Return the stored id of a new dependency or parent. Raise if it doesn't exist or would form a cycle."""
    other = view.get(TASK, other_id)
    if other is None and other_id.lower() != task_id.lower():
        message = f"{task_id}: {field} names {text.one_line(other_id, 130)}, which is no task"
        raise DependencyError(message, lookup.suggestion(view, other_id), task_id=task_id, missing=other_id)
    # A task that nothing links to can't be on a cycle, so a new task needs no search.
    is_linked = (
        view.last(TASK, depends_on=task_id) if field == "depends_on" else view.last(TASK, parent=task_id)
    )
    may_loop = other is None or other["task_id"] == task_id or is_linked
    if may_loop and (chain := _find_path(view, other_id, task_id, field)):
        shown = " -> ".join([task_id, *chain] if len(chain) < 12 else [task_id, *chain[:5], "…", *chain[-5:]])
        raise DependencyError(
            f"that would make a cycle: {shown}", "drop one of these links", task_id=task_id, cycle=chain
        )
    assert other is not None
    return other["task_id"]


def refresh(tx: Transaction, task: Task, holder_acts: bool = False) -> Task:
    """Block or unblock a task whose dependencies changed. The caller stores it."""
    after = transitions.with_derived_status(tx, task)
    if task["status"] != BLOCKED or after["status"] == BLOCKED:
        return after
    hold = leases.hold(after, tx.now)
    may_keep_files = hold is not None and (holder_acts or not leases.collisions(tx, after, hold.agent_id))
    if lease := after["manifestation"]:
        # Commits that others made while the task was blocked are no breach of its claim.
        guarding = lease | {"guarding_since": tx.stamp, "head": tx.repo.head}
        after = {**after, "manifestation": guarding} if may_keep_files else transitions.without_lease(after)
    elif hold and not may_keep_files:
        after = transitions.without_recipient(after)
    return transitions.with_derived_status(tx, after)


def _update_all(tx: Transaction, tasks: Iterable[Task]) -> None:
    """Block or unblock each task as its dependencies require, store it, and notify its holder."""
    for task in sorted(tasks, key=claimed_at):  # if two tasks name one file, the older claim gets it
        after = refresh(tx, task)
        if after == task:
            continue
        hold = leases.hold(after, tx.now)
        if after["status"] == BLOCKED:
            transitions.save(tx, after, f"{task['task_id']} is blocked", follows=True)
            if hold:
                _announce_blocked(tx, hold)
        else:
            if hold:
                transitions.end_lapsed_leases_on(tx, after)
            transitions.save(tx, after, f"{task['task_id']} is unblocked", follows=True)
            _announce_unblocked(tx, task, after)


def _announce_blocked(tx: Transaction, hold: Hold) -> None:
    task_id = hold.task["task_id"]
    waits = text.list_first(transitions.open_dependencies(tx, hold.task))
    words = f"now waits for {waits} again, and guards no files until then"
    tx.warn(f"{task_id}, which {hold.agent_id} holds, {words}")
    if not tx.is_me(hold.agent_id):
        messages.notify(tx, hold.agent_id, f"Your task {task_id} {words}.", task_id, "warn")


def _announce_unblocked(tx: Transaction, before: Task, after: Task) -> None:
    """Notify the task's holder or recipient, or else the coordinator, that the task is unblocked."""
    task_id, holder = after["task_id"], holder_id(before)
    if holder and after["manifestation"]:
        messages.notify(tx, holder, f"{task_id} is unblocked, and your lease now guards its files.", task_id)
    elif holder:
        why = "your lease ran out" if leases.is_expired(before, tx.now) else "another agent has its files"
        messages.notify(
            tx, holder, f"{task_id} is unblocked, but {why}. Claim it again when you can.", task_id
        )
    elif open_handover(after) and (kept_for := recipient(after)):
        messages.notify(tx, kept_for, f"{task_id}, which was handed over to you, is unblocked.", task_id)
    else:
        coordinator.alert(tx, f"{task_id} is unblocked, and nobody holds it.", task_id, "inform")


def update_dependents(tx: Transaction, task: Task) -> None:
    """Block or unblock the tasks that depend on this one."""
    _update_all(tx, tx.find(TASK, depends_on=task["task_id"]))


# Every operation keeps the rules below, but a merge or an import may break them.


def cycle(view: View, task_ids: Iterable[str], field: Field) -> list[str] | None:
    """Return a cycle that is reachable from these tasks, as lower-case ids that end with the first one again."""
    graph: dict[str, list[str]] = {}
    pending = [task_id.lower() for task_id in task_ids]
    while pending:
        if (key := pending.pop()) not in graph:
            task = view.get(TASK, key)
            graph[key] = [other.lower() for other in links(task, field)] if task else []
            pending += graph[key]
    return _cycle_in(graph)


def _cycle_in(graph: dict[str, list[str]]) -> list[str] | None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None


def update_blocked(tx: Transaction, task_ids: Iterable[str]) -> None:
    """Bring `blocked` up to date for these tasks, and for those that depend on them."""
    own = {task_id.lower() for task_id in task_ids}
    # If most tasks changed, one scan of the open tasks is quicker than finding the dependents of each.
    if len(own) > 1000 and 4 * len(own) > tx.count(TASK):
        found = [task for status in OPEN for task in tx.scan(TASK, status=status)]
    else:
        near = (task for key in own for task in (tx.get(TASK, key), *tx.scan(TASK, depends_on=key)))
        found = list(
            {task["task_id"]: task for task in near if task and task["status"] not in CLOSED}.values()
        )
    _update_all(tx, sorted(found, key=lambda task: task["task_id"]))


def double_claims(view: View) -> Iterator[tuple[Hold, Hold, str]]:
    """Yield (older hold, newer hold, path) wherever two agents hold the same file."""
    guards = leases.guards(view)
    places = {each.task["task_id"]: n for n, each in enumerate(guards)}
    for n, newer in enumerate(guards):
        for older, path in leases.collisions(view, newer.task, newer.agent_id, guards, by_shape=True):
            if places[older.task["task_id"]] < n:
                yield older, newer, path


def rule_violations(view: View) -> Iterator[str]:
    """Yield a sentence for each wrong status, cycle and file with two holders."""
    # One pass, which keeps little of each task: there may be 100,000.
    graphs: dict[Field, dict[str, list[str]]] = {field: {} for field in LINKS}
    still_open = {}
    for task in view.scan(TASK):
        key = task["task_id"].lower()
        for field in LINKS:
            linked = links(task, field)
            if linked:
                graphs[field][key] = [other.lower() for other in linked]
        if task["status"] not in CLOSED:
            still_open[key] = task["task_id"], task["status"], transitions.unblocked_status(task)
    for key, (task_id, status, unblocked) in still_open.items():
        waits = any(other in still_open for other in graphs["depends_on"].get(key, ()))
        expected = BLOCKED if waits else unblocked
        if status != expected:
            yield f"{task_id} is {status}, and should be {expected}"
    for field, graph in graphs.items():
        if chain := _cycle_in(graph):
            yield f"{field} has a cycle: {' -> '.join(chain)}"
    for older, newer, path in double_claims(view):
        yield f"{path} is claimed by both {older.describe(view.now)} and {newer.describe(view.now)}"


@write("doctor.fix", work=False)
def repair(tx: Transaction) -> list[str]:
    """Repair cycles, wrong statuses and files with two holders. Return a description of each change."""
    task_ids = [task["task_id"] for task in tx.scan(TASK)]
    for field in LINKS:
        while chain := cycle(tx, task_ids, field):
            task = without_link(lookup.get(tx, chain[0]), field, chain[1])
            transitions.save(
                tx, task, f"dropped {field} {chain[1]} of {task['task_id']}: a cycle", follows=True
            )
    update_blocked(tx, task_ids)
    while double := next(double_claims(tx), None):
        older, newer, path = double
        transitions.evict(tx, newer.task, f"{path} is claimed by {older.agent_id}")
    return list(tx.summaries)


def warn_of_missing_work(view: View, task: Task) -> None:
    """Show the caller the warnings about the task's prerequisites."""
    for warning in landing_state.prerequisite_warnings(view, task):
        view.warn(warning)
