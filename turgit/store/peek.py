"""A look at the index for a caller that can't afford to open the store, or to start git.

It only tells whether something has changed. Wherever it is unsure, it gives None, and the caller opens the store.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Sequence

from turgit import git_folder


def summary(db: sqlite3.Connection, tags: Sequence[str]) -> str:
    """Changes when a document gains or loses one of these tags."""
    query = "SELECT count(*), max(sort) FROM tags WHERE tag = ?"
    return ascii([db.execute(query, (tag,)).fetchone() for tag in tags])


def present_summary(common: str, tags: Sequence[str]) -> str | None:
    path = os.path.join(common, "tur", "index.db")
    if not os.path.exists(path):
        return None
    db = None
    try:
        db = sqlite3.connect(path, timeout=0.1)
        indexed = db.execute("SELECT value FROM meta WHERE name = 'commit'").fetchone()
        # A packed ref has no file. But whatever moves the ref writes one, unless refs are kept in a reftable.
        tip = git_folder.first_line(os.path.join(common, "refs", "tur", "state"))
        return summary(db, tags) if indexed and tip in ("", indexed[0]) else None
    except (sqlite3.Error, ValueError):
        return None
    finally:
        if db:
            db.close()
