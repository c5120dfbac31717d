"""A disposable SQLite copy of the state at one commit, so that a read costs the same at any size.

A transaction changes it in step with its own changes, inside an SQLite transaction that is committed only
after the ref has moved. So queries see the transaction's writes, and the index is never ahead of the ref.
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

from turgit import log, model, text, words
from turgit.model.kind import AnyKind, D, Doc, Json, Kind, Tags
from turgit.version import __version__


def _signature() -> str:
    """Return a checksum of the code that decides what the index holds. An index from other code is rebuilt."""
    folder = model.__path__[0]
    paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".py")]
    checksum = 0
    for path in (*paths, __file__, os.path.join(folder, os.pardir, "words.py")):
        with open(path, "rb") as file:
            checksum = crc32(file.read(), checksum)
    return f"{__version__} {checksum}"


_SIGNATURE = _signature()
_TABLES = {
    "meta": "(name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "docs": "(n INTEGER PRIMARY KEY, kind TEXT, key TEXT, sort TEXT, body TEXT, seal INTEGER, "
    "UNIQUE (kind, key), UNIQUE (kind, sort))",
    "tags": "(tag TEXT, sort TEXT, n INTEGER, PRIMARY KEY (tag, sort)) WITHOUT ROWID",
    "files": "(path TEXT PRIMARY KEY, body TEXT, seal INTEGER) WITHOUT ROWID",
    "damage": "(path TEXT PRIMARY KEY, reason TEXT) WITHOUT ROWID",
    "history": "(n INTEGER PRIMARY KEY, body TEXT, seal INTEGER)",
    "mentions": "(tag TEXT, n INTEGER, PRIMARY KEY (tag, n)) WITHOUT ROWID",
    "sessions": "(id TEXT PRIMARY KEY COLLATE NOCASE, agent TEXT COLLATE NOCASE, n INTEGER) WITHOUT ROWID",
}
_SCHEMA = {
    **{name: f"CREATE TABLE {name} {columns}" for name, columns in _TABLES.items()},
    "word_counts": "CREATE VIRTUAL TABLE word_counts USING fts5vocab(words, row)",
    "words": "CREATE VIRTUAL TABLE words USING fts5(terms, tokenize = 'ascii')",
    "prose": "CREATE VIRTUAL TABLE prose USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2')",
}
_DECODER = json.JSONDecoder()
_BAD_CHECKSUM = "a row doesn't match its checksum"


def with_checksum(doc: Json) -> tuple[str, int]:
    """Return a row's JSON and its checksum. Without that, a write could carry a corrupt row into the state."""
    body = text.compact(doc)
    return body, crc32(body.encode())


def parse_row(body: str, seal: int) -> Any:
    """Parse a row's JSON, or raise a database error if it doesn't match its checksum."""
    if type(body) is not str or crc32(body.encode()) != seal:
        raise sqlite3.DatabaseError(_BAD_CHECKSUM)
    return _DECODER.raw_decode(body)[0]


class Entry(NamedTuple):
    """The key, sort order, tags and search terms by which the index finds a document."""

    key: str
    sort: str
    tags: set[str]
    terms: list[str] | None


def entry_for(kind: AnyKind, doc: Json) -> Entry:
    """Compute the index entry of a document."""
    key = _key(kind.id_of(doc))
    terms = None
    searchable = kind.words(doc) if kind.words else ""
    if searchable:
        terms = words.terms(searchable)
    return Entry(key, f"{kind.order(doc)} {key}", _tags(kind, doc), terms)


