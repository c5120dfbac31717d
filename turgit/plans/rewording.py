"""Recognises a title that was reworded between two imports of a plan."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable
from typing import TypeVar

_MAX_COMPARISONS = 40_000
New = TypeVar("New")
Old = TypeVar("Old")


def similarity(first: str, second: str) -> float:
    """Return a score up to 1 if two titles differ only by a typo, or by added or dropped words. Otherwise return 0."""
    first = first.casefold()[:200]
    second = second.casefold()[:200]
    fewer, more = sorted((set(re.findall(r"\w+", each)) for each in (first, second)), key=len)
    matcher = difflib.SequenceMatcher(None, first, second, autojunk=False)
    if fewer <= more and 2 * len(fewer) >= len(more):
        return matcher.ratio()
    if re.findall(r"\d+", first) != re.findall(r"\d+", second) or matcher.quick_ratio() < 0.9:
        return 0
    return matcher.ratio() if matcher.ratio() >= 0.9 else 0


def find_pairs(
    new: list[New], old: list[Old], new_text: Callable[[New], str], old_text: Callable[[Old], str]
) -> list[tuple[New, Old]]:
    """Pair new and old entries whose texts are similar. The closest come first, and no entry is used twice."""
    if len(new) * len(old) > _MAX_COMPARISONS:
        return []
    scores = []
    for i, first in enumerate(new):
        for j, second in enumerate(old):
            score = similarity(new_text(first), old_text(second))
            if score:
                scores.append((-score, i, j))
    pairs: dict[int, int] = {}
    for _, i, j in sorted(scores):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return [(new[i], old[j]) for i, j in pairs.items()]
