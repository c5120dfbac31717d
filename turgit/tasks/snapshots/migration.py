"""Moves the snapshots of earlier releases into the database, with their ids.

Those releases kept a log in a ref, which `git push --mirror` published. Each commit of the log has a sighting as its
message and the snapshot as its second parent. The snapshot is a commit on top of the one that was checked out.
"""

from __future__ import annotations

import json

from turgit import log
from turgit.errors import DamagedObject, StoreError
from turgit.git import NO_HOOKS, Repo, fast_import
from turgit.store import bulk_reads
from turgit.store.local import Local
from turgit.tasks.snapshots import bases
from turgit.tasks.snapshots.database import LOCK_TIMEOUT_SECONDS, Database, Sighting, Version


def run(repo: Repo, db: Database, ref: str, delete_ref: bool) -> None:
    """Copy each snapshot, and delete the ref once all are copied. After a kill, it continues where it stopped."""

    with Local(repo.local_dir).lock("snapshots", LOCK_TIMEOUT_SECONDS):
        tip = repo.commit_of(ref)
        if tip is None:
            return
        flags = ("--first-parent", "--reverse", "--no-show-signature", "-z", "--format=%H %P%n%b")
        history = repo.run("log", *flags, tip, "--")
        is_complete = history.ok
        for entry in history.fields():
            try:
                with db.transaction():
                    _copy_sighting(repo, db, entry)
            except (StoreError, DamagedObject) as error:
                log.debug("a snapshot can't be migrated: %s", error)
                is_complete = False  # the ref stays, and the push gate keeps it from being published
        if is_complete and delete_ref:
            repo.run(*NO_HOOKS, "update-ref", "-d", ref, tip)


def _copy_sighting(repo: Repo, db: Database, entry: str) -> None:
    """Copy one commit of the old log, and its snapshot, into the database."""
    ids, _, facts = entry.partition("\n")
    log_commit, *parents = ids.split()
    if not parents:
        return  # the log's first commit is no sighting
    if not db.sql.execute("INSERT OR IGNORE INTO migrated VALUES (?)", (log_commit,)).rowcount:
        return
    try:
        sighting: Sighting = json.loads(facts)
    except ValueError as error:
        raise DamagedObject(log_commit) from error
    commit = parents[1] if parents[1:] else None
    sighting["snapshot_id"] = commit
    if commit and not db.sql.execute("SELECT 1 FROM snapshots WHERE id = ?", (commit,)).fetchone():
        files = _files(repo, commit)
        _copy_blobs(repo, db, {each.blob for each in files.values() if each.blob})
        db.add_snapshot(commit, sighting, files, db.current_files(sighting["worktree"]))
        bases.save(repo, db, sighting["head"])
    db.add_sighting(sighting)


def _files(repo: Repo, commit: str) -> dict[str, Version]:
    """Return the files that an old snapshot's commit changes."""
    flags = ("-r", "-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-commit-id")
    fields = repo.must("diff-tree", *flags, commit, "--").fields()
    files = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, old, blob, _ = facts.split()
        base = old if old.strip("0") else None
        if mode in (fast_import.FILE, fast_import.EXECUTABLE, fast_import.LINK):
            files[path] = Version(mode, blob, base)
        else:
            files[path] = Version(None, None, base)
    return files


def _copy_blobs(repo: Repo, db: Database, blobs: set[str]) -> None:
    missing = [blob for blob in blobs if not db.has_blob(blob)]
    for blob, data in zip(missing, bulk_reads.blobs(repo, missing), strict=True):
        db.add_blob(blob, data)
