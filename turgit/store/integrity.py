"""Checks the state from its objects up, and names what is damaged."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from itertools import starmap, zip_longest
from typing import Any, NamedTuple

from turgit import log, model, text
from turgit.errors import DamagedObject, StoreError, TurError
from turgit.git import STATE_REF, Repo
from turgit.model import FORMAT_FILE, KINDS, ROOT_FILES, SET_ASIDE
from turgit.store import bulk_reads, codec, index_file, schema
from turgit.store.index import Index, entry_for, parse_row
from turgit.store.index_update import catch_up
from turgit.store.local import Local
from turgit.store.store import Store

REF, OBJECT, DOCUMENT, INDEX = "ref", "object", "document", "index"


class Problem(NamedTuple):
    """One piece of damage in the ref, an object, a document or the index."""

    area: str
    message: str
    path: str | None = None
    object: str | None = None
    """The id of the one that is missing or corrupt."""

    @property
    def remedy(self) -> str:
        """The command that repairs it."""
        if self.area == OBJECT and self.path is None:
            return (
                "tur doctor --fix, which asks the remote; "
                f"or ask any clone that has it: git fetch --refetch PATH {STATE_REF}"
            )
        return "tur doctor --fix"


@contextlib.contextmanager
def checked(store: Store, thorough: bool) -> Iterator[tuple[list[Problem], Index]]:
    """Check the ref, its objects, its documents and the index. Give the problems, and an index that can be trusted.

    Unless `thorough` is set, documents are validated again only if the index differs from them.
    """
    problems, tip = _check_ref(store)
    with contextlib.ExitStack() as stack:
        stack.callback(store.close)
        if tip is None:
            yield problems, stack.enter_context(contextlib.closing(index_file.in_memory()))
            return
        history = _History(stack, store.repo, tip)
        sound = None if thorough else sound_index(store.repo, tip)
        index = stack.enter_context(contextlib.closing(sound or index_file.in_memory()))
        yield _check_state(store, index, tip, history, is_sound=sound is not None), index


class _History:
    """git's walks through the state's history. They start at once, and run while the documents are checked."""

    def __init__(self, stack: contextlib.ExitStack, repo: Repo, tip: str) -> None:
        self.all_objects = stack.enter_context(
            repo.started("rev-list", "--objects", "--quiet", "--missing=error", tip, "--")
        )
        kinds = [kind.name for kind in KINDS.values() if kind.tombstone]
        added = ("--full-history", "--root", "--diff-filter=A", "--no-renames")
        self.added_with_tombstones = stack.enter_context(
            repo.started("log", *added, "--format=", "--name-only", "-z", tip, "--", *kinds)
        )


def _check_ref(store: Store) -> tuple[list[Problem], str | None]:
    """Return the ref's problems, and its commit if that is usable."""
    try:
        tip = store.tip()
    except StoreError as error:
        return [Problem(REF, error.message)], None
    if tip and store.repo.commit_of(tip) != tip:
        return [Problem(REF, f"{STATE_REF} points at {tip[:12]}, which is missing or no commit")], None
    return [], tip


def _check_state(store: Store, index: Index, tip: str, history: _History, is_sound: bool) -> list[Problem]:
    """Return the problems of the state at a commit. Unless `is_sound`, the index starts empty and is filled here."""
    try:
        problems = [] if is_sound else _check_documents(store, index, tip)
    except DamagedObject as damage:
        return [Problem(REF, f"the tree of {STATE_REF} can't be read: {damage}", None, damage.oid)]
    format_file = index.file(FORMAT_FILE)
    if format_file is None:
        lost = [each for each in problems if (each.area, each.path) == (OBJECT, FORMAT_FILE)]
        return lost or [Problem(REF, f"{STATE_REF} is not turgit state: it has no valid {FORMAT_FILE}")]
    codec.require_format(format_file[1], STATE_REF)
    walk = history.all_objects()
    if not walk.ok and not problems:
        problems.append(Problem(OBJECT, f"history is incomplete: {walk.error.splitlines()[-1]}"))
    problems += _find_vanished(store, index, tip, history.added_with_tombstones().fields())
    if not is_sound:
        problems += _check_index(store, index)
    return problems


def _check_documents(store: Store, fresh: Index, tip: str) -> list[Problem]:
    """Fill an empty index from a commit, and return the files that are corrupt or invalid."""
    catch_up(fresh, store.objects(), tip)
    objects = store.objects()
    invalid = fresh.damage()
    problems = []
    for path, _, blob in objects.changes(None, tip):
        assert blob is not None
        try:
            if store.repo.blob_id(objects.blob(blob)) != blob:
                raise DamagedObject(f"object {blob[:12]} doesn't match its hash", blob)
            if path in invalid:
                problems.append(Problem(DOCUMENT, invalid[path], path))
            elif (found := model.locate(path)) and (doc := fresh.get(*found)):
                schema.validate_fully(found[0].schema_file, doc, path)
        except DamagedObject as damage:
            problems.append(Problem(OBJECT, f"{path}: {damage}", path, blob))
        except TurError as error:
            problems.append(Problem(DOCUMENT, error.message, path))
    return problems


