"""Adds an import's documents, and keeps the rules that span tasks true: no cycle, one holder a file, and `blocked`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, TypeGuard

from turgit import text
from turgit.errors import DependencyError
from turgit.exchange import drafts
from turgit.exchange.batch import Record
from turgit.model.kind import AnyKind
from turgit.model.task import BLOCKED, CLOSED, PENDING, TASK, Task
from turgit.privacy import secrets
from turgit.store import codec
from turgit.store.transaction import Transaction
from turgit.tasks import transitions
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import dependencies


class Adding:
    def __init__(self, tx: Transaction) -> None:
        self.tx = tx
        # With SQLite's 2 MB, a large import writes the same pages out and reads them back many times.
        tx.index.db.execute("PRAGMA cache_size = -65536")
        self.tasks: dict[str, Task] = {}
        """The new tasks that are still as they were added, by their id in lower case."""
        self._added: dict[str, bytes | None] = {}

    def add(self, kind: AnyKind, checked: Any, is_masked: bool = False) -> None:
        if not is_masked and secrets.may_hold_one(text.compact(checked)):
            checked = self.tx.as_stored(kind, checked, None)
        self.tx.adopt(kind, checked)
        path = kind.path(kind.id_of(checked))
        self._added[path] = self.tx.changes[path]
        codec.require_fit(kind, checked, self._added[path] or b"")
        if kind is TASK:
            self.tasks[TASK.id_of(checked).lower()] = checked

    def replace(self, kind: AnyKind, doc: Any) -> None:
        self.tx.put(kind, doc, keep_version=True)
        if kind is TASK:
            self.tasks.pop(TASK.id_of(doc).lower(), None)

    def as_it_is(self, task_id: str) -> Task:
        """A task of the import. One that is still as it was added costs no look at the index."""
        task = self.tasks.get(task_id.lower())
        if task is None or self.tx.changes.get(path := TASK.path(task["task_id"])) is not self._added.get(
            path
        ):
            task = self.tx.get(TASK, task_id)
        assert task is not None
        return task


# Keeps the rules that span tasks true through an import: no cycle, one holder a file, `blocked` up to date.


Links = dict[str, list[str]]


def with_links_respelled(tx: Transaction, records: list[Record]) -> list[Record]:
    """Give each link the letter case of the task that it names: the one here, else the first of the import."""
    names = (record.of(TASK).get("task_id") for record in reversed(records) if record.kind is TASK)
    arriving = {name.lower(): name for name in names if isinstance(name, str)}

    @cache
    def spelled(name: str) -> str:
        here = tx.index.get(TASK, name)
        return here["task_id"] if here else arriving.get(name.lower(), name)

    def respelled(record: Record) -> Record:
        task = record.of(TASK)
        parent, needs = task.get("parent"), task.get("depends_on")
        if isinstance(parent, str) and spelled(parent) != parent:
            task = {**task, "parent": spelled(parent)}
        if _are_names(needs) and any(spelled(name) != name for name in needs):
            task = {**task, "depends_on": list(dict.fromkeys(map(spelled, needs)))}
        return record if task is record.of(TASK) else replace(record, doc=dict(task))

    return [respelled(record) if record.kind is TASK else record for record in records]


def _are_names(value: object) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def blocked_in_advance(tx: Transaction, records: list[Record]) -> Iterator[Record]:
    """Block the new tasks that wait for new ones, which `restore` would otherwise have to write twice."""
    named = ((record.of(TASK).get("task_id"), record) for record in records if record.kind is TASK)
    new_and_open = {
        name.lower()
        for name, record in named
        if isinstance(name, str)
        and record.of(TASK).get("status") not in CLOSED
        and not tx.index.get(TASK, name)
    }
    for record in records:
        task, needs = record.of(TASK), record.of(TASK).get("depends_on")
        if (
            record.kind is TASK
            and task.get("status", PENDING) == PENDING
            and isinstance(task.get("task_id"), str)
            and _are_names(needs)
            and task["task_id"].lower() in new_and_open
            and any(name.lower() in new_and_open for name in needs)
        ):
            record = replace(record, doc={**task, "status": BLOCKED})
        yield record


def restore(adding: Adding, held_before: set[str], mends: bool) -> list[str]:
    """What there is to say about it. With `mends` a cycle is opened, and otherwise refused."""
    tx, added = adding.tx, adding.tasks
    changed = list(tx.changed_tasks)
    graphs: dict[dependencies.Field, Links] = {field: {} for field in dependencies.LINKS}
    for task in filter(None, (added.get(name.lower()) or tx.get(TASK, name) for name in changed)):
        for field, graph in graphs.items():
            graph[task["task_id"]] = dependencies.links(task, field)
    warnings = []
    for field, graph in graphs.items():
        starts = _may_loop(graph)
        while chain := dependencies.cycle(tx, starts, field):
            if not (mends and (warning := _open_cycle(tx, chain, field))):
                shown = " -> ".join(
                    each["task_id"] if (each := tx.get(TASK, key)) else key for key in chain[:20]
                )
                raise DependencyError(
                    f"{field} has a cycle: {shown}", "drop one of these links; nothing was imported"
                )
            warnings.append(warning)
    is_all_new = not warnings and len(added) == tx.count(TASK)
    dependencies.settle(tx, _unsettled(added) if is_all_new else changed)
    if any(each.task["task_id"] in tx.changed_tasks for each in leases.guards(tx)):
        warnings += _one_holder_a_file(tx, held_before)
    for task_id, missing in _dangling(tx, graphs["depends_on"]):
        warnings.append(f"{task_id} depends on {missing}, which is no task and blocks nothing")
    for task_id, missing in _dangling(tx, graphs["parent"]):
        warnings.append(f"{task_id} has the parent {missing}, which is no task")
    return warnings


def _unsettled(tasks: dict[str, Task]) -> list[str]:
    """Of all the tasks that there are, those whose status may be wrong."""
    still_open = {name: task for name, task in tasks.items() if task["status"] not in CLOSED}
    return [
        name
        for name, task in still_open.items()
        if task["manifestation"]
        or task["handover"]
        or task["status"]
        != (BLOCKED if any(each.lower() in still_open for each in task["depends_on"]) else PENDING)
    ]


def _may_loop(graph: Links) -> list[str]:
    """A new cycle lies among the changed tasks, or leaves them somewhere. Only there need the store be searched."""
    lowered = {name.lower(): [other.lower() for other in others] for name, others in graph.items() if others}
    changed = set(map(str.lower, graph))
    leaving = [name for name, others in lowered.items() if not changed.issuperset(others)]
    return [*leaving, *(name for name, _ in drafts.closing_links(lowered))]


def _open_cycle(tx: Transaction, chain: list[str], field: dependencies.Field) -> str | None:
    """A source's links may close a cycle with those that were made here. The source's gives way."""
    for key, other in pairwise(chain):
        if (task := tx.get(TASK, key)) and task["task_id"] in tx.changed_tasks:
            tx.put(TASK, dependencies.without_link(task, field, other))
            dropped = next(each for each in dependencies.links(task, field) if each.lower() == other)
            return f"{task['task_id']}: dropped its link to {dropped}, which closed a cycle"
    return None


def _one_holder_a_file(tx: Transaction, held_before: set[str]) -> list[str]:
    warnings = []
    while double := next(dependencies.double_claims(tx), None):
        older, newer, path = double
        was_here = newer.task["task_id"] in held_before and older.task["task_id"] not in held_before
        loser = older if was_here else newer
        transitions.evict(tx, loser.task, f"{path} is claimed already")
        warnings.append(f"{loser.task['task_id']} lost its lease: {path} is claimed already")
    return warnings


def _dangling(tx: Transaction, graph: Links) -> Iterator[tuple[str, str]]:
    for task_id, others in graph.items():
        if missing := [other for other in others if other not in graph and tx.get(TASK, other) is None]:
            yield task_id, text.some(missing)
