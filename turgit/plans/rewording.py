"""Recognises a title that was reworded between two imports of a plan."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import TypeVar

_MAX_COMPARISONS = 40_000
"""Up to this many, every new title is compared with every old one."""
_CANDIDATES = 8
_MAX_VOTES = 400
New = TypeVar("New")
Old = TypeVar("Old")


def similarity(first: str, second: str) -> float:
    """Return a score up to 1 if two titles differ only by a typo, or by added or dropped words. Otherwise return 0."""
    first = first.casefold()[:200]
    second = second.casefold()[:200]
    fewer, more = sorted((set(re.findall(r"\w+", each)) for each in (first, second)), key=len)
    has_same_words = fewer <= more and 2 * len(fewer) >= len(more)
    if not has_same_words and re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return 0
    matcher = difflib.SequenceMatcher(None, first, second, autojunk=False)
    if has_same_words:
        return matcher.ratio()
    if matcher.quick_ratio() < 0.9:
        return 0
    return matcher.ratio() if matcher.ratio() >= 0.9 else 0


def differs_by_typo(first: str, second: str) -> bool:
    """Return whether two titles are equal but for case, punctuation, and one added letter or two swapped ones."""
    short, long = sorted((re.sub(r"\W", "", each.casefold()) for each in (first, second)), key=len)
    start = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    short, long = short[start:], long[start:]
    if not long:
        return True
    is_swap = long[:2].isalpha() and short == long[:2][::-1] + long[2:]
    return is_swap or (long[0].isalpha() and short == long[1:])


def find_pairs(
    new: list[New], old: list[Old], new_text: Callable[[New], str], old_text: Callable[[Old], str]
) -> list[tuple[New, Old]]:
    """Pair new and old entries whose texts are similar. The closest come first, and no entry is used twice."""
    new_texts = [new_text(each) for each in new]
    old_texts = [old_text(each) for each in old]
    scores = []
    for i, j in _candidates(new_texts, old_texts):
        score = similarity(new_texts[i], old_texts[j])
        if score:
            scores.append((-score, i, j))
    pairs: dict[int, int] = {}
    used = set()
    for _, i, j in sorted(scores):
        if i not in pairs and j not in used:
            pairs[i] = j
            used.add(j)
    return [(new[i], old[j]) for i, j in pairs.items()]


def _candidates(new: list[str], old: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of the texts to compare. In long lists, those are the ones that share the most rare words."""
    if len(new) * len(old) <= _MAX_COMPARISONS:
        yield from product(range(len(new)), range(len(old)))
        return
    positions: dict[str, list[int]] = {}
    for j, title in enumerate(old):
        for key in _search_keys(title):
            positions.setdefault(key, []).append(j)
    for i, title in enumerate(new):
        votes: Counter[int] = Counter()
        remaining = _MAX_VOTES
        for found in sorted((positions.get(key, []) for key in _search_keys(title)), key=len):
            remaining -= len(found)
            if remaining < 0:
                break
            votes.update(found)
        likely = {j for j, _ in votes.most_common(_CANDIDATES)}
        if i < len(old):
            likely.add(i)
        yield from ((i, j) for j in likely)


def _search_keys(title: str) -> list[str]:
    """Return a title's words and pairs of words, and its two ends, for scripts that have no spaces."""
    title = title.casefold()[:200]
    words = re.findall(r"\w+", title)
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words)), title[:8], title[-8:]]))
