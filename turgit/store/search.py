"""Full-text search of the index. It narrows the field, and leaves the final order to the caller."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from turgit.kinds import KINDS, Doc, Kind
from turgit.store.index import Index, parsed


class Hit(NamedTuple):
    kind: Kind
    doc: Doc
    terms: list[str]


class Found(NamedTuple):
    hits: list[Hit]
    frequencies: dict[str, int]
    """For each term, how many texts hold it."""
    texts: int
    total_terms: int


def search(index: Index, terms: Sequence[str], limit: int) -> Found:
    """The documents that BM25 ranks first for any of these terms."""
    texts, total = index.meta("texts") or 0, index.meta("terms") or 0
    if not texts or not terms:
        return Found([], {}, texts, total)
    counts = (
        index.db.execute("SELECT term, doc FROM word_counts WHERE term = ?", (term,)).fetchone()
        for term in terms
    )
    frequencies = dict(filter(None, counts))
    if not frequencies:
        return Found([], {}, texts, total)
    # Terms hold only letters and digits, so quoting them leaves no query syntax.
    expression = " OR ".join(f'"{term}"' for term in frequencies)
    best = "SELECT rowid AS n FROM words WHERE words MATCH ? ORDER BY bm25(words), rowid DESC LIMIT ?"
    query = f"SELECT kind, body, seal, (SELECT terms FROM words WHERE rowid = n) FROM ({best}) JOIN docs USING (n)"
    rows = index.db.execute(query, (expression, limit))
    try:
        hits = [Hit(KINDS[kind], parsed(body, seal), words.split()) for kind, body, seal, words in rows]
    except (KeyError, AttributeError) as error:
        raise sqlite3.DatabaseError("the words of the index are damaged") from error
    return Found(hits, frequencies, texts, total)
