"""Lets a long-running process reuse its connections to the index.

A new connection parses the schema and every query again. Closing the last one also syncs the index's log to disk,
which makes a write a fifth slower, in any process. So the MCP server and the runner keep their connections open.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple

from turgit import log
from turgit.store import index_file
from turgit.store.index import Index
from turgit.store.local import Local


class _Target(NamedTuple):
    """What a connection was opened with. A file that has been replaced has another inode."""

    path: str
    inode: int
    patience: float


_MAX_IDLE = 4
_lock = threading.Lock()
_idle: list[tuple[_Target, sqlite3.Connection]] = []
_is_enabled = False


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """Reuse connections while the block lasts, except on Windows, where an open file can't be deleted."""
    global _is_enabled
    _is_enabled = sys.platform != "win32"
    try:
        yield
    finally:
        with _lock:
            _is_enabled = False
            _close_oldest(keep=0)


def open_index(local: Local, patience: float) -> Index:
    """Open the index on disk, with an idle connection if there is one."""
    path = local.path(index_file.NAME)
    if not (_is_enabled and os.path.exists(path)):
        return index_file.on_disk(local, patience)
    target = _Target(path, os.stat(path).st_ino, patience)
    with index_file.reading_schema():
        return _PooledIndex(_take_idle(target) or index_file.connect(local, patience), target)


def _take_idle(wanted: _Target) -> sqlite3.Connection | None:
    """Remove and return a matching idle connection. Those to a replaced file, as after a purge, are closed."""
    with _lock:
        for target, db in reversed(_idle.copy()):
            if target == wanted:
                _idle.remove((target, db))
                return db
            if target.path == wanted.path and target.inode != wanted.inode:
                _idle.remove((target, db))
                db.close()
    return None


class _PooledIndex(Index):
    """An index whose connection becomes idle when it is released."""

    def __init__(self, db: sqlite3.Connection, target: _Target) -> None:
        super().__init__(db)
        self._target = target

    def release(self) -> None:
        with _lock, log.ignoring(sqlite3.Error):
            self.db.rollback()
            _idle.append((self._target, self.db))
            _close_oldest(keep=_MAX_IDLE if _is_enabled else 0)


def _close_oldest(keep: int) -> None:
    while len(_idle) > keep:
        _, db = _idle.pop(0)
        db.close()
