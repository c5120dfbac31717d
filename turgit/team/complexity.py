"""Judges from its description whether a task needs a plan first. `docs/reference/coordination.md` states the rules."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from turgit.store.operation import WorkspaceProtocol, procedure

if TYPE_CHECKING:
    from turgit.model.results import Complexity

TRIVIAL, SIMPLE, COMPLEX = "trivial", "simple", "complex"

_BROAD = (
    r"refactor\w*|migrat(?:e|es|ing|ion|ions)|re-?(?:design|architect|writ|structur)\w*|architect\w*|overhaul\w*|"
    r"design|integrat(?:e|ing)|concurren\w+|distributed|end-to-end|across|multiple|entire|throughout"
)
_SMALL = r"typos?|spelling|whitespace|formatting|comments?|docstrings?|rename|bump|wording|readme|one-liner?"


def classify(words: str) -> Complexity:
    """Classify a description as trivial, simple or complex, and give the reasons."""
    lower = words.lower()
    # Scripts without spaces count two characters as a word.
    length = len(lower.split()) + len(re.findall(r"[\u3040-\u9fff]", lower)) // 2
    steps = len(re.findall(r"^ *(?:[-*]|\d{1,3}[.)]) |\b(?:then|afterwards|finally)\b", lower, re.MULTILINE))
    files = {word for word in lower.split() if re.search(r"\w/\w|\w\.[a-z]{1,4}[,.;]?$", word[-100:])}
    broad = re.search(rf"\b(?:{_BROAD})\b", lower)
    small = re.search(rf"\b(?:{_SMALL})\b", lower) if length <= 15 else None
    # "Fix a typo in the migration guide" is about a typo.
    small_comes_first = small and broad and small.start() < broad.start()
    if broad and small_comes_first and broad[0] not in ("across", "entire", "throughout"):
        broad = None
    reasons = []
    if broad:
        reasons.append(f"it says {broad[0]!r}")
    if length > 60:
        reasons.append(f"it has {length} words")
    if steps >= 3:
        reasons.append(f"it lists {steps} steps")
    if len(files) >= 4:
        reasons.append(f"it names {len(files)} files")
    if reasons:
        return {"complexity": COMPLEX, "reasons": reasons}
    if small:
        return {"complexity": TRIVIAL, "reasons": [f"it is short, and says {small[0]!r}"]}
    return {"complexity": SIMPLE, "reasons": []}


@procedure
def judge(ws: WorkspaceProtocol, *, text: str) -> Complexity:
    """Judge whether a piece of work is trivial, simple or complex."""
    return classify(text)
