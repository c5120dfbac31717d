"""Stores, reads and deletes snapshots."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from turgit import log, text, times
from turgit.errors import StoreError
from turgit.git import OLD_SNAPSHOTS_REF, Repo, fast_import, working_tree
from turgit.tasks.snapshots import bases, database, file_copies, limits, migration
from turgit.tasks.snapshots.database import EVICTED, GIT_MODES, Database, Sighting, Version
from turgit.tasks.snapshots.scan import Scan

Report = Literal["new", "all", "none"]
_MAX_NAMED = 200
_MAX_REPORTED = 1000


@contextlib.contextmanager
def opened(repo: Repo, writing: bool = False, check_old_ref: bool = False) -> Iterator[Database]:
    """Open the database, after moving any snapshots of an earlier release into it."""
    path = database.path_of(repo)
    # The marker saves a git process: it is only written once the old ref has been looked for.
    marker = os.path.join(os.path.dirname(path), "migrated")
    try:
        database.create_file(path)
    except OSError:
        if writing:
            raise
        path = ""  # a read-only git folder: the old ref is read through a temporary database
    try:
        with database.connect(path) as db:
            has_loose_ref = os.path.exists(os.path.join(repo.common_dir, OLD_SNAPSHOTS_REF))
            if check_old_ref or has_loose_ref or not os.path.exists(marker):
                if repo.commit_of(OLD_SNAPSHOTS_REF):
                    log.debug("moving the snapshots in %s into the database", OLD_SNAPSHOTS_REF)
                    migration.run(repo, db, OLD_SNAPSHOTS_REF, delete_ref=bool(path))
                with log.ignoring(OSError):
                    os.close(os.open(marker, os.O_CREAT | os.O_WRONLY, 0o600))
            yield db
    except database.DamagedError as error:
        if not writing:
            raise StoreError(
                f"the snapshots in {path} are damaged ({error})",
                "set them aside and start anew: tur snapshot take",
            ) from None
        aside = f"{path}.damaged-{int(time.time())}"
        os.replace(path, aside)
        raise StoreError(
            f"the snapshots are damaged ({error}), and were moved to {aside}",
            "new snapshots start now: tur snapshot take",
        ) from None


class Taken(NamedTuple):
    """The result of taking a snapshot."""

    snapshot_id: str | None
    """None if there is nothing to keep."""
    warnings: list[str]


def take(
    repo: Repo,
    agent_id: str,
    task_id: str | None,
    now: float,
    edited: Sequence[str] = (),
    named: Sequence[str] = (),
    report: Report = "new",
) -> Taken:
    """Snapshot the worktree, or return the latest snapshot if nothing has changed.

    `edited` are the agent's own files, and `named` those that an edit tool has just written. `report` says which
    warnings about limits to return. Those that were not returned are still new the next time.
    """
    root = working_tree.root(repo)
    scan = Scan(repo, edited, named)
    with opened(repo, writing=True) as db, db.transaction():
        previous = db.current_files(root)
        scan.read(db, previous)
        sighting: Sighting = {
            "timestamp": times.stamp(now),
            "agent_id": agent_id,
            "task_id": task_id,
            "worktree": root,
            "branch": repo.branch,
            "head": repo.head,
            "edited": list(edited[:_MAX_NAMED]),
            "left_out": list(islice(scan.left_out, _MAX_NAMED)),
            "snapshot_id": None,
        }
        added = []
        if scan.files:
            sighting["snapshot_id"] = _unchanged_snapshot(db, root, scan.files, repo.head)
            if sighting["snapshot_id"] is None:
                snapshot_id = sighting["snapshot_id"] = os.urandom(20).hex()
                added = db.add_snapshot(snapshot_id, sighting, scan.files, previous)
                bases.save(repo, db, repo.head)
        if _last_seen_by(db, sighting) != sighting["snapshot_id"]:
            db.add_sighting(sighting)
        outdated = [
            path for path in scan.stats if path not in previous or previous[path][1] != scan.stats[path]
        ]
        db.update_stats(root, [(scan.stats[path], scan.files[path].blob, path) for path in outdated])

        trimmed = [path for path in added if db.evict_old_versions(root, path, limits.FILE_HISTORY_BYTES)]
        warnings = []
        if report != "none":
            warnings = _warnings(db, root, scan.left_out, trimmed, repeat=report == "all")
            if scan.files and bases.is_over_limit(db, repo.head):
                # Two slashes begin no file's report.
                key = (os.fsencode(root), os.fsencode(f"//{repo.branch}"))
                if (
                    db.sql.execute("INSERT OR IGNORE INTO reported VALUES (?, ?)", key).rowcount
                    or report == "all"
                ):
                    warnings.append(limits.UNCOPIED_COMMITS)
        if added and db.size() > limits.TOTAL_BYTES:
            warnings += _make_room(db)
    return Taken(sighting["snapshot_id"], warnings)


def _unchanged_snapshot(db: Database, root: str, files: dict[str, Version], head: str | None) -> str | None:
    """Return the snapshot that was last seen in this worktree, if it has these files on this commit."""
    for _, latest in islice(db.sightings(worktree=root), 1):
        if latest["snapshot_id"] and latest["head"] == head and db.files(latest["snapshot_id"]) == files:
            return latest["snapshot_id"]
    return None


def _last_seen_by(db: Database, sighting: Sighting) -> str | None:
    """Return the snapshot that this agent last saw in this worktree, for this task."""
    row = db.sql.execute(
        "SELECT snapshot_id FROM sightings WHERE worktree = ? AND agent_id = ? AND task_id IS ? "
        "ORDER BY number DESC LIMIT 1",
        (os.fsencode(sighting["worktree"]), sighting["agent_id"], sighting["task_id"]),
    ).fetchone()
    return row[0] if row else None


def _warnings(
    db: Database, root: str, left_out: dict[str, str], trimmed: list[str], repeat: bool
) -> list[str]:
    """Return a warning for each limit that was reached. A file is reported once, unless `repeat` is set."""
    key = os.fsencode(root)
    reported = {row[0] for row in db.sql.execute("SELECT name FROM reported WHERE worktree = ?", (key,))}
    # A path can't begin with a slash, so that marks the reports about old versions.
    current = {os.fsencode(name) for name in islice(left_out, _MAX_REPORTED)}
    current.update(os.fsencode(f"/{name}") for name in trimmed)
    resolved = [name for name in reported - current if not name.startswith(b"/")]
    db.sql.executemany(
        "DELETE FROM reported WHERE worktree = ? AND name = ?", ((key, name) for name in resolved)
    )
    db.sql.executemany("INSERT INTO reported VALUES (?, ?)", ((key, name) for name in current - reported))
    news = current if repeat else current - reported

    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        if os.fsencode(name) in news:
            by_reason.setdefault(reason, []).append(name)
    warnings = [
        f"snapshots leave out {text.list_first(names)}: {reason}" for reason, names in by_reason.items()
    ]
    trimmed = [name for name in trimmed if os.fsencode(f"/{name}") in news]
    if trimmed:
        warnings.append(
            f"snapshots keep only the latest versions of {text.list_first(trimmed)}: the versions of one file may take "
            f"{limits.FILE_HISTORY_BYTES // limits.MIB} MiB; if it is generated, add it to .gitignore"
        )
    return warnings


def _make_room(db: Database) -> list[str]:
    """Delete the oldest snapshots until the database is a little below its limit, and return a warning.

    The latest snapshot of each worktree and task stays.
    """
    rows = db.sql.execute(
        "SELECT number FROM sightings WHERE number NOT IN (SELECT max(number) FROM sightings "
        "GROUP BY worktree, agent_id, task_id, snapshot_id IS NULL) ORDER BY number"
    )
    oldest = [row[0] for row in rows]
    batch = len(oldest) // 100 + 1
    dropped = []
    while oldest and db.size() > 0.98 * limits.TOTAL_BYTES:
        dropped += db.delete_sightings(oldest[:batch])
        del oldest[:batch]
    return [
        f"snapshots reached their limit of {limits.TOTAL_BYTES // limits.MIB} MiB, "
        f"so the oldest were dropped ({len(dropped)}); see: tur snapshot list"
    ]


def sightings(repo: Repo, limit: int | None = None, **wanted: str | None) -> list[Sighting]:
    """Return the sightings, newest first. `wanted` may give their `agent_id`, `task_id` and `worktree`."""
    with opened(repo) as db:
        return [sighting for _, sighting in islice(db.sightings(**wanted), limit)]


def holding(db: Database, is_wanted: Callable[[str], bool]) -> set[str]:
    """Return the ids of the snapshots that hold a wanted file."""
    db.sql.create_function("is_wanted", 1, lambda path: is_wanted(os.fsdecode(path)))
    rows = db.sql.execute(
        "SELECT DISTINCT s.id FROM "
        "(SELECT DISTINCT worktree, first, last FROM files WHERE mode IS NOT ? AND is_wanted(path)) f "
        "CROSS JOIN snapshots s ON s.worktree = f.worktree AND s.number BETWEEN f.first AND f.last",
        (EVICTED,),
    )
    return {row[0] for row in rows}


def have_held(repo: Repo, snapshot_ids: Collection[str], names: Collection[str]) -> bool:
    """Return whether each of the files is in at least one of the snapshots."""
    missing = set(names)
    with opened(repo) as db:
        for snapshot_id in snapshot_ids:
            if missing:
                missing -= db.files(snapshot_id).keys()
    return not missing


def contents(
    repo: Repo, snapshot_id: str, is_wanted: Callable[[str], bool], with_submodules: bool = True
) -> list[file_copies.FileCopy]:
    """Return a snapshot's wanted files, with their content."""
    forms = {
        fast_import.FILE: file_copies.FILE,
        fast_import.EXECUTABLE: file_copies.EXECUTABLE,
        fast_import.LINK: file_copies.LINK,
    }
    found = []
    with opened(repo) as db:
        for path, version in db.files(snapshot_id).items():
            if (
                version.mode == EVICTED
                or (version.in_submodule and not with_submodules)
                or not is_wanted(path)
            ):
                continue
            if version.mode and version.blob:
                form = forms[GIT_MODES.get(version.mode, version.mode)]
                data = db.blob(version.blob)
                found.append(file_copies.FileCopy(path, version.base, form, data, version.mode in GIT_MODES))
            else:
                found.append(file_copies.FileCopy(path, version.base, file_copies.DELETED, b""))
    return found


