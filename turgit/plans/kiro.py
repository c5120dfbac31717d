"""Reads the conventions of Kiro's `tasks.md`: numbers that need no indentation, optional tasks, and a fixed order."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from turgit import text
from turgit.exchange.batch import Batch
from turgit.exchange.import_limits import LinkCounter
from turgit.plans import order, title_ids
from turgit.plans.outline import Step

UNDER_WAY = "-"
"""The mark that means "cancelled" in any other plan."""
_PARALLEL = "(P) "
_OPTIONAL = re.compile(r"\\?\*\s+")


def recognises(source: str, name: str) -> bool:
    """Return whether a plan is in Kiro's folder, or has Kiro's numbered tasks that cite requirements."""
    if "/.kiro/specs/" in os.path.abspath(name).replace(os.sep, "/"):
        return True
    cites = re.search(r"(?m)^[ \t]++[-*+] [_*]Requirements: .*[_*][ \t]*$", source)
    return bool(cites and re.search(r"(?m)^[-*+] \[.?\] 1\. ", source))


def apply_conventions(steps: list[Step], counter: LinkCounter, batch: Batch) -> None:
    """Give the steps their numbers as ids, put `2.1` below a `2` that has no text of its own, and chain them."""
    optional = []
    for step in steps:
        star = _OPTIONAL.match(step.title)
        if star:
            step.title = step.title[star.end() :]
            step.fields["labels"] = [*step.fields.get("labels", ()), "optional"]
            if step.is_open:
                optional.append(step.where)
    if optional:
        batch.warnings.append(
            f"{text.list_first(optional, 1)}: an optional task is run like the others, and has the label `optional`"
        )
    title_ids.extract(steps)
    groups: dict[str, Step] = {}
    for step, following in pairwise(steps):
        is_bare = not (step.is_heading or step.fields["objective"] or step.fields["work_items"])
        if is_bare and step.written_id and following.written_id.startswith(f"{step.written_id}."):
            step.is_heading = True
            groups[step.written_id] = step
        following.parent = groups.get(following.written_id.rpartition(".")[0], following.parent)
    # cc-sdd writes Kiro's format, with `(P)` for a task that may run beside its neighbours.
    parallel = {step for step in steps if step.title.startswith(_PARALLEL)}
    for step in parallel:
        step.title = step.title.removeprefix(_PARALLEL)
    if parallel:
        order.follow([step for step in steps if not step.is_heading], [], parallel, counter)
    else:
        order.chain(steps)
