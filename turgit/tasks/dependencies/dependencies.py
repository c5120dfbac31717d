"""Dependencies: no cycles, and `blocked` always up to date."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from turgit import text
from turgit.errors import DependencyError
from turgit.model.task import (
    BLOCKED,
    CANCELLED,
    CLOSED,
    COMPLETED,
    OPEN,
    TASK,
    UNLANDED,
    Task,
    claimed_at,
    completion_of,
    holder_id,
    open_packet,
    recipient,
)
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.tasks.claims.leases import Hold
from turgit.team import coordinator, messages

Field = Literal["depends_on", "parent"]
LINKS: tuple[Field, ...] = ("depends_on", "parent")


def links(task: Task, field: Field) -> list[str]:
    return list(task["depends_on"]) if field == "depends_on" else [task["parent"]] if task["parent"] else []


def without_link(task: Task, field: Field, other_id: str) -> Task:
    staying = [link for link in links(task, field) if link.lower() != other_id.lower()]
    return {**task, "depends_on": staying} if field == "depends_on" else {**task, "parent": None}


def route(view: View, start: str, goal: str, field: Field = "depends_on") -> list[str] | None:
    """A chain of links from one task to another, both included."""
    came_from: dict[str, str | None] = {start.lower(): None}
    spelling, pending = {start.lower(): start}, [start.lower()]
    while pending:
        key = pending.pop()
        if key == goal.lower():
            chain, step = [], key
            while True:
                chain.append(spelling[step])
                if (earlier := came_from[step]) is None:
                    return chain[::-1]
                step = earlier
        task = view.get(TASK, key)
        for other in links(task, field) if task else ():
            if other.lower() not in came_from:
                came_from[other.lower()], spelling[other.lower()] = key, other
                pending.append(other.lower())
    return None


def checked_link(view: View, task_id: str, other_id: str, field: Field) -> str:
    """The stored spelling of a new dependency or parent, which must exist and close no cycle."""
    other = view.get(TASK, other_id)
    if other is None and other_id.lower() != task_id.lower():
        message = f"{task_id}: {field} names {text.one_line(other_id, 130)}, which is no task"
        raise DependencyError(message, lookup.suggestion(view, other_id), task_id=task_id, missing=other_id)
    # A task that nothing points at is on no cycle, which spares a new one the search.
    is_linked = (
        view.last(TASK, depends_on=task_id) if field == "depends_on" else view.last(TASK, parent=task_id)
    )
    may_loop = other is None or other["task_id"] == task_id or is_linked
    if may_loop and (chain := route(view, other_id, task_id, field)):
        shown = " -> ".join([task_id, *chain] if len(chain) < 12 else [task_id, *chain[:5], "…", *chain[-5:]])
        raise DependencyError(
            f"that would make a cycle: {shown}", "drop one of these links", task_id=task_id, cycle=chain
        )
    assert other is not None
    return other["task_id"]


def refresh(tx: Transaction, task: Task, holder_acts: bool = False) -> Task:
    """Block or unblock a task whose dependencies changed. The caller stores it."""
    after = transitions.settled(tx, task)
    if task["status"] != BLOCKED or after["status"] == BLOCKED:
        return after
    kept = leases.hold(after, tx.now)
    free = kept is not None and (holder_acts or not leases.collisions(tx, after, kept.agent_id))
    if lease := after["manifestation"]:
        # What others committed while it guarded nothing must not be held against them.
        guarding = lease | {"guarding_since": tx.stamp, "head": tx.repo.head}
        after = {**after, "manifestation": guarding} if free else transitions.without_lease(after)
    elif kept and not free:
        after = transitions.without_recipient(after)
    return transitions.settled(tx, after)


def update(tx: Transaction, tasks: Iterable[Task]) -> None:
    # The older claim gets a file that two of them name.
    for task in sorted(tasks, key=claimed_at):
        after = refresh(tx, task)
        if after != task:
            if leases.hold(after, tx.now) and after["status"] != BLOCKED:
                transitions.end_lapsed_leases_on(tx, after)
            word = "blocked" if after["status"] == BLOCKED else "unblocked"
            transitions.save(tx, after, f"{task['task_id']} is {word}", follows=True)
            if word == "unblocked":
                _announce(tx, task, after)
            elif kept := leases.hold(after, tx.now):
                _tell_of_block(tx, kept)


def _tell_of_block(tx: Transaction, kept: Hold) -> None:
    task_id, waits = kept.task["task_id"], text.some(transitions.unfinished(tx, kept.task))
    words = f"now waits for {waits} again, and guards no files until then"
    tx.warn(f"{task_id}, which {kept.agent_id} holds, {words}")
    if not tx.is_me(kept.agent_id):
        messages.notify(tx, kept.agent_id, f"Your task {task_id} {words}.", task_id, "warn")


def _announce(tx: Transaction, before: Task, after: Task) -> None:
    task_id, holder = after["task_id"], holder_id(before)
    if holder and after["manifestation"]:
        messages.notify(tx, holder, f"{task_id} is unblocked, and your lease now guards its files.", task_id)
    elif holder:
        why = "your lease ran out" if leases.is_expired(before, tx.now) else "another agent has its files"
        messages.notify(
            tx, holder, f"{task_id} is unblocked, but {why}. Claim it again when you can.", task_id
        )
    elif open_packet(after) and (kept_for := recipient(after)):
        messages.notify(tx, kept_for, f"{task_id}, which was handed over to you, is unblocked.", task_id)
    else:
        coordinator.alert(tx, f"{task_id} is unblocked, and nobody holds it.", task_id, "inform")


def update_dependents(tx: Transaction, task: Task) -> None:
    update(tx, tx.find(TASK, depends_on=task["task_id"]))


def warnings(view: View, task: Task) -> list[str]:
    """What the holder should know about its prerequisites, and about other work on its files."""
    found = []
    if task["depends_on"] or view.last(TASK, landing=UNLANDED) or view.last(TASK, landing="awaited"):
        from turgit.tasks.commits import landing_state

        found = landing_state.lacking(view, task)
    for other in filter(None, (view.get(TASK, other_id) for other_id in task["depends_on"][:20])):
        completion = completion_of(other)
        # An earlier release, which kept no `landing`, recorded only where the work was completed.
        head, branch = (
            None if "uncommitted" in completion else completion.get("head"),
            completion.get("branch"),
        )
        if other["status"] == CANCELLED:
            found.append(f"{task['task_id']} depends on {other['task_id']}, which was cancelled")
        elif other["status"] == COMPLETED and head and not view.repo.is_ancestor(head, "HEAD"):
            where = f"{head[:10]} on {branch}" if branch else head[:10]
            found.append(f"the code of {other['task_id']} ({where}) is not in this checkout yet")
    return found


# The rules that span tasks. Each operation keeps them, but a merge or an import may break them.


def cycle(view: View, task_ids: Iterable[str], field: Field) -> list[str] | None:
    """A cycle that these tasks lead to, as ids in lower case: each links to the next, and the last is the first."""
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


def settle(tx: Transaction, task_ids: Iterable[str]) -> None:
    """Bring `blocked` up to date for these tasks, and for those that depend on them."""
    own = {task_id.lower() for task_id in task_ids}
    # Where most tasks changed, one pass over the open ones beats a look at the dependents of each.
    if len(own) > 1000 and 4 * len(own) > tx.count(TASK):
        found = [task for status in OPEN for task in tx.scan(TASK, status=status)]
    else:
        near = (task for key in own for task in (tx.get(TASK, key), *tx.scan(TASK, depends_on=key)))
        found = list(
            {task["task_id"]: task for task in near if task and task["status"] not in CLOSED}.values()
        )
    update(tx, sorted(found, key=lambda task: task["task_id"]))


def double_claims(view: View) -> Iterator[tuple[Hold, Hold, str]]:
    """(older, newer, path) for two agents' holds on one file."""
    guards = leases.guards(view)
    places = {each.task["task_id"]: n for n, each in enumerate(guards)}
    for n, newer in enumerate(guards):
        for older, path in leases.collisions(view, newer.task, newer.agent_id, guards, by_shape=True):
            if places[older.task["task_id"]] < n:
                yield older, newer, path


