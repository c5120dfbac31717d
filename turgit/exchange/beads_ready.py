"""Keeps out of the ready work whatever Beads keeps out of its own."""

from __future__ import annotations

import re
import time
from typing import NamedTuple

from turgit import text, times
from turgit.exchange import bounds, drafts
from turgit.exchange.batch import loosely
from turgit.exchange.drafts import Draft
from turgit.store import schema

_NO_WORK = ("gate", "molecule", "message", "mergerequest", "agent", "role", "rig")
_FLAGS = {"ephemeral": "a wisp", "wisp": "a wisp", "is_template": "a template"}
_FAILED = re.compile(
    r"(?is)Closed: .*(failed|rejected|won'?t ?fix|cancell?ed|abandoned|blocked|error|timeout|aborted)"
)


class Wait(NamedTuple):
    """A link that may block, and that `depends_on` can't take as it is."""

    issue: Draft
    kind: str
    other: str
    any_child_will_do: bool


def apply(issues: list[Draft], waits: list[Wait]) -> None:
    by_name = {each.name.lower(): each for each in issues}
    children: dict[str, list[Draft]] = {}
    for each in issues:
        children.setdefault(each.parent.lower(), []).append(each)
    for wait in waits:
        if wait.kind == "parent-child":
            children.setdefault(wait.other.lower(), []).append(wait.issue)
    counter = bounds.LinkCounter("the import")
    for wait in waits:
        other = by_name.get(wait.other.lower())
        if wait.kind == "waits-for":
            awaited = children.get(wait.other.lower(), [])
            counter.add(len(awaited))
            _wait_for_children(wait, other, awaited)
        elif wait.kind == "conditional-blocks":
            _wait_for_failure(wait, other)
        else:
            _wait_as_parent_does(wait.issue, other, by_name, counter)
    for each in filter(_is_open, issues):
        _defer(each, any(map(_is_open, children.get(each.name.lower(), ()))))


def _is_open(issue: Draft) -> bool:
    return not drafts.closed_as(issue.status)


def _is_set(issue: Draft, flag: str) -> bool:
    return flag in issue.entry.rest and schema.BOOLEANS.get(issue.entry.peek(flag).lower(), True)


def _wait_for_children(wait: Wait, other: Draft | None, children: list[Draft]) -> None:
    """It waits for the children of the other issue. While that has none, they may be yet to come."""
    children = [each for each in children if each is not wait.issue]
    if children and wait.any_child_will_do and not all(map(_is_open, children)):
        return
    if children:
        wait.issue.depends_on += [each.name for each in children]
    elif not other or wait.issue.parent != other.name:
        wait.issue.depends_on.append(wait.other)


def _wait_for_failure(wait: Wait, other: Draft | None) -> None:
    wait.issue.depends_on.append(wait.other)
    if other and (_is_open(other) or not any(map(_FAILED.match, other.fields["context_breadcrumbs"]))):
        wait.issue.defer(f"in Beads it runs only if {text.one_line(other.name, 130)} fails")


def _wait_as_parent_does(
    issue: Draft, parent: Draft | None, by_name: dict[str, Draft], counter: bounds.LinkCounter
) -> None:
    """A second parent has no place here, so the child takes over what blocks it."""
    seen = set()
    while parent and parent.name not in seen:
        seen.add(parent.name)
        counter.add(1 + len(parent.depends_on))
        issue.depends_on += [name for name in parent.depends_on if name != issue.name]
        parent = by_name.get(parent.parent.lower())


def _defer(issue: Draft, has_open_children: bool) -> None:
    entry = issue.entry
    kind = entry.peek("issue_type") or entry.peek("type")
    for flag, what in _FLAGS.items():
        if _is_set(issue, flag):
            issue.defer(f"in Beads it is {what}")
    if any(name.startswith("external:") for name in issue.depends_on):
        issue.defer("in Beads it waits for another project")
    # Open children keep a parent back by themselves, and a deferral would keep them back too.
    if not has_open_children:
        if loosely(kind) in _NO_WORK:
            issue.defer(f"in Beads it is of the type {kind.lower()}, which is never ready work")
        elif _is_set(issue, "pinned"):
            issue.defer("in Beads it is pinned")
        elif not (drafts.is_workable(issue.status) or drafts.is_put_aside(issue.status)):
            issue.defer(f"its status in the source is {text.one_line(issue.status, 40)}")
    if entry.peek("defer_until") and (issue.status == "deferred" or not drafts.is_put_aside(issue.status)):
        until = entry.time("defer_until", keep=True)
        if not until or times.seconds(until) > time.time():
            issue.defer("Beads has it deferred", until)
