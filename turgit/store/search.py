"""Full-text search of the index. It narrows the field, and leaves the final order to the caller."""

import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from turgit.model import KINDS
from turgit.model.kind import AnyKind
from turgit.store.index import Index, parse_row


class Hit(NamedTuple):
    """A document that a search found, with all its search terms."""

    kind: AnyKind
    doc: Any
    terms: list[str]


class Found(NamedTuple):
    """The hits of a search, and the statistics for ranking them again."""

    hits: list[Hit]
    frequencies: dict[str, int]
    """For each term, how many texts hold it."""
    texts: int
    total_terms: int


def in_memories(index: Index, terms: Sequence[str], limit: int) -> Found:
    """Return the memories and concepts that BM25 ranks first for any of these terms."""
    texts = index.meta("texts") or 0
    total = index.meta("terms") or 0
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
        hits = [Hit(KINDS[kind], parse_row(body, seal), words.split()) for kind, body, seal, words in rows]
    except (KeyError, AttributeError) as error:
        raise sqlite3.DatabaseError("the words of the index are damaged") from error
    return Found(hits, frequencies, texts, total)


def in_prose(index: Index, words: Sequence[str], limit: int) -> list[tuple[AnyKind, Any, float, str]]:
    """Return the notes and tasks that BM25 ranks first for any of these words, with scores and best passages."""
    expression = " OR ".join(f'"{word}"' for word in words)
    best = (
        "SELECT rowid AS n, -rank AS score, snippet(prose, 0, '', '', '…', 48) AS passage "
        "FROM prose WHERE prose MATCH ? ORDER BY rank LIMIT ?"
    )
    query = f"SELECT kind, body, seal, score, passage FROM ({best}) JOIN docs USING (n) ORDER BY score DESC"
    rows = index.db.execute(query, (expression, limit)) if words else ()
    return [(KINDS[kind], parse_row(body, seal), score, passage) for kind, body, seal, score, passage in rows]
