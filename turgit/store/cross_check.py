"""Holds the index and the objects against each other, which shows a sound state to be sound in little time.

A document enters the index only once it has passed its schema. So where the index holds exactly what the
objects do, neither is damaged, and nothing needs validating again. Any difference is for `integrity` to explain.
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3

from turgit import kinds
from turgit.errors import DamagedObject, TurError
from turgit.git import Repo
from turgit.kinds import ROOT_FILES
from turgit.store import bulk, index_file
from turgit.store.index import Index, entry_for, parsed
from turgit.store.local import Local


def sound_index(repo: Repo, tip: str) -> Index | None:
    """The index, held at this commit until it is closed, if it and the commit's files agree in everything."""
    local = Local(repo.local_dir)
    if not os.path.exists(local.path(index_file.NAME)):
        return None
    # A file may hold any JSON, which the kinds' own functions then fail on in any way.
    failures = (sqlite3.Error, OSError, DamagedObject, TurError, ValueError, LookupError, TypeError)
    with contextlib.ExitStack() as stack, contextlib.suppress(*failures, AttributeError, RecursionError):
        index = stack.enter_context(contextlib.closing(index_file.on_disk(local)))
        index.begin(write=False)
        if index.meta("commit") == tip and not index.damage() and _agree(repo, tip, index):
            stack.pop_all()
            return index
    return None


def _agree(repo: Repo, tip: str, index: Index) -> bool:
    db = index.db
    index_file.require_whole(db)
    listing = [(path, blob) for path, _, blob in bulk.changes(repo, None, tip) if blob]
    rows = {
        (kind, key): rest
        for kind, key, *rest in db.execute("SELECT kind, key, n, sort, body, seal FROM docs")
    }
    files = {
        path: parsed(*rest)["source"] for path, *rest in db.execute("SELECT path, body, seal FROM files")
    }
    tags: set[tuple[str, str, int]] = set()
    terms: dict[int, str] = {}
    for (path, blob), data in zip(listing, bulk.blobs(repo, [blob for _, blob in listing]), strict=True):
        if repo.blob_id(data) != blob:
            return False
        if found := kinds.locate(path):
            kind, doc = found[0], json.loads(data)
            entry = entry_for(kind, doc)
            n, sort, body, seal = rows.pop((kind.name, entry.key))
            if (
                sort != entry.sort
                or parsed(body, seal) != doc
                or kind.path(kind.id_of(doc)) != path
                or kind.check(doc)
            ):
                return False
            tags.update([(tag, sort, n) for tag in entry.tags])
            if entry.terms is not None:
                terms[n] = " ".join(entry.terms)
        elif path in ROOT_FILES and files.pop(path).encode() != data:
            return False
    return (
        not rows
        and not files
        and tags == set(db.execute("SELECT tag, sort, n FROM tags"))
        and terms == dict(db.execute("SELECT rowid, terms FROM words"))
    )