def broken(view: View) -> Iterator[str]:
    """Each way in which the tasks break a rule."""
    # One pass, which keeps little of each task: there may be 100,000.
    graphs: dict[Field, dict[str, list[str]]] = {field: {} for field in LINKS}
    still_open = {}
    for task in view.scan(TASK):
        key = task["task_id"].lower()
        for field in LINKS:
            if links(task, field):
                graphs[field][key] = [other.lower() for other in links(task, field)]
        if task["status"] not in CLOSED:
            still_open[key] = task["task_id"], task["status"], transitions.unblocked_status(task)
    for key, (task_id, status, unblocked) in still_open.items():
        waits = any(other in still_open for other in graphs["depends_on"].get(key, ()))
        if status != (due := BLOCKED if waits else unblocked):
            yield f"{task_id} is {status}, and should be {due}"
    for field, graph in graphs.items():
        if chain := _cycle_in(graph):
            yield f"{field} has a cycle: {' -> '.join(chain)}"
    for older, newer, path in double_claims(view):
        yield f"{path} is claimed by both {older.describe(view.now)} and {newer.describe(view.now)}"


@write("doctor.fix", work=False)
def mend(tx: Transaction) -> list[str]:
    """Make every rule hold again. What that took, in words."""
    task_ids = [task["task_id"] for task in tx.scan(TASK)]
    for field in LINKS:
        while chain := cycle(tx, task_ids, field):
            task = without_link(lookup.get(tx, chain[0]), field, chain[1])
            transitions.save(
                tx, task, f"dropped {field} {chain[1]} of {task['task_id']}: a cycle", follows=True
            )
    settle(tx, task_ids)
    while double := next(double_claims(tx), None):
        older, newer, path = double
        transitions.evict(tx, newer.task, f"{path} is claimed by {older.agent_id}")
    return list(tx.summaries)


def warn_of_missing_work(view: View, task: Task) -> None:
    for warning in warnings(view, task):
        view.warn(warning)
