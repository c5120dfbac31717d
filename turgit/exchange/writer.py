"""Writes imported documents to a transaction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from turgit.model.kind import AnyKind, D, Kind
from turgit.model.task import TASK, Task
from turgit.store import codec
from turgit.store.transaction import Transaction


class Writer:
    """Adds and replaces documents, and caches the new tasks so that a large import seldom queries the index."""

    def __init__(self, tx: Transaction) -> None:
        self.tx = tx
        # With SQLite's default cache of 2 MB, a large import writes the same pages out and reads them back many times.
        tx.index.db.execute("PRAGMA cache_size = -65536")
        self.tasks: dict[str, Task] = {}
        """The new tasks that are still as they were added, by their id in lower case."""
        self._added: dict[str, tuple[str, bytes]] = {}
        self._task_ids = tx.index.keys(TASK)
        self._has_damage = bool(tx.damage(TASK))

    def has_task(self, task_id: str) -> bool:
        """Return whether a task with this id exists, in any letter case. Raise if its file is damaged."""
        if task_id.lower() in self._task_ids:
            return True
        return self._has_damage and self.tx.get(TASK, task_id) is not None

    def add(self, kind: Kind[D, ...], docs: list[D], encoded: list[codec.Encoded]) -> None:
        """Add new documents that are validated and masked, given the encoded form of each."""
        paths = self.tx.add_all(kind, list(zip(docs, encoded, strict=True)))
        for doc, data, path in zip(docs, encoded, paths, strict=True):
            if kind is TASK:
                key = TASK.id_of(doc).lower()
                self.tasks[key] = cast(Task, doc)
                self._added[key] = (path, data.indented)
                self._task_ids.add(key)

    def replace(self, kind: AnyKind, doc: Mapping[str, object]) -> None:
        """Overwrite a stored document, keeping the version that `doc` has."""
        self.tx.put(kind, doc, keep_version=True)
        if kind is TASK:
            self.tasks.pop(TASK.id_of(doc).lower(), None)

    def current_task(self, task_id: str) -> Task:
        """Return an imported task as it is now, from the cache if it has not changed since it was added."""
        task = self.tasks.get(task_id.lower())
        if task is not None:
            path, data = self._added[task_id.lower()]
            if self.tx.changes.get(path) is data:
                return task
        task = self.tx.get(TASK, task_id)
        assert task is not None
        return task