def _find_vanished(store: Store, index: Index, tip: str, added: list[str]) -> Iterator[Problem]:
    """Yield those of the `added` documents that were removed without the tombstone that their kind requires."""
    gone = []
    for path in sorted({path.strip() for path in added} - index.damage().keys()):
        found = model.locate(path)
        if found:
            kind, doc_id = found
            if kind.tombstone and not (index.get(kind, doc_id) or index.get(KINDS[kind.tombstone], doc_id)):
                gone.append((path, f"{kind.name} {doc_id} has vanished without a tombstone"))
    aside = bulk_reads.changes(store.repo, None, tip, [SET_ASIDE]) if gone else []
    kept = {each.path.split("/", 2)[-1] for each in aside}
    for path, message in gone:
        if path not in kept:
            yield Problem(DOCUMENT, message, path)


def _check_index(store: Store, fresh: Index) -> Iterator[Problem]:
    """Yield a problem if the index file differs from a fresh index. A missing or outdated file is no damage."""
    path = store.local.path(index_file.NAME)
    if not os.path.exists(path):
        return
    try:
        with index_file.reading_schema(), contextlib.closing(sqlite3.connect(path, timeout=30)) as db:
            db.execute("BEGIN")
            index_file.check_integrity(db)
            query = "SELECT value FROM meta WHERE name IN ('commit', 'signature') ORDER BY name"
            if db.execute(query).fetchall() != fresh.db.execute(query).fetchall():
                return
            for query in _COMPARED:
                if not all(starmap(_same_row, zip_longest(db.execute(query), fresh.db.execute(query)))):
                    raise sqlite3.DatabaseError("it differs from the state")
    except sqlite3.Error as error:
        is_empty = "no such table" in str(error)
        if index_file.is_corruption(error) and not is_empty:
            yield Problem(INDEX, f"the index is damaged: {error}")


def _same_row(kept: tuple[Any, ...] | None, fresh: tuple[Any, ...] | None) -> bool:
    """Return whether two index rows are equal, ignoring the order of keys in a JSON body."""
    if kept == fresh or not kept or not fresh or not isinstance(fresh[-1], int):
        return kept == fresh
    return kept[:-2] == fresh[:-2] and text.json_equal(parse_row(*kept[-2:]), parse_row(*fresh[-2:]))


_COMPARED = (
    "SELECT kind, key, sort, body, seal FROM docs ORDER BY kind, key",
    "SELECT tag, tags.sort, key FROM tags LEFT JOIN docs USING (n) ORDER BY tag, tags.sort",
    "SELECT key, terms FROM words LEFT JOIN docs ON n = words.rowid ORDER BY kind, key",
    "SELECT path, body, seal FROM files ORDER BY path",
)


def sound_index(repo: Repo, tip: str) -> Index | None:
    """Return the index, held at this commit until it is closed, if it matches the commit's files. Otherwise None.

    This is the quick check. Only valid documents enter the index, so if the two match, nothing needs validating
    again.
    """
    local = Local(repo.local_dir)
    if not os.path.exists(local.path(index_file.NAME)):
        return None
    # A file may hold any JSON, which the kinds' own functions then fail on in any way.
    failures = (sqlite3.Error, OSError, DamagedObject, TurError, ValueError, LookupError, TypeError)
    with contextlib.ExitStack() as stack, log.ignoring(*failures, AttributeError, RecursionError):
        index = stack.enter_context(contextlib.closing(index_file.on_disk(local)))
        index.begin(write=False)
        if index.meta("commit") == tip and not index.damage() and _rows_agree(repo, tip, index):
            stack.pop_all()
            return index
    return None


def _rows_agree(repo: Repo, tip: str, index: Index) -> bool:
    """Return whether the index's rows, tags and terms are exactly those of a commit's files."""
    db = index.db
    index_file.check_integrity(db)
    listing = [(path, blob) for path, _, blob in bulk_reads.changes(repo, None, tip) if blob]
    rows = {
        (kind, key): rest
        for kind, key, *rest in db.execute("SELECT kind, key, n, sort, body, seal FROM docs")
    }
    files = {
        path: parse_row(*rest)["source"] for path, *rest in db.execute("SELECT path, body, seal FROM files")
    }
    tags: set[tuple[str, str, int]] = set()
    terms: dict[int, str] = {}
    for (path, blob), data in zip(
        listing, bulk_reads.blobs(repo, [blob for _, blob in listing]), strict=True
    ):
        if repo.blob_id(data) != blob:
            return False
        found = model.locate(path)
        if found:
            kind = found[0]
            doc = json.loads(data.decode())
            entry = entry_for(kind, doc)
            n, sort, body, seal = rows.pop((kind.name, entry.key))
            if (
                sort != entry.sort
                or parse_row(body, seal) != doc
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