def restore_commits(repo: Repo, head: str) -> bool:
    """Bring back the commit that a snapshot was taken on, if git has pruned it. Return whether git has it now."""
    if repo.commit_of(head):
        return True
    with opened(repo) as db:
        bases.restore(repo, db, head)
    return repo.commit_of(head) is not None


def drop(repo: Repo, snapshot_id: str) -> None:
    """Delete a snapshot, and erase the content that no other snapshot holds."""
    with opened(repo, writing=True) as db, db.transaction():
        # Its sightings stay, or a takeover would mistake an older snapshot for the agent's latest work.
        db.sql.execute("UPDATE sightings SET snapshot_id = NULL WHERE snapshot_id = ?", (snapshot_id,))
        db.delete_sightings([])


def thin_out(repo: Repo, should_keep: Callable[[Sighting], bool], dry_run: bool = False) -> list[str]:
    """Delete the sightings that `should_keep` rejects. It is asked newest first. Return the deleted snapshots."""
    with opened(repo, check_old_ref=True) as db:
        expired, kept = [], set()
        affected: dict[str | None, None] = {}
        for number, sighting in db.sightings():
            if should_keep(sighting):
                kept.add(sighting["snapshot_id"])
            else:
                expired.append(number)
                affected[sighting["snapshot_id"]] = None
        if dry_run or not expired:
            return [each for each in affected if each and each not in kept]
        with db.transaction():
            return db.delete_sightings(expired)
