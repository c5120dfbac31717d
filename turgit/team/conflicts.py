"""Records the changes that a sync could not keep, and tells the agents that made them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from turgit import text
from turgit.errors import LimitExceededError
from turgit.model.team import CONFLICT, Conflict
from turgit.store import limits
from turgit.store.operation import query
from turgit.store.view import View
from turgit.team import messages

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction


class NewConflict(NamedTuple):
    """A conflict that a merge has found, before it is stored."""

    reason: str
    kind: str
    document: str
    message: str
    agent_id: str | None = None
    field: str | None = None
    lost: object = None
    kept: object = None


def record(tx: Transaction, found: NewConflict) -> Conflict:
    """Store a conflict, and notify the agent whose change was lost."""
    conflict = CONFLICT.fill(found._asdict()) | {
        "id": tx.new_id(CONFLICT, "c-"),
        "timestamp": tx.stamp,
        "task_id": found.document if found.kind == "task" and found.reason != "invalid" else None,
        "message": text.one_line(found.message, 2000),
    }
    try:
        stored = tx.put(CONFLICT, conflict)
    except LimitExceededError:  # the merge's first parent has the whole of it
        stored = tx.put(CONFLICT, conflict | {"lost": text.compact(found.lost)[: limits.TEXT], "kept": None})
    tx.say(stored["message"])
    if found.agent_id:
        content = f"Sync conflict: {stored['message']}. See: tur sync --conflicts"
        messages.notify(tx, found.agent_id, content, stored["task_id"], "warn")
    return stored


def lost_claims(view: View) -> list[str]:
    """Return the ids of the tasks whose claim the caller lost in a sync, and has not been warned of."""
    return [
        each["task_id"]
        for each in view.scan(CONFLICT, untold=view.me)
        if each["reason"] == "claim" and each["task_id"]
    ]


def remind(tx: Transaction, task_id: str) -> bool:
    """Warn the caller once of each change to this task that it lost in a sync. Return whether it lost its claim."""
    found = [
        each for each in tx.find(CONFLICT, untold=tx.me) if str(each["task_id"]).lower() == task_id.lower()
    ]
    for conflict in found:
        tx.warn(f"sync conflict: {conflict['message']}")
        tx.put(CONFLICT, conflict | {"told": True})
    return any(conflict["reason"] == "claim" for conflict in found)


@query
def list_conflicts(view: View) -> list[Conflict]:
    """Return the recorded conflicts, newest first."""
    return view.find(CONFLICT, reverse=True)
