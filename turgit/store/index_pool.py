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

from turgit import log
from turgit.store import index_file
from turgit.store.index import Index
from turgit.store.local import Local

_Key = tuple[str, int, float]
"""A connection's path, the inode of its file, and its timeout. A replaced file has another inode."""

_MAX_IDLE = 4
_lock = threading.Lock()
_idle: list[tuple[_Key, sqlite3.Connection]] = []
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
    key = (path, os.stat(path).st_ino, patience)
    with _lock:
        idle = next((each for each in reversed(_idle) if each[0] == key), None)
        if idle:
            _idle.remove(idle)
    with index_file.reading_schema():
        return _PooledIndex(idle[1] if idle else index_file.connect(local, patience), key)


class _PooledIndex(Index):
    def __init__(self, db: sqlite3.Connection, key: _Key) -> None:
        super().__init__(db)
        self._key = key

    def release(self) -> None:
        with _lock, log.ignoring(sqlite3.Error):
            self.db.rollback()
            _idle.append((self._key, self.db))
            _close_oldest(keep=_MAX_IDLE if _is_enabled else 0)


def _close_oldest(keep: int) -> None:
    while len(_idle) > keep:
        _, db = _idle.pop(0)
        with log.ignoring(sqlite3.Error):
            db.close()
