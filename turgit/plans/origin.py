"""What a task records about the plan that it came from.

Its `source` has the plan's prefix and file, and under `planned` a short hash of each value that the plan gave it.
By these fingerprints, the next import can tell which values the plan changed.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from turgit import text
from turgit.model.kind import Doc
from turgit.model.task import Task

if TYPE_CHECKING:
    from turgit.plans.outline import Step

PLAN = "plan"
"""The value of `imported.from` for every plan format, so that a plan may change its format."""
RULE_WORDS = r"(?i)rule|constraint|convention|guideline|principle|criteria|\bdone\b|scope|non-goal|important"
"""Matches the title of a section that has rules, and not only background."""


def fingerprint(value: object) -> str:
    """Return a short hash of a value."""
    return _hash(str(value))


@lru_cache(maxsize=4096)
def _hash(value: str) -> str:
    return text.hex_digest(value.encode("utf-8", "replace"))[:8]


def source_of(task: Task) -> Mapping[str, object]:
    """Return what a plan's import recorded in the task, or {} if the task did not come from a plan."""
    if task.get("imported", {}).get("from") != PLAN:
        return {}
    return task.get("source", {})


def texts_of(task: Task, key: str) -> list[str]:
    """Return the plan's `context` or `criteria` that the task holds."""
    found = source_of(task).get(key)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def split_rules(texts: list[str]) -> tuple[list[str], list[str]]:
    """Split a plan's `context` into its opening and rules, which come first, and the other sections."""
    count = 0
    for position, body in enumerate(texts, 1):
        title = body.partition("\n")[0]
        if not title.endswith(":") or position == 1 or re.search(RULE_WORDS, title):
            count = position
    return texts[:count], texts[count:]


def fingerprints_of(task: Task) -> Doc:
    """Return the fingerprints of the values that the plan last gave the task, by field."""
    found = source_of(task).get("planned")
    return found if isinstance(found, dict) else {}


def parent_fingerprint(step: Step) -> str:
    """Return the fingerprint of the title of the step's parent."""
    return fingerprint(step.parent and step.parent.title)
