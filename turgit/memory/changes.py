"""`tur memory diff`: what was learned, and what no longer holds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from turgit import times
from turgit.memory import memories, stores
from turgit.model.kind import Json
from turgit.model.memory import CONCEPT, LINK, MEMORY, Memory, file_of, status
from turgit.store import diff, revisions
from turgit.store.operation import history_query
from turgit.store.revisions import Point
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Change, FieldChange, MemoryChange

SUPERSEDED, REFUTED, DECAYED = "SUPERSEDED", "REFUTED", "DECAYED"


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

    def of_user(user: View) -> list[MemoryChange]:
        """Its history is its own, so the span carries over by time."""
        first = revisions.at_time(user, start.time - 1)
        last = user.commit if target is None else revisions.at_time(user, end.time)
        return [*_stored(user, first, last), *_aged(user, start, end)]

    found = [*_stored(view, start.commit, end.commit), *_aged(view, start, end)]
    found += _outdated(view, start) if target is None else ()
    found += stores.in_user_store(view, of_user) or []
    # What happened to a document outweighs its going stale.
    once = {
        (each["kind"], each["id"]): each for each in sorted(found, key=lambda each: each["status"] != DECAYED)
    }
    kinds = [MEMORY.name, CONCEPT.name, LINK.name]
    wanted = {name.lower() for name in ([type] if isinstance(type, str) else type)}
    kept = (
        each for each in once.values() if not wanted or wanted & {each["kind"], str(each["type"]).lower()}
    )
    if scope:
        kept = (each for each in kept if each["kind"] == MEMORY.name and _scope(view, each) == scope.lower())
    return sorted(kept, key=lambda each: (kinds.index(each["kind"]), each["status"], each["id"]))[:limit]


def _scope(view: View, change: Change) -> str | None:
    if memory := memories.find(view, change["id"]):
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


def _verdict(before: Json | None, after: Json | None) -> str:
    def fell(field: str, state: str) -> bool:
        was, is_now = (
            bool(side and (side.get(field) or side.get("status") == state)) for side in (before, after)
        )
        return is_now and not was

    if after is None:
        return diff.REMOVED
    if fell("refuted_by", "refuted"):
        return REFUTED
    if fell("superseded_by", "superseded"):
        return SUPERSEDED
    if before is None:
        return diff.ADDED
    return DECAYED if after.get("confidence", 1) < before.get("confidence", 1) else diff.MODIFIED


def _stored(view: View, old: str | None, new: str | None) -> Iterator[MemoryChange]:
    for kind, doc_id, before, after in diff.documents(view, old, new, (MEMORY.name, CONCEPT.name, LINK.name)):
        if changes := diff.field_changes(before or {}, after or {}):
            yield _change(kind, {"id": doc_id, **(after or before or {})}, _verdict(before, after), changes)


def _decayed(memory: Memory, why: str) -> MemoryChange:
    return _change(
        MEMORY.name, memory, DECAYED, [{"field": "stale", "before": False, "after": True, "because": why}]
    )


def _aged(view: View, start: Point, end: Point) -> Iterator[MemoryChange]:
    """Those whose half-life ended within the span."""
    for kind, days in memories.HALF_LIFE_DAYS.items():
        first, last = (times.stamp(max(point.time - days * times.DAY, 0)) for point in (start, end))
        learned = view.scan(MEMORY, since=first, type=kind, status="active")
        for memory in learned:
            if MEMORY.order(memory) > last:
                break
            yield _decayed(memory, "old")


def _outdated(view: View, start: Point) -> Iterator[MemoryChange]:
    for memory in view.scan(MEMORY, anchored="yes"):
        if status(memory) == "active" and memories.file_changed(view.repo, memory):
            path = os.path.join(view.repo.worktree or "", file_of(memory) or "")
            if not os.path.exists(path) or os.path.getmtime(path) >= start.time:
                yield _decayed(memory, f"{file_of(memory)} has changed")
