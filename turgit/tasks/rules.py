"""The rules that span tasks. Each operation keeps them, but a merge or an import may break them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

from turgit.kinds import TASK
from turgit.kinds.task import BLOCKED, CLOSED, OPEN
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import access, dependencies, leases, lookup, transitions
from turgit.tasks.leases import Hold

LINKS = ("depends_on", "parent")


def cycle(view: View, task_ids: Iterable[str], field: str) -> list[str] | None:
    """A cycle that these tasks lead to, as ids in lower case: each links to the next, and the last is the first."""
    graph: dict[str, list[str]] = {}
    pending = [task_id.lower() for task_id in task_ids]
    while pending:
        if (key := pending.pop()) not in graph:
            task = view.get(TASK, key)
            graph[key] = [other.lower() for other in dependencies.links(task, field)] if task else []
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
    dependencies.update(tx, sorted(found, key=lambda task: task["task_id"]))


def double_claims(view: View) -> Iterator[tuple[Hold, Hold, str]]:
    """(older, newer, path) for two agents' holds on one file."""
    guards = leases.guards(view)
    for n, newer in enumerate(guards):
        for older, path in leases.collisions(view, newer.task, newer.agent_id, guards[:n]):
            yield older, newer, path


def broken(view: View) -> Iterator[str]:
    """Each way in which the tasks break a rule."""
    # One pass, which keeps little of each task: there may be 100,000.
    graphs: dict[str, dict[str, list[str]]] = {field: {} for field in LINKS}
    still_open = {}
    for task in view.scan(TASK):
        key = task["task_id"].lower()
        for field in LINKS:
            if task[field]:
                graphs[field][key] = [other.lower() for other in dependencies.links(task, field)]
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
            task = dependencies.without_link(lookup.get(tx, chain[0]), field, chain[1])
            transitions.save(tx, task, f"dropped {field} {chain[1]} of {task['task_id']}: a cycle")
    settle(tx, task_ids)
    while double := next(double_claims(tx), None):
        older, newer, path = double
        access.evict(tx, newer.task, f"{path} is claimed by {older.agent_id}")
    return list(tx.summaries)
