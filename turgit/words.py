"""Turns text into the terms that recall matches. The index and the query go through the same steps."""

from __future__ import annotations

import re
import unicodedata
from functools import cache

try:
    from Stemmer import Stemmer
except ImportError:  # the same algorithm in plain Python, for a Python that PyStemmer has no wheel for
    from snowballstemmer import stemmer as Stemmer

# Scripts that put no space between words: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})|_+")
_WORD = re.compile(r"\w+")
_MAX_WORD_LENGTH = 64
_stemmer = cache(lambda: Stemmer("english"))
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})


def _pieces(text: str) -> list[str]:
    """Split a text into runs of word characters, without accents."""
    if text.isascii():
        return _WORD.findall(text)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    # Marks that spell vowels, as in Devanagari, belong to their word.
    return re.findall(
        rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+",
        unicodedata.normalize("NFC", bare),
    )


def split(text: str, is_query: bool = False) -> list[str]:
    """Return a text's words in lower case. A name such as `getUserName` gives its parts, and then the whole."""
    found: list[str] = []
    for piece in _pieces(text):
        if not piece.isascii() and re.match(f"[{_UNSPACED}]", piece):
            pairs = [piece[n : n + 2] for n in range(len(piece) - 1)]
            # With no word boundaries to go by, pairs stand in for words. Some words are one character.
            found += (pairs or [piece]) if is_query else [*pairs, *piece]
        elif piece.islower() and "_" not in piece:
            found.append(piece)
        else:
            parts = [part for part in _CAMEL.split(piece) if part]
            found += [*parts, "".join(parts)] if len(parts) > 1 else parts
    return [
        (word.lower() if word.isascii() else word.casefold().translate(_PLAIN_LETTERS))[:_MAX_WORD_LENGTH]
        for word in found
    ]


def stems(words: list[str]) -> list[str]:
    """Return the English stem of each word."""
    return list(_stemmer().stemWords(words))


def terms(text: str) -> list[str]:
    """Return the search terms of a text: its words, stemmed."""
    return stems(split(text))
