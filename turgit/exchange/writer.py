"""Writes imported documents to a transaction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from turgit import text
from turgit.model.kind import AnyKind, D, Kind
from turgit.model.task import TASK, Task
from turgit.privacy import secrets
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
        self._added: dict[str, bytes | None] = {}

    def add(self, kind: Kind[D, ...], checked: D, is_masked: bool = False) -> None:
        """Add a new, validated document. Its secrets are masked, unless `is_masked` says that the reader did so."""
        if not is_masked and secrets.may_contain_secret(text.compact(checked)):
            checked = self.tx.as_stored(kind, checked, None)
        self.tx.adopt(kind, checked)
        path = kind.path(kind.id_of(checked))
        self._added[path] = self.tx.changes[path]
        codec.require_within_limit(kind, checked, self._added[path] or b"")
        if kind is TASK:
            self.tasks[TASK.id_of(checked).lower()] = cast(Task, checked)

    def replace(self, kind: AnyKind, doc: Mapping[str, object]) -> None:
        """Overwrite a stored document, keeping the version that `doc` has."""
        self.tx.put(kind, doc, keep_version=True)
        if kind is TASK:
            self.tasks.pop(TASK.id_of(doc).lower(), None)

    def current_task(self, task_id: str) -> Task:
        """Return an imported task as it is now, from the cache if it has not changed since it was added."""
        task = self.tasks.get(task_id.lower())
        if task is not None:
            path = TASK.path(task["task_id"])
            if self.tx.changes.get(path) is self._added.get(path):
                return task
        task = self.tx.get(TASK, task_id)
        assert task is not None
        return task
