"""Adds prerequisites and deferrals, so that an issue that is not ready in Beads is not ready here."""

from __future__ import annotations

import re
import time
from typing import NamedTuple

from turgit import times
from turgit.exchange import import_limits, statuses
from turgit.exchange.entries import as_list, fold_word
from turgit.exchange.trackers.drafts import Draft
from turgit.privacy import outgoing
from turgit.store import schema

_NON_WORK_TYPES = ("gate", "molecule", "message", "mergerequest", "agent", "role", "rig")
_FLAGS = {"ephemeral": "a wisp", "wisp": "a wisp", "is_template": "a template"}
_FAILED = re.compile(
    r"(?is)Closed: .*(failed|rejected|won'?t ?fix|cancell?ed|abandoned|blocked|error|timeout|aborted)"
)


class Wait(NamedTuple):
    """A Beads link that may block an issue, but has no direct equivalent in `depends_on`."""

    issue: Draft
    kind: str
    other: str
    any_child_will_do: bool


def apply_rules(issues: list[Draft], waits: list[Wait]) -> None:
    """Turn the `waits` into prerequisites, and defer the open issues that Beads does not list as ready."""
    by_name = {each.name.lower(): each for each in issues}
    children: dict[str, list[Draft]] = {}
    for each in issues:
        children.setdefault(each.parent.lower(), []).append(each)
    for wait in waits:
        if wait.kind == "parent-child":
            children.setdefault(wait.other.lower(), []).append(wait.issue)
    counter = import_limits.LinkCounter("the import")
    for wait in waits:
        other = by_name.get(wait.other.lower())
        if wait.kind == "waits-for":
            awaited = children.get(wait.other.lower(), [])
            counter.add(len(awaited))
            _wait_for_children(wait, other, awaited)
        elif wait.kind == "conditional-blocks":
            _wait_for_failure(wait, other)
        else:
            _inherit_prerequisites(wait.issue, other, by_name, counter)
    for each in filter(_is_open, issues):
        _defer_if_not_ready(each, any(map(_is_open, children.get(each.name.lower(), ()))))


def _is_open(issue: Draft) -> bool:
    return not statuses.closed_status(issue.status)


def _has_failed(issue: Draft) -> bool:
    """Return whether the issue is closed with a reason that Beads counts as a failure."""
    return not _is_open(issue) and any(map(_FAILED.match, as_list(issue.fields["context_breadcrumbs"])))


def _has_flag(issue: Draft, flag: str) -> bool:
    return flag in issue.entry.rest and schema.BOOLEANS.get(issue.entry.peek(flag).lower(), True)


def _wait_for_children(wait: Wait, other: Draft | None, children: list[Draft]) -> None:
    """Make the issue depend on the other issue's children, or on that issue itself while it has none."""
    children = [each for each in children if each is not wait.issue]
    if children and wait.any_child_will_do and not all(map(_is_open, children)):
        return
    if children:
        wait.issue.depends_on += [each.name for each in children]
    elif not other or wait.issue.parent != other.name:
        wait.issue.depends_on.append(wait.other)


def _wait_for_failure(wait: Wait, other: Draft | None) -> None:
    """Make the issue depend on the other one, and defer it unless the other one was closed as failed."""
    wait.issue.depends_on.append(wait.other)
    if other and not _has_failed(other):
        wait.issue.defer(f"in Beads it runs only if {outgoing.one_line(other.name, 130)} fails")


def _inherit_prerequisites(
    issue: Draft, parent: Draft | None, by_name: dict[str, Draft], counter: import_limits.LinkCounter
) -> None:
    """Copy the prerequisites of a second parent and its ancestors to the issue. A task has only one parent."""
    seen = set()
    while parent and parent.name not in seen:
        seen.add(parent.name)
        counter.add(1 + len(parent.depends_on))
        issue.depends_on += [name for name in parent.depends_on if name != issue.name]
        parent = by_name.get(parent.parent.lower())


def _defer_if_not_ready(issue: Draft, has_open_children: bool) -> None:
    """Defer an issue whose type, flags, status or `defer_until` keep it out of Beads' ready work."""
    entry = issue.entry
    kind = entry.peek("issue_type") or entry.peek("type")
    for flag, what in _FLAGS.items():
        if _has_flag(issue, flag):
            issue.defer(f"in Beads it is {what}")
    if any(name.startswith("external:") for name in issue.depends_on):
        issue.defer("in Beads it waits for another project")
    # Open children already block their parent, and deferring the parent would block them too.
    if not has_open_children:
        if fold_word(kind) in _NON_WORK_TYPES:
            issue.defer(f"in Beads it is of the type {kind.lower()}, which is never ready work")
        elif _has_flag(issue, "pinned"):
            issue.defer("in Beads it is pinned")
        elif not (statuses.is_workable(issue.status) or statuses.is_on_hold(issue.status)):
            issue.defer_for_status()
    if entry.peek("defer_until") and (issue.status == "deferred" or not statuses.is_on_hold(issue.status)):
        until = entry.take_time("defer_until", keep=True)
        if not until or times.seconds(until) > time.time():
            issue.defer("Beads has it deferred", until)
