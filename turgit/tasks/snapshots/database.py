"""The SQLite database that holds the snapshots.

A row of `files` is one version of one file. It belongs to every snapshot of its worktree whose number lies between
`first` and `last`, so a snapshot costs only what changed since the previous one. Paths are stored as bytes.
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import sys
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypedDict

from turgit.errors import StoreError
from turgit.git import Repo

EVICTED = "evicted"
"""The mode of a version whose content was deleted to stay within a limit."""
PRIVATE_MODES = {"100644": "100600", "100755": "100700"}
"""For each of git's modes, the one that is stored if only the file's owner could read it."""
GIT_MODES = {private: mode for mode, private in PRIVATE_MODES.items()}
LOCK_TIMEOUT_SECONDS = 10.0
_CURRENT = 2**62
"""The `last` of a version that is in its worktree's latest snapshot."""
_FORMAT = 1
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS files (worktree, path, mode, blob, base, in_submodule, stat, first, last);
CREATE INDEX IF NOT EXISTS files_by_age ON files (worktree, last);
CREATE INDEX IF NOT EXISTS files_by_path ON files (path);
CREATE INDEX IF NOT EXISTS files_by_blob ON files (blob);
CREATE TABLE IF NOT EXISTS snapshots (number INTEGER PRIMARY KEY AUTOINCREMENT, id UNIQUE, worktree, head);
CREATE INDEX IF NOT EXISTS snapshots_by_worktree ON snapshots (worktree, number);
CREATE TABLE IF NOT EXISTS sightings (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    snapshot_id, worktree, agent_id COLLATE NOCASE, task_id COLLATE NOCASE, facts
);
CREATE INDEX IF NOT EXISTS sightings_by_snapshot ON sightings (snapshot_id);
CREATE TABLE IF NOT EXISTS bases (head PRIMARY KEY, blob);
CREATE TABLE IF NOT EXISTS reported (worktree, name, PRIMARY KEY (worktree, name));
CREATE TABLE IF NOT EXISTS migrated (log_commit PRIMARY KEY);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_IN_SNAPSHOT = "s.worktree = f.worktree AND s.number BETWEEN f.first AND f.last"


class Sighting(TypedDict):
    """The record that an agent saw a worktree in a certain state."""

    timestamp: str
    agent_id: str
    task_id: str | None
    worktree: str
    branch: str | None
    head: str | None
    edited: list[str]
    """The files that hooks saw this agent change."""
    left_out: list[str]
    snapshot_id: str | None
    """None if the agent's earlier work was committed, discarded or dropped."""


class Version(NamedTuple):
    """One file in a snapshot. A deleted file has neither a mode nor a blob."""

    mode: str | None
    blob: str | None
    base: str | None
    """The file's blob at HEAD."""
    in_submodule: bool = False


def path_of(repo: Repo) -> str:
    """Return the database's path. In a clone that several users share, each has a private folder."""
    folder = os.path.join(repo.common_dir, "tur-snapshots")
    if sys.platform != "win32":
        own = f"{folder}-{os.getuid()}"
        if os.path.exists(own) or (os.path.exists(folder) and not os.access(folder, os.R_OK)):
            folder = own
    return os.path.join(folder, "snapshots.db")