class Index:
    """A connection to the index. Opening it creates the tables if they are missing or outdated."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        try:
            if not self._is_current():
                self.begin(write=True)
                if not self._is_current():
                    self._create()
                self.db.commit()
        except BaseException:
            db.close()
            raise

    def _is_current(self) -> bool:
        """Return whether this version of the code built the index."""
        schema = {statement for (statement,) in self.db.execute("SELECT sql FROM sqlite_master")}
        return schema.issuperset(_SCHEMA.values()) and self.meta("signature") == _SIGNATURE

    def _create(self) -> None:
        """Drop and recreate all tables."""
        log.debug("creating the index anew: it is missing, or other code built it")
        for name, statement in _SCHEMA.items():
            self.db.execute(f"DROP TABLE IF EXISTS {name}")
            self.db.execute(statement)
        self.set_meta("signature", _SIGNATURE)

    def begin(self, write: bool) -> None:
        """Start an SQLite transaction. With `write`, take the write lock at once."""
        self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def close(self) -> None:
        """Close the connection, dropping what was not committed."""
        with contextlib.suppress(sqlite3.Error):
            self.db.close()

    def release(self) -> None:
        """End a use that raised no error. Unlike `close`, this lets `index_pool` keep the connection."""
        self.close()

    def clear(self) -> None:
        """Remove all documents and files. The history tables stay."""
        for name in ("docs", "tags", "files", "damage", "words", "prose"):
            self.db.execute(f"DELETE FROM {name}")
        for name in ("commit", "texts", "terms"):
            self.set_meta(name, None)

    def drop_corrupt_rows(self) -> None:
        """Delete the documents and files that don't match their checksums."""
        self.db.create_function("crc32", 1, crc32)
        for table in ("docs", "files"):
            self.db.execute(f"DELETE FROM {table} WHERE crc32(CAST(body AS BLOB)) != seal")

    def meta(self, name: str) -> Any:
        """Return a fact about the index itself, such as the `commit` that it reflects, or None."""
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_meta(self, name: str, value: str | int | None) -> None:
        """Store a fact about the index itself."""
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))

    def get(self, kind: Kind[D, ...], doc_id: str) -> D | None:
        """Return a document by its id in any letter case, or None."""
        row = self._row(kind, doc_id)
        return parse_row(*row[2:]) if row else None

    def keys(self, kind: AnyKind) -> set[str]:
        """Return the ids of all documents of a kind, in lower case."""
        return {key for (key,) in self.db.execute("SELECT key FROM docs WHERE kind = ?", (kind.name,))}

    def _row(self, kind: AnyKind, doc_id: str) -> Any:
        """Return a document's row number, sort key, JSON and checksum, or None."""
        query = "SELECT n, sort, body, seal FROM docs WHERE kind = ? AND key = ?"
        return self.db.execute(query, (kind.name, _key(doc_id))).fetchone()

    def put(self, kind: AnyKind, doc: Json) -> None:
        """Add or replace a document, with its tags and search text."""
        self.delete(kind, kind.id_of(doc))
        self.add(kind, doc)

    def add(self, kind: AnyKind, doc: Json) -> None:
        """Add a document that is not in the index yet."""
        self.add_all(kind, [(doc, text.compact(doc).encode())])

    def add_all(self, kind: AnyKind, docs: Iterable[tuple[Json, bytes]]) -> None:
        """Add documents that are not in the index yet, each with its compact JSON."""
        rows = []
        tag_rows = []
        prose_rows = []
        (last,) = self.db.execute("SELECT coalesce(max(n), 0) FROM docs").fetchone()
        for n, (doc, body) in enumerate(docs, last + 1):
            key, sort, tags, terms = entry_for(kind, doc)
            rows.append((n, kind.name, key, sort, body.decode(), crc32(body)))
            tag_rows += [(tag, sort, n) for tag in tags]
            if kind.prose and (prose := kind.prose(doc)):
                prose_rows.append((n, prose))
            if terms is not None:
                self.db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (n, " ".join(terms)))
                self._count_text(1, len(terms))
        self.db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?)", rows)
        self.db.executemany("INSERT INTO tags VALUES (?, ?, ?)", tag_rows)
        if prose_rows:  # even preparing the statement opens the full-text table
            self.db.executemany("INSERT INTO prose (rowid, text) VALUES (?, ?)", prose_rows)

    def _count_text(self, texts: int, terms: int) -> None:
        """Adjust the totals of texts and terms that ranking needs."""
        for name, more in (("texts", texts), ("terms", terms)):
            self.set_meta(name, (self.meta(name) or 0) + more)

    def delete(self, kind: AnyKind, doc_id: str) -> None:
        """Remove a document, with its tags and search text, if it is there."""
        row = self._row(kind, doc_id)
        if row is None:
            return
        n, sort, body, seal = row
        tags = [(tag, sort) for tag in _tags(kind, parse_row(body, seal))]
        self.db.executemany("DELETE FROM tags WHERE tag = ? AND sort = ?", tags)
        self.db.execute("DELETE FROM docs WHERE n = ?", (n,))
        if kind.prose:
            self.db.execute("DELETE FROM prose WHERE rowid = ?", (n,))
        if kind.words:
            for (terms,) in self.db.execute("SELECT terms FROM words WHERE rowid = ?", (n,)).fetchall():
                self.db.execute("DELETE FROM words WHERE rowid = ?", (n,))
                self._count_text(-1, -len(terms.split()))

    def scan(self, kind: Kind[D, ...], where: Json) -> Iterator[D]:
        """Yield the matching documents in their kind's order. Pages are read lazily, so the caller may stop or
        write.
        """
        return islice(self._pages(kind, where, bool(where.get("reverse"))), where.get("limit"))

    def _pages(self, kind: Kind[D, ...], where: Json, reverse: bool) -> Iterator[D]:
        """Yield the matching documents, reading them in pages of growing size."""
        source, values = self._source(kind, where, with_rows=True)
        low, high = where.get("since", ""), "\U0010ffff"
        page = 16
        while True:
            query = f"SELECT main.sort, body, seal {source} AND main.sort > ? AND main.sort < ? ORDER BY 1"
            rows = self.db.execute(f"{query} {'DESC' if reverse else ''} LIMIT {page}", (*values, low, high))
            found = rows.fetchall()
            yield from (parse_row(body, seal) for _, body, seal in found)
            if len(found) < page:
                return
            low, high = (low, found[-1][0]) if reverse else (found[-1][0], high)
            page = min(page * 4, 1024)

    def texts(self, kind: AnyKind, where: Json) -> Iterator[tuple[str, bytes]]:
        """Yield the sort key and unparsed JSON of each document with these tags, in order."""
        source, values = self._source(kind, where, with_rows=True)
        query = f"SELECT main.sort, CAST(body AS BLOB), seal {source} ORDER BY 1"
        for sort, body, seal in self.db.execute(query, values):
            if body is None or crc32(body) != seal:
                raise sqlite3.DatabaseError(_BAD_CHECKSUM)
            yield sort, body

    def count(self, kind: AnyKind, where: Json) -> int:
        """Count the documents with these tags."""
        source, values = self._source(kind, where)
        since = where.get("since", "")
        return int(self.db.execute(f"SELECT count(*) {source} AND sort > ?", (*values, since)).fetchone()[0])

    @staticmethod
    def _source(kind: AnyKind, given: Json, with_rows: bool = False) -> tuple[str, list[str]]:
        """Return the SQL `FROM … WHERE …` that selects documents by their tags, and its parameters."""
        where = [
            pair for pair in given.items() if pair[1] is not None and pair[0] not in Tags.__annotations__
        ]
        if not where:
            return "FROM docs AS main WHERE kind = ?", [kind.name]
        also = ""
        for name, _ in where[1:]:
            test = "NOT EXISTS" if name.startswith("not_") else "EXISTS"
            also += f" AND {test} (SELECT 1 FROM tags WHERE tag = ? AND sort = main.sort)"
        tags = [tag_of(kind.name, name.removeprefix("not_"), value) for name, value in where]
        rows = "LEFT JOIN docs USING (n)" if with_rows else ""
        return f"FROM tags AS main {rows} WHERE tag = ?{also}", tags

    def ids_near(self, kind: AnyKind, doc_id: str, reach: int) -> list[str]:
        """Return up to `reach` keys on each side of an id in sort order, as candidates for a misspelled id."""
        query = "SELECT key FROM docs WHERE kind = ? AND key {} ? ORDER BY key {} LIMIT ?"
        values = (kind.name, _key(doc_id), reach)
        return [
            key
            for way in (("<", "DESC"), (">=", ""))
            for (key,) in self.db.execute(query.format(*way), values)
        ]

    def file(self, path: str) -> tuple[str, Doc] | None:
        """Return the text and parsed content of a file at the tree's root, or None."""
        row = self.db.execute("SELECT body, seal FROM files WHERE path = ?", (path,)).fetchone()
        file = parse_row(*row) if row else None
        return (file["source"], file["content"]) if file else None

    def set_file(self, path: str, file: tuple[str, Doc] | None) -> None:
        """Store the text and parsed content of a file at the tree's root, or with None remove it."""
        self.db.execute("DELETE FROM files WHERE path = ?", (path,))
        if file:
            row = with_checksum({"source": file[0], "content": file[1]})
            self.db.execute("INSERT INTO files VALUES (?, ?, ?)", (path, *row))

    def damage(self) -> dict[str, str]:
        """Return the reason for each file of the tree that is not valid, by path."""
        return dict(self.db.execute("SELECT path, reason FROM damage"))

    def set_damage(self, path: str, reason: str | None) -> None:
        """Record why a file is not valid, or with None clear that record."""
        self.db.execute("DELETE FROM damage WHERE path = ?", (path,))
        if reason:
            self.db.execute("INSERT INTO damage VALUES (?, ?)", (path, text.printable(reason)))


def _key(value: str) -> str:
    """Return a value in the case-insensitive form that the index stores."""
    # A lookup may carry the invalid bytes of an argument, which SQLite would refuse.
    return value.lower() if value.isascii() else value.casefold().encode("utf-8", "replace").decode()


@lru_cache(maxsize=4096)
def tag_of(kind_name: str, name: str, value: str) -> str:
    """Return the string under which the index stores one value of a tag."""
    return f"{kind_name} {name} {_key(value)}"


def _tags(kind: AnyKind, doc: Json) -> set[str]:
    """Return a document's tags as the index stores them."""
    tags: Json = kind.tags(doc)
    return {
        tag_of(kind.name, name, value)
        for name, values in tags.items()
        if values
        for value in ((values,) if isinstance(values, str) else values)
    }
