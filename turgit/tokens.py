"""Estimates how many tokens a text costs. Tokenizers differ, so it errs on the high side."""

from __future__ import annotations

import math
import re
from bisect import bisect_right

# Tokenizers cut at changes of case, at digits and at punctuation, which is why code and hashes cost more.
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,4}| ?[A-Z]{1,2}|[0-9]{1,2}|[\x00-\x7f]")
# Letters that spell no word, as in generated ids, are cut finer still.
_RANDOM_LETTERS = re.compile(r"[b-df-hj-np-tv-xz]{4}|[jqxz][b-df-hj-np-tv-z]|[0-9][A-Za-z]|[a-z][A-Z]")

# The cost of a character outside ASCII in halves of a token, by its length in UTF-8. A rare one costs a token a byte.
_HALF_TOKENS = {1: 0, 2: 3, 3: 5, 4: 8}


def estimate(text: str) -> int:
    """Return a high estimate of the number of tokens in a text."""
    count = len(_PIECE.findall(text)) + len(_RANDOM_LETTERS.findall(text))
    if not text.isascii():
        halves = sum(_HALF_TOKENS[len(char.encode("utf-8", "surrogatepass"))] for char in text)
        count += math.ceil(halves / 2)
    return max(count, math.ceil(len(text) / 4))


def clip(text: str, most: float) -> str:
    """Cut a text to at most `most` tokens, with an ellipsis if anything was cut."""
    if estimate(text) <= most:
        return text
    length = bisect_right(range(min(len(text), int(4 * most))), most, key=lambda n: estimate(text[:n] + "…"))
    return text[: max(length - 1, 0)] + "…"