def create_file(path: str) -> None:
    """Create the database's folder and file, readable only by their owner."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    # Opening an existing file and closing it would release this process's SQLite locks.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


class DamagedError(Exception):
    """The database file is corrupt."""


@contextlib.contextmanager
def connect(path: str) -> Iterator[Database]:
    """Open the database. The empty path gives a temporary one."""
    try:
        with contextlib.closing(
            sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None)
        ) as sql:
            sql.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
            found_format = sql.execute("PRAGMA user_version").fetchone()[0]
            if found_format > _FORMAT:
                raise StoreError("a newer turgit wrote this clone's snapshots", "upgrade turgit")
            if found_format == 0:
                sql.executescript(_SCHEMA)
            yield Database(sql)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedError(error) from None
        raise StoreError(
            f"can't use the snapshots in {path}: {error}", "check the disk's free space and permissions"
        ) from None


class Database:
    """Queries on an open snapshot database."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self.sql = sql

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Take the write lock, and commit at the end of the block, or roll back on an error."""
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    def size(self) -> int:
        """Return the bytes in use."""
        pages, free, page_size = (
            self.sql.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * page_size)

    def has_blob(self, blob: str) -> bool:
        """Return whether this content is stored."""
        return self.sql.execute("SELECT 1 FROM blobs WHERE id = ?", (blob,)).fetchone() is not None

    def add_blob(self, blob: str, data: bytes) -> None:
        """Store compressed content under its id, unless it is there already."""
        # Compressing an image or an archive again is slow and gains nothing, so try a sample first.
        sample = data[:16384]
        level = 1 if len(zlib.compress(sample, 1)) < 0.9 * len(sample) else 0
        self.sql.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (blob, zlib.compress(data, level)))

    def blob(self, blob: str) -> bytes:
        """Return the content that is stored under this id."""
        row = self.sql.execute("SELECT data FROM blobs WHERE id = ?", (blob,)).fetchone()
        try:
            return zlib.decompress(row[0])
        except (zlib.error, TypeError):
            raise StoreError(
                "a file in this snapshot is damaged", "try another snapshot: tur snapshot list"
            ) from None

    def current_files(self, worktree: str) -> dict[str, tuple[Version, str]]:
        """Return the files of a worktree's latest snapshot, each with the `stat` summary that it was read at."""
        rows = self.sql.execute(
            "SELECT path, mode, blob, base, in_submodule, stat FROM files WHERE worktree = ? AND last = ?",
            (os.fsencode(worktree), _CURRENT),
        )
        return {os.fsdecode(row[0]): (Version(*row[1:5]), row[5]) for row in rows}

    def update_stats(self, worktree: str, rows: list[tuple[str, str | None, str]]) -> None:
        """Store new `stat` summaries, given as (summary, blob, path)."""
        self.sql.executemany(
            "UPDATE files INDEXED BY files_by_path SET stat = ? "
            "WHERE blob = ? AND path = ? AND worktree = ? AND last = ?",
            ((stat, blob, os.fsencode(path), os.fsencode(worktree), _CURRENT) for stat, blob, path in rows),
        )

    def files(self, snapshot_id: str) -> dict[str, Version]:
        """Return a snapshot's files by path."""
        rows = self.sql.execute(
            "SELECT path, mode, blob, base, in_submodule FROM snapshots s JOIN files f "
            f"ON {_IN_SNAPSHOT} WHERE s.id = ? ORDER BY +path",
            (snapshot_id,),
        )
        return {os.fsdecode(row[0]): Version(*row[1:]) for row in rows}

    def add_snapshot(
        self,
        snapshot_id: str,
        sighting: Sighting,
        files: Mapping[str, Version],
        previous: Mapping[str, tuple[Version, str]],
    ) -> list[str]:
        """Store a snapshot whose blobs are already stored. Return the paths that have a new version.

        `previous` is the result of `current_files`.
        """
        worktree = os.fsencode(sighting["worktree"])
        number = self.sql.execute(
            "INSERT INTO snapshots (id, worktree, head) VALUES (?, ?, ?)",
            (snapshot_id, worktree, sighting["head"]),
        ).lastrowid
        ended = [path for path, (version, _) in previous.items() if files.get(path) != version]
        self.sql.executemany(
            "UPDATE files INDEXED BY files_by_path SET last = ? - 1 WHERE path = ? AND worktree = ? AND last = ?",
            ((number, os.fsencode(path), worktree, _CURRENT) for path in ended),
        )
        added = [path for path in files if path not in previous or previous[path][0] != files[path]]
        self.sql.executemany(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, '', ?, ?)",
            ((worktree, os.fsencode(path), *files[path], number, _CURRENT) for path in added),
        )
        return added

    def add_sighting(self, sighting: Sighting) -> None:
        """Store a sighting."""
        who = (os.fsencode(sighting["worktree"]), sighting["agent_id"], sighting["task_id"])
        self.sql.execute(
            "INSERT INTO sightings VALUES (NULL, ?, ?, ?, ?, ?)",
            (sighting["snapshot_id"], *who, json.dumps(sighting)),
        )

    def sightings(self, **wanted: str | None) -> Iterator[tuple[int, Sighting]]:
        """Yield the sightings that have the wanted values, newest first, each with its number."""
        filters: dict[str, str | bytes] = {name: value for name, value in wanted.items() if value}
        if "worktree" in filters:
            filters["worktree"] = os.fsencode(filters["worktree"])
        condition = " AND ".join(f"{name} = :{name}" for name in filters) or "1"
        query = f"SELECT number, snapshot_id, facts FROM sightings WHERE {condition} ORDER BY number DESC"
        for number, snapshot_id, facts in self.sql.execute(query, filters):
            sighting: Sighting = json.loads(facts)
            sighting["snapshot_id"] = snapshot_id
            yield number, sighting

    def evict_old_versions(self, worktree: str, path: str, most_bytes: int) -> bool:
        """Delete a file's oldest versions until the rest fit in `most_bytes`. Return whether any was deleted."""
        rows = self.sql.execute(
            "SELECT f.rowid, blob, length(data) FROM files f INDEXED BY files_by_path JOIN blobs ON id = blob "
            "WHERE path = ? AND worktree = ? ORDER BY last DESC",
            (os.fsencode(path), os.fsencode(worktree)),
        ).fetchall()
        kept: set[str] = set()
        total, evicted = 0, False
        for row, blob, size in rows:
            if blob in kept:
                continue
            total += size
            if total <= most_bytes or not kept:
                kept.add(blob)
                continue
            evicted = True
            self.sql.execute("UPDATE files SET mode = ?, blob = NULL WHERE rowid = ?", (EVICTED, row))
            self.sql.execute(
                "DELETE FROM blobs WHERE id = :blob AND NOT EXISTS (SELECT 1 FROM files WHERE blob = :blob)",
                {"blob": blob},
            )
        return evicted

    def delete_sightings(self, numbers: list[int]) -> list[str]:
        """Delete sightings, and all data that no remaining one needs. Return the ids of the deleted snapshots."""
        self.sql.executemany("DELETE FROM sightings WHERE number = ?", ((number,) for number in numbers))
        unseen = "FROM snapshots WHERE NOT EXISTS (SELECT 1 FROM sightings WHERE snapshot_id = id)"
        deleted = [row[0] for row in self.sql.execute(f"SELECT id {unseen} ORDER BY number DESC")]
        for statement in (
            f"DELETE {unseen}",
            f"DELETE FROM files AS f WHERE NOT EXISTS (SELECT 1 FROM snapshots s WHERE {_IN_SNAPSHOT})",
            "DELETE FROM bases WHERE head NOT IN (SELECT head FROM snapshots WHERE head NOT NULL)",
            "DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM files WHERE blob = id) "
            "AND id NOT IN (SELECT blob FROM bases WHERE blob NOT NULL)",
            "DELETE FROM reported WHERE worktree NOT IN (SELECT worktree FROM sightings)",
        ):
            self.sql.execute(statement)
        return deleted
