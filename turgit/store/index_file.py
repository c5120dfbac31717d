"""Opens the index: on disk, or in memory where the disk won't do."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import sys
import time
from collections.abc import Iterator

from turgit.store import files
from turgit.store.index import Index
from turgit.store.local import PATIENCE, Local

NAME = "index.db"
_kept: dict[str, tuple[int, sqlite3.Connection]] | None = None


def keep_open() -> None:
    """For a server. Closing the last connection syncs the log to disk, which would cost each write a fifth more."""
    global _kept
    _kept = None if sys.platform == "win32" else {}  # there, an open file can't be deleted


def is_corruption(error: Exception) -> bool:
    """As against an index that is sound, but can't be had just now."""
    out_of_reach = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "FULL", "IOERR", "PERM", "PROTOCOL")
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return isinstance(error, sqlite3.Error) and not name.startswith(out_of_reach)


def require_whole(db: sqlite3.Connection) -> None:
    """Not `quick_check`, which passes a b-tree that no longer finds its rows."""
    if (verdict := db.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])


@contextlib.contextmanager
def reading_schema() -> Iterator[None]:
    """SQLite quotes a corrupt schema in its error, which Python then fails to decode."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise sqlite3.DatabaseError("its schema is corrupt") from error


@reading_schema()
def on_disk(local: Local, patience: float = PATIENCE) -> Index:
    path = local.path(NAME)
    if not os.path.exists(path):
        _create(local)
    db = sqlite3.connect(path, timeout=patience, isolation_level=None)
    try:
        _use_write_ahead_log(db)
        if _kept is not None and _kept.get(path, (None,))[0] != (inode := os.stat(path).st_ino):
            idle = sqlite3.connect(path, timeout=patience, check_same_thread=False)
            idle.execute("PRAGMA schema_version").fetchall()  # it joins the log, and holds no lock after this
            old, _kept[path] = _kept.get(path), (inode, idle)
            if old:
                old[1].close()
    except BaseException:
        db.close()
        raise
    return Index(db)


def _create(local: Local) -> None:
    path = local.path(NAME)
    files.make_folder(local.folder)
    with local.lock("index"):
        if not os.path.exists(path):
            _unlink(path, ("-wal", "-shm"))  # a deleted index's log must not be read as this one's
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
            files.share(path)


@reading_schema()
def in_memory(copy_of: Local | None = None) -> Index:
    db = sqlite3.connect(":memory:", isolation_level=None)
    if copy_of:
        from pathlib import Path

        path = copy_of.path(NAME)
        # `immutable` needs no lock or side file, so it opens on a read-only disk. But it ignores the log.
        how = "mode=ro" if os.path.exists(f"{path}-shm") else "immutable=1"
        with contextlib.closing(sqlite3.connect(f"{Path(path).as_uri()}?{how}", uri=True)) as old:
            old.backup(db)
    return Index(db)


def remove(local: Local) -> None:
    with local.lock("index"):
        _unlink(local.path(NAME), ("", "-wal", "-shm"))


def _unlink(path: str, endings: tuple[str, ...]) -> None:
    for ending in endings:
        with contextlib.suppress(OSError):
            os.unlink(path + ending)


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Readers then never wait for a writer. The switch itself ignores the busy timeout, hence the loop."""
    for attempts_left in range(200, -1, -1):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.OperationalError as error:
            if not attempts_left or "locked" not in str(error):
                raise
            time.sleep(0.01)
        else:
            return
