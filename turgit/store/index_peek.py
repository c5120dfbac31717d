"""Checks the index for changes without opening the store or starting git, for hooks that must be quick."""

from __future__ import annotations

import _sqlite3  # `sqlite3` adds only adapters for dates, and importing those takes a tenth of the hook's time
import os
from collections.abc import Sequence

from turgit import git_folder


def summary(db: _sqlite3.Connection, tags: Sequence[str]) -> str:
    """Return a string that changes when a document gains or loses one of these tags."""
    query = "SELECT count(*), max(sort) FROM tags WHERE tag = ?"
    return ascii([db.execute(query, (tag,)).fetchone() for tag in tags])


def current_summary(common: str, tags: Sequence[str]) -> str | None:
    """Return `summary` for the index in a git folder, or None if that index is missing, busy or outdated."""
    path = os.path.join(common, "tur", "index.db")
    if not os.path.exists(path):
        return None
    db = None
    try:
        db = _sqlite3.connect(path, timeout=0.1)
        indexed = db.execute("SELECT value FROM meta WHERE name = 'commit'").fetchone()
        # A packed ref has no file. But whatever moves the ref writes one, unless refs are kept in a reftable.
        tip = git_folder.first_line(os.path.join(common, "refs", "tur", "state"))
        return summary(db, tags) if indexed and tip in ("", indexed[0]) else None
    except (_sqlite3.Error, ValueError):
        return None
    finally:
        if db:
            db.close()
