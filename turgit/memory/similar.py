"""Finds the memories that a new one restates, or may contradict."""

from __future__ import annotations

import re

from turgit.memory import ranking, recall
from turgit.model.memory import Memory
from turgit.store.view import View

_NEGATION = re.compile(
    r"\b(?:not|no longer|no|never|cannot|\w+n['\u2019]t|avoid|without|disabled?)\b", re.IGNORECASE
)
_ALWAYS = re.compile(r"\b(?:always|enabled?)\b", re.IGNORECASE)


def _subject_and_negation(content: str) -> tuple[set[str], bool]:
    """Return a text's terms without its negations, and whether the text is negated."""
    subject = _ALWAYS.sub(" ", _NEGATION.sub(" ", content))
    return set(ranking.query_terms(subject)), len(_NEGATION.findall(content)) % 2 == 1


def _disagree(first: str, second: str) -> bool:
    ours, is_first_negated = _subject_and_negation(first)
    theirs, is_second_negated = _subject_and_negation(second)
    shared = len(ours & theirs)
    if is_first_negated != is_second_negated:
        return shared >= 2 and shared >= 0.6 * len(ours | theirs)
    # The same statement with one word, or one number, in place of another.
    return shared >= 2 and len(ours - theirs) == len(theirs - ours) == 1


def restatements(view: View, memory: Memory) -> list[Memory]:
    """Return the active memories that differ from this one only in type, case, spacing or punctuation."""

    def gist(content: str) -> list[str]:
        return [word.strip(".,;:!?\"'`") for word in content.casefold().split()]

    others = filter(None, (each.memory for each in recall.matches(view, memory["content"], 5)))
    return [
        each
        for each in others
        if each["id"] != memory["id"] and gist(each["content"]) == gist(memory["content"])
    ]


def likely_contradiction(view: View, memory: Memory) -> Memory | None:
    """Return a memory that seems to contradict this one. This is a guess, fit only for a warning."""
    for match in recall.matches(view, memory["content"], 5)[:6]:
        other = match.memory
        if other and other["id"] != memory["id"] and _disagree(memory["content"], other["content"]):
            return other
    return None
