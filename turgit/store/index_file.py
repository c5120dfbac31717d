"""Opens the index on disk, or in memory when the file can't be used."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator

from turgit.store import files
from turgit.store.index import Index
from turgit.store.local import LOCK_TIMEOUT_SECONDS, Local

NAME = "index.db"


def is_corruption(error: Exception) -> bool:
    """Return whether an error means that the index is corrupt, and not just busy or inaccessible."""
    inaccessible = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "FULL", "IOERR", "PERM", "PROTOCOL")
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return isinstance(error, sqlite3.Error) and not name.startswith(inaccessible)


def check_integrity(db: sqlite3.Connection) -> None:
    """Raise if SQLite's full integrity check fails. `quick_check` would pass a b-tree that has lost rows."""
    verdict = db.execute("PRAGMA integrity_check").fetchone()[0]
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])


@contextlib.contextmanager
def reading_schema() -> Iterator[None]:
    """Report a corrupt schema as a database error. SQLite quotes it in a message that Python fails to decode."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise sqlite3.DatabaseError("its schema is corrupt") from error


@reading_schema()
def on_disk(local: Local, patience: float = LOCK_TIMEOUT_SECONDS) -> Index:
    """Open the index file, creating it if needed. `patience` is the timeout for its lock, in seconds."""
    return Index(connect(local, patience))


def connect(local: Local, patience: float) -> sqlite3.Connection:
    """Return a new connection to the index file, which one thread may pass on to another."""
    path = local.path(NAME)
    if not os.path.exists(path):
        _create(local)
    db = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
    try:
        _use_write_ahead_log(db)
    except BaseException:
        db.close()
        raise
    return db


def _create(local: Local) -> None:
    """Create an empty index file, unless another process just has."""
    path = local.path(NAME)
    files.make_folder(local.folder)
    with local.lock("index"):
        if not os.path.exists(path):
            files.remove(f"{path}-wal", f"{path}-shm")  # a deleted index's log must not be read as this one's
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
            files.share(path)


@reading_schema()
def in_memory(copy_of: Local | None = None) -> Index:
    """Open an index in memory: an empty one, or a copy of the index file in `copy_of`."""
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
    """Delete the index file and its write-ahead log."""
    with local.lock("index"):
        files.remove(*(local.path(NAME + ending) for ending in ("", "-wal", "-shm")))


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """Switch to WAL mode, so that readers never wait. It retries, since the switch ignores the busy timeout."""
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
