"""Copies of the unpublished commits that snapshots were taken on.

Restoring a snapshot's files needs no commit. Taking over a task does, and its branch may have been deleted and pruned.
"""

from __future__ import annotations

from turgit.git import NO_LAZY_FETCH, Repo
from turgit.tasks.snapshots import limits
from turgit.tasks.snapshots.database import Database

_TRUNKS = ("refs/heads/main", "refs/heads/master")
_OVER_LIMIT = "over-limit"
"""Stands in place of a pack's id."""


def save(repo: Repo, db: Database, head: str | None) -> None:
    """Store a pack of the commits up to `head` that neither a remote nor the trunk has, if it is within the limits."""
    if head is None or not db.sql.execute("INSERT OR IGNORE INTO bases VALUES (?, NULL)", (head,)).rowcount:
        return
    flags = ("--boundary", f"--max-count={limits.BASE_COMMITS + 1}", "--ignore-missing")
    listed = repo.run("rev-list", *flags, head, "--not", "--remotes", *_TRUNKS, "--").text.split()
    commits = [each for each in listed if not each.startswith("-")]
    if not commits:
        return
    if len(commits) > limits.BASE_COMMITS:
        _mark_over_limit(db, head)
        return
    excluded = [f"^{each[1:]}" for each in listed if each.startswith("-")]
    revisions = "\n".join([head, *excluded, ""]).encode()
    size = repo.run("rev-list", "--objects", "--disk-usage", "--stdin", stdin=revisions, env=NO_LAZY_FETCH)
    if not size.ok or int(size.text) > limits.BASE_BYTES:
        _mark_over_limit(db, head)
        return
    pack = repo.run("pack-objects", "--revs", "--thin", "--stdout", "-q", stdin=revisions, env=NO_LAZY_FETCH)
    if not pack.ok:
        return
    blob = f"pack-{head}"
    db.add_blob(blob, pack.data)
    # This pack replaces those of its ancestors.
    db.sql.executemany("UPDATE bases SET blob = ? WHERE head = ?", ((blob, each) for each in commits))
    db.sql.execute(
        "DELETE FROM blobs WHERE id GLOB 'pack-*' AND id NOT IN (SELECT blob FROM bases WHERE blob NOT NULL)"
    )


def _mark_over_limit(db: Database, head: str) -> None:
    db.sql.execute("UPDATE bases SET blob = ? WHERE head = ?", (_OVER_LIMIT, head))


def is_over_limit(db: Database, head: str | None) -> bool:
    """Return whether the commits up to `head` were too many or too large to copy."""
    row = db.sql.execute("SELECT 1 FROM bases WHERE head = ? AND blob = ?", (head, _OVER_LIMIT)).fetchone()
    return row is not None


def restore(repo: Repo, db: Database, head: str) -> None:
    """Put the saved commits back into the repository. git refuses them if their own ancestors are gone."""
    row = db.sql.execute("SELECT blob FROM bases WHERE head = ? AND blob GLOB 'pack-*'", (head,)).fetchone()
    if row:
        repo.run("index-pack", "--stdin", "--fix-thin", "--strict", stdin=db.blob(row[0]))
