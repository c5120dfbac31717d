"""A look at the index for a caller that can't afford to open the store, or to start git.

It only tells whether something has changed. Wherever it is unsure, it gives None, and the caller opens the store.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3


def common_dir(folder: str) -> str | None:
    """The git folder that all worktrees share, for the repository around a folder."""
    while not os.path.lexists(found := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    if os.path.isdir(found):
        return found
    git_dir = os.path.join(folder, _line(found).removeprefix("gitdir: "))
    return os.path.join(git_dir, _line(os.path.join(git_dir, "commondir")))


def summary(db: sqlite3.Connection, tags: Sequence[str]) -> str:
    """Changes when a document gains or loses one of these tags."""
    query = "SELECT count(*), max(sort) FROM tags WHERE tag = ?"
    return ascii([db.execute(query, (tag,)).fetchone() for tag in tags])


def present_summary(common: str, tags: Sequence[str]) -> str | None:
    import sqlite3  # the hook before a shell command needs only `common_dir`, and has no time for this

    path = os.path.join(common, "tur", "index.db")
    if not os.path.exists(path):
        return None
    db = None
    try:
        db = sqlite3.connect(path, timeout=0.1)
        indexed = db.execute("SELECT value FROM meta WHERE name = 'commit'").fetchone()
        # A packed ref has no file. But whatever moves the ref writes one, unless refs are kept in a reftable.
        tip = _line(os.path.join(common, "refs", "tur", "state"))
        return summary(db, tags) if indexed and tip in ("", indexed[0]) else None
    except (sqlite3.Error, ValueError):
        return None
    finally:
        if db:
            db.close()


def _line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(5000)).strip()
    except (OSError, ValueError):
        return ""
