"""Scores how well a text answers a question: BM25, tuned for texts from a line to a page long.

`python -m tests.bench.relevance` measures what each refinement gains.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from turgit import words
from turgit.store.search import Found

K1 = 1.2
B = 0.6
PASSAGE = 40  # terms. A longer text gets half of its score from its best passage of this length.
MAX_TERMS = 32
_STOP_WORD_TEXT = """
a about after again all also am an and any are as at be been being but by can could did do does doing for
from had has have he her here his how i if in into is it its just me might must my of on or our please s
shall she should so some such t tell than that the their them then there these they this those to us was we
were what when where which who whom whose why will with would you your
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


def key_words(question: str) -> list[str]:
    """Return the question's words without stop words, or all of them if it has only stop words."""
    every = words.split(question[:4000], is_query=True)
    return [word for word in every if word not in _STOP_WORDS] or every


def query_terms(question: str) -> list[str]:
    """Return the distinct stems of the question's key words."""
    return list(dict.fromkeys(words.stems(key_words(question))))[:MAX_TERMS]


class Scorer:
    """Scores texts against one question's terms."""

    def __init__(self, terms: Sequence[str], searches: Sequence[Found]) -> None:
        """Pool the statistics of all stores, so that their scores are comparable."""
        texts = sum(each.texts for each in searches)
        self.average_length = sum(each.total_terms for each in searches) / max(texts, 1) or 1.0
        frequencies = {term: sum(each.frequencies.get(term, 0) for each in searches) for term in terms}
        self.idf = {term: math.log(1 + (texts - n + 0.5) / (n + 0.5)) for term, n in frequencies.items() if n}

    def _bm25(self, found: Sequence[str], length: int) -> float:
        norm = K1 * (1 - B + B * length / self.average_length)
        return sum(
            self.idf[term] * count * (K1 + 1) / (count + norm) for term, count in Counter(found).items()
        )

    def score(self, text: Sequence[str]) -> float:
        """Return the relevance of a text, given as its terms."""
        places = [(n, term) for n, term in enumerate(text) if term in self.idf][:400]
        score = self._bm25([term for _, term in places], len(text))
        if len(text) > PASSAGE and places:
            passages = (
                [term for n, term in places[k : k + PASSAGE] if n < start + PASSAGE]
                for k, (start, _) in enumerate(places)
            )
            score = (score + max(self._bm25(passage, PASSAGE) for passage in passages)) / 2
        return score
