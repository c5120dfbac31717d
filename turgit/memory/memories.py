"""Looks up, lists, approves and forgets memories, in the project's store and the user's."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from turgit import text
from turgit.errors import KeyNotFoundError
from turgit.memory import staleness, stores
from turgit.model.memory import MEMORY, PROJECT_SCOPE, TOMBSTONE, Memory, Tombstone, status
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import ShownMemory


def shown(view: View, memory: Memory) -> ShownMemory:
    """Return the memory with its status and staleness, as commands show it."""
    return {
        **memory,
        "status": status(memory),
        "stale": bool(staleness.why_stale(view.repo, memory, view.now)),
    }


def find(view: View, memory_id: str) -> Memory | None:
    """Return the memory from the project's store or the user's, or None."""
    return view.get(MEMORY, memory_id) or stores.in_user_store(view, lambda user: user.get(MEMORY, memory_id))


@query
def get(view: View, memory_id: str) -> ShownMemory:
    """Return a memory by id, or raise an error that says it was forgotten or suggests a similar id."""
    memory = find(view, memory_id)
    if memory:
        return shown(view, memory)
    name = text.one_line(memory_id, 70)
    for tombstone in stores.in_both(view, lambda store: store.get(TOMBSTONE, memory_id)):
        if tombstone:
            raise KeyNotFoundError(
                f"memory {name} was forgotten at {tombstone['forgotten_at']}", "see: tur memory diff"
            )
    by_prefix = [
        key for key in view.index.ids_near(MEMORY, memory_id, 1) if key.startswith(memory_id.lower())
    ]
    similar = by_prefix or view.similar_ids(MEMORY, memory_id)
    hint = f"did you mean {similar[0]}?" if similar else "see: tur-adm memory list"
    raise KeyNotFoundError(f"there is no memory {name}", hint)


@query
def list_memories(
    view: View,
    kind: str | None = None,
    state: str | None = None,
    scope: str | None = None,
    limit: int | None = None,
) -> list[ShownMemory]:
    """Return the memories of both stores, newest first, filtered by type, status and scope."""

    def newest(each: View) -> list[Memory]:
        found = each.scan(MEMORY, reverse=True, type=kind, status=state)
        return list(islice((memory for memory in found if scope in (None, memory["scope"])), limit))

    memories = sorted(
        (memory for found in stores.in_both(view, newest) for memory in found), key=MEMORY.order, reverse=True
    )
    return [shown(view, memory) for memory in memories[:limit]]


def counts(view: View) -> dict[str, int]:
    """Return the number of active, pending and superseded memories in both stores together."""
    states = ("active", "pending", "superseded")
    by_store = stores.in_both(
        view, lambda store: {state: store.count(MEMORY, status=state) for state in states}
    )
    return {state: sum(counted[state] for counted in by_store) for state in states}


@write("memory.approve", work=False)
def approve(tx: Transaction, memory_id: str) -> ShownMemory:
    """Approve a pending core memory, so that every briefing's constitution includes it."""
    memory = get(tx, memory_id)
    if memory["status"] != "pending":
        tx.warn(f"memory {memory['id']} waits for no approval")
        return memory
    old = find(tx, memory["supersedes"]) if memory["supersedes"] else None

    def change(target: Transaction) -> None:
        target.did(f"approves memory {memory['id']}")
        approved = target.get(MEMORY, memory["id"])
        if approved:
            target.put(MEMORY, approved | {"approved_by": target.me})
        replaced = target.get(MEMORY, old["id"]) if old else None
        if replaced:
            target.put(MEMORY, replaced | {"superseded_by": memory["id"]})

    if any(each and each["scope"] != PROJECT_SCOPE for each in (memory, old)):
        stores.change_user_store(tx, "memory.approve", change)
    change(tx)
    return get(tx, memory_id)


@write("memory.forget", work=False)
def forget(tx: Transaction, memory_id: str, reason: str = "") -> Tombstone:
    """Remove a memory from the tip, and leave a tombstone. History still holds it."""
    memory = get(tx, memory_id)

    def change(target: Transaction) -> Tombstone:
        target.did(f"forgets memory {memory['id']}")
        target.delete(MEMORY, memory)
        return target.put(
            TOMBSTONE,
            TOMBSTONE.blank
            | {"id": memory["id"], "forgotten_by": target.me, "forgotten_at": target.stamp, "reason": reason},
        )

    if memory["scope"] == PROJECT_SCOPE:
        return change(tx)
    return stores.change_user_store(tx, "memory.forget", change)
