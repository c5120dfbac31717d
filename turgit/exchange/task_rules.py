"""Keeps the rules that span tasks true through an import: no cycles, one holder per file, and a correct `blocked`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import TypeGuard

from turgit import text
from turgit.errors import DependencyError
from turgit.exchange import cycles
from turgit.exchange.batch import Record
from turgit.exchange.cycles import Graph
from turgit.exchange.writer import Writer
from turgit.model.task import BLOCKED, CLOSED, PENDING, TASK, Task
from turgit.store.transaction import Transaction
from turgit.tasks import transitions
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import dependencies


def match_link_case(tx: Transaction, records: list[Record]) -> list[Record]:
    """Return the records with each link in the letter case of its task: the stored one, else the first imported."""
    names = (record.of(TASK).get("task_id") for record in reversed(records) if record.kind is TASK)
    arriving = {name.lower(): name for name in names if isinstance(name, str)}
    stored = tx.index.keys(TASK)

    @cache
    def stored_case(name: str) -> str:
        here = tx.index.get(TASK, name) if name.lower() in stored else None
        return here["task_id"] if here else arriving.get(name.lower(), name)

    def with_stored_case(record: Record) -> Record:
        task = record.of(TASK)
        parent = task.get("parent")
        depends_on = task.get("depends_on")
        if isinstance(parent, str) and stored_case(parent) != parent:
            task = {**task, "parent": stored_case(parent)}
        if _is_text_list(depends_on) and any(stored_case(name) != name for name in depends_on):
            task = {**task, "depends_on": list(dict.fromkeys(map(stored_case, depends_on)))}
        return record if task is record.of(TASK) else replace(record, doc=dict(task))

    return [with_stored_case(record) if record.kind is TASK else record for record in records]


def _is_text_list(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def block_new_dependants(tx: Transaction, records: list[Record]) -> Iterator[Record]:
    """Yield the records, marking new tasks that depend on new open tasks as blocked. This saves writing them twice."""
    named = ((record.of(TASK).get("task_id"), record) for record in records if record.kind is TASK)
    new_and_open = {
        name.lower()
        for name, record in named
        if isinstance(name, str) and record.of(TASK).get("status") not in CLOSED
    }
    new_and_open -= tx.index.keys(TASK)
    for record in records:
        task = record.of(TASK)
        depends_on = task.get("depends_on")
        if (
            record.kind is TASK
            and task.get("status", PENDING) == PENDING
            and isinstance(task.get("task_id"), str)
            and _is_text_list(depends_on)
            and task["task_id"].lower() in new_and_open
            and any(name.lower() in new_and_open for name in depends_on)
        ):
            record = replace(record, doc={**task, "status": BLOCKED})
        yield record


def restore(writer: Writer, held_before: set[str], break_cycles: bool) -> list[str]:
    """Check for cycles, recompute statuses and end overlapping leases after an import. Return the warnings.

    A cycle is refused, or with `break_cycles` loses a link. `held_before` has the tasks that were held before the
    import.
    """
    tx = writer.tx
    added = writer.tasks
    changed = list(tx.changed_tasks)
    graphs: dict[dependencies.Field, Graph] = {field: {} for field in dependencies.LINKS}
    for task in filter(None, (added.get(name.lower()) or tx.get(TASK, name) for name in changed)):
        for field, graph in graphs.items():
            graph[task["task_id"]] = dependencies.links(task, field)
    warnings = []
    for field, graph in graphs.items():
        starts = _cycle_search_starts(graph)
        while chain := dependencies.cycle(tx, starts, field):
            warning = _break_cycle(tx, chain, field) if break_cycles else None
            if not warning:
                shown = " -> ".join(_stored_id(tx, key) for key in chain[:20])
                raise DependencyError(
                    f"{field} has a cycle: {shown}", "drop one of these links; nothing was imported"
                )
            warnings.append(warning)
    is_all_new = not warnings and len(added) == tx.count(TASK)
    dependencies.update_blocked(tx, _with_doubtful_status(added) if is_all_new else changed)
    if any(each.task["task_id"] in tx.changed_tasks for each in leases.guards(tx)):
        warnings += _end_overlapping_leases(tx, held_before)
    for task_id, missing in _links_to_missing_tasks(tx, graphs["depends_on"]):
        warnings.append(f"{task_id} depends on {missing}, which is no task and blocks nothing")
    for task_id, missing in _links_to_missing_tasks(tx, graphs["parent"]):
        warnings.append(f"{task_id} has the parent {missing}, which is no task")
    return warnings


def _stored_id(tx: Transaction, task_id: str) -> str:
    """Return the id in the letter case that the stored task has."""
    task = tx.get(TASK, task_id)
    return task["task_id"] if task else task_id


def _with_doubtful_status(tasks: dict[str, Task]) -> list[str]:
    """Return the ids of the open tasks whose status must be recomputed. `tasks` must be all tasks of the state."""
    still_open = {name: task for name, task in tasks.items() if task["status"] not in CLOSED}
    found = []
    for name, task in still_open.items():
        is_blocked = any(each.lower() in still_open for each in task["depends_on"])
        expected = BLOCKED if is_blocked else PENDING
        if task["manifestation"] or task["handover"] or task["status"] != expected:
            found.append(name)
    return found


def _cycle_search_starts(graph: Graph) -> list[str]:
    """Return the changed tasks that may be on a cycle: those that close one or link to an unchanged task."""
    lowered = {name.lower(): [other.lower() for other in others] for name, others in graph.items() if others}
    changed = set(map(str.lower, graph))
    leaving = [name for name, others in lowered.items() if not changed.issuperset(others)]
    return [*leaving, *(name for name, _ in cycles.closing_links(lowered))]


def _break_cycle(tx: Transaction, chain: list[str], field: dependencies.Field) -> str | None:
    """Drop a link of an imported task from the cycle. Return a warning, or None if the cycle has no such link."""
    for key, other in pairwise(chain):
        task = tx.get(TASK, key)
        if task and task["task_id"] in tx.changed_tasks:
            tx.put(TASK, dependencies.without_link(task, field, other))
            dropped = next(each for each in dependencies.links(task, field) if each.lower() == other)
            return f"{task['task_id']}: dropped its link to {dropped}, which closed a cycle"
    return None


def _end_overlapping_leases(tx: Transaction, held_before: set[str]) -> list[str]:
    """End one lease wherever two cover the same file, and return warnings. A lease from before the import wins."""
    warnings = []
    while double := next(dependencies.double_claims(tx), None):
        older, newer, path = double
        was_here = newer.task["task_id"] in held_before and older.task["task_id"] not in held_before
        loser = older if was_here else newer
        transitions.evict(tx, loser.task, f"{path} is claimed already")
        warnings.append(f"{loser.task['task_id']} lost its lease: {path} is claimed already")
    return warnings


def _links_to_missing_tasks(tx: Transaction, graph: Graph) -> Iterator[tuple[str, str]]:
    """Yield each task that links to tasks that don't exist, with a short list of their ids."""
    for task_id, others in graph.items():
        missing = [other for other in others if other not in graph and tx.get(TASK, other) is None]
        if missing:
            yield task_id, text.list_first(missing)
