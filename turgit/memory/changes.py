"""`tur memory diff`: what was learned, and what no longer holds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from turgit import times
from turgit.memory import memories, staleness, stores
from turgit.model.kind import Json
from turgit.model.memory import CONCEPT, LINK, MEMORY, Memory, file_of, status
from turgit.store import diff, revisions
from turgit.store.operation import history_query
from turgit.store.revisions import Point
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Change, FieldChange, MemoryChange

SUPERSEDED, REFUTED, DECAYED = "SUPERSEDED", "REFUTED", "DECAYED"
_KINDS = (MEMORY.name, CONCEPT.name, LINK.name)


@history_query
def memory_diff(
    view: View,
    *,
    base: str | None = None,
    target: str | None = None,
    sessions: int | None = None,
    since: str | None = None,
    type: Annotated[Sequence[str] | str, "e.g. fact"] = (),
    scope: str | None = None,
    limit: int | None = None,
) -> list[MemoryChange]:
    """What was learned, superseded or refuted, or went stale.

    `type` is that of a memory, a node or an edge, or one of the kinds memory, concept and link.
    """
    start, end = revisions.span(view, base, target, sessions, since)

    def user_changes(user: View) -> list[MemoryChange]:
        """Return the changes in the user's store. It has its own history, so the span is matched by time."""
        first = revisions.at_time(user, start.time - 1)
        last = user.commit if target is None else revisions.at_time(user, end.time)
        return [*_document_changes(user, first, last), *_stale_by_age(user, start, end)]

    found = [*_document_changes(view, start.commit, end.commit), *_stale_by_age(view, start, end)]
    if target is None:
        found += _stale_by_file(view, start)
    found += stores.in_user_store(view, user_changes) or []
    # Report each document once. A real change sorts last, and so replaces a report that it went stale.
    found.sort(key=lambda each: each["status"] != DECAYED)
    once = {(each["kind"], each["id"]): each for each in found}
    wanted = {name.lower() for name in ([type] if isinstance(type, str) else type)}
    kept = (
        each for each in once.values() if not wanted or wanted & {each["kind"], str(each["type"]).lower()}
    )
    if scope:
        kept = (
            each for each in kept if each["kind"] == MEMORY.name and _scope_of(view, each) == scope.lower()
        )
    return sorted(kept, key=lambda each: (_KINDS.index(each["kind"]), each["status"], each["id"]))[:limit]


def _scope_of(view: View, change: Change) -> str | None:
    """Return a changed memory's scope, also if the memory was forgotten."""
    memory = memories.find(view, change["id"])
    if memory:
        return memory["scope"]
    return next((each["before"] for each in change["changes"] if each["field"] == "scope"), None)


def _change(kind: str, doc: Json, verdict: str, changes: list[FieldChange]) -> MemoryChange:
    content = doc.get("content") or " ".join(doc.get(name, "") for name in ("source", "type", "target"))
    return {
        "kind": kind,
        "id": doc["id"],
        "status": verdict,
        "type": doc.get("type"),
        "content": content,
        "changes": changes,
    }


def _classify(before: Json | None, after: Json | None) -> str:
    """Return the status that names a document's change, such as ADDED or REFUTED."""

    def became(state: str) -> bool:
        was, is_now = (
            bool(side and (side.get(f"{state}_by") or side.get("status") == state))
            for side in (before, after)
        )
        return is_now and not was

    if after is None:
        return diff.REMOVED
    if became("refuted"):
        return REFUTED
    if became("superseded"):
        return SUPERSEDED
    if before is None:
        return diff.ADDED
    return DECAYED if after.get("confidence", 1) < before.get("confidence", 1) else diff.MODIFIED


def _document_changes(view: View, old: str | None, new: str | None) -> Iterator[MemoryChange]:
    for kind, doc_id, before, after in diff.documents(view, old, new, _KINDS):
        changes = diff.field_changes(before or {}, after or {})
        if changes:
            yield _change(kind, {"id": doc_id, **(after or before or {})}, _classify(before, after), changes)


def _stale_change(memory: Memory, why: str) -> MemoryChange:
    return _change(
        MEMORY.name, memory, DECAYED, [{"field": "stale", "before": False, "after": True, "because": why}]
    )


def _stale_by_age(view: View, start: Point, end: Point) -> Iterator[MemoryChange]:
    """Yield the memories whose half-life ended within the span."""
    for kind, days in staleness.HALF_LIFE_DAYS.items():
        first, last = (times.stamp(max(point.time - days * times.DAY, 0)) for point in (start, end))
        learned = view.scan(MEMORY, since=first, type=kind, status="active")
        for memory in learned:
            if MEMORY.order(memory) > last:
                break
            yield _stale_change(memory, "old")


def _stale_by_file(view: View, start: Point) -> Iterator[MemoryChange]:
    """Yield the memories whose file was changed or removed since `start`."""
    for memory in view.scan(MEMORY, anchored="yes"):
        if status(memory) == "active" and staleness.file_changed(view.repo, memory):
            path = os.path.join(view.repo.worktree or "", file_of(memory) or "")
            if not os.path.exists(path) or os.path.getmtime(path) >= start.time:
                yield _stale_change(memory, f"{file_of(memory)} has changed")
