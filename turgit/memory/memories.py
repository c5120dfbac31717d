"""The ledger. A memory's content never changes: it is superseded, or forgotten with a tombstone."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import KeyNotFoundError
from turgit.git import Repo
from turgit.memory import stores
from turgit.model.memory import MEMORY, PROJECT_SCOPE, TOMBSTONE, Memory, Tombstone, file_of, status
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import ShownMemory


def shown(view: View, memory: Memory) -> ShownMemory:
    return {
        **memory,
        "status": status(memory),
        "stale": bool(why_stale(view.repo, memory, view.now)),
    }


def find(view: View, memory_id: str) -> Memory | None:
    return view.get(MEMORY, memory_id) or stores.in_user_store(view, lambda user: user.get(MEMORY, memory_id))


@query
def get(view: View, memory_id: str) -> ShownMemory:
    if memory := find(view, memory_id):
        return shown(view, memory)
    name = text.one_line(memory_id, 70)
    if tombstone := next(
        filter(None, stores.in_both(view, lambda each: each.get(TOMBSTONE, memory_id))), None
    ):
        raise KeyNotFoundError(
            f"memory {name} was forgotten at {tombstone['forgotten_at']}", "see: tur memory diff"
        )
    begun = [key for key in view.index.ids_near(MEMORY, memory_id, 1) if key.startswith(memory_id.lower())]
    near = begun or view.similar_ids(MEMORY, memory_id)
    raise KeyNotFoundError(
        f"there is no memory {name}", f"did you mean {near[0]}?" if near else "see: tur-adm memory list"
    )


@query
def list_memories(
    view: View,
    kind: str | None = None,
    state: str | None = None,
    scope: str | None = None,
    limit: int | None = None,
) -> list[ShownMemory]:
    """Memories of both stores, the newest first."""

    def newest(each: View) -> list[Memory]:
        found = each.scan(MEMORY, reverse=True, type=kind, status=state)
        return list(islice((memory for memory in found if scope in (None, memory["scope"])), limit))

    memories = sorted(
        (memory for found in stores.in_both(view, newest) for memory in found), key=MEMORY.order, reverse=True
    )
    return [shown(view, memory) for memory in memories[:limit]]


def counts(view: View) -> dict[str, int]:
    states = ("active", "pending", "superseded")
    found = stores.in_both(view, lambda each: [each.count(MEMORY, status=state) for state in states])
    return dict(zip(states, map(sum, zip(*found, strict=True)), strict=True))


@write("memory.approve", work=False)
def approve(tx: Transaction, memory_id: str) -> ShownMemory:
    """Let a core memory into the constitution."""
    memory = get(tx, memory_id)
    if memory["status"] != "pending":
        tx.warn(f"memory {memory['id']} waits for no approval")
        return memory
    old = find(tx, memory["supersedes"]) if memory["supersedes"] else None

    def change(home: Transaction) -> None:
        home.did(f"approves memory {memory['id']}")
        if approved := home.get(MEMORY, memory["id"]):
            home.put(MEMORY, approved | {"approved_by": home.me})
        if replaced := old and home.get(MEMORY, old["id"]):
            home.put(MEMORY, replaced | {"superseded_by": memory["id"]})

    if any(each and each["scope"] != PROJECT_SCOPE for each in (memory, old)):
        stores.change_user_store(tx, "memory.approve", change)
    change(tx)
    return get(tx, memory_id)


@write("memory.forget", work=False)
def forget(tx: Transaction, memory_id: str, reason: str = "") -> Tombstone:
    """Remove a memory from the tip, and leave a tombstone. History still holds it."""
    memory = get(tx, memory_id)

    def change(home: Transaction) -> Tombstone:
        home.did(f"forgets memory {memory['id']}")
        home.delete(MEMORY, memory)
        return home.put(
            TOMBSTONE,
            TOMBSTONE.blank
            | {"id": memory["id"], "forgotten_by": home.me, "forgotten_at": home.stamp, "reason": reason},
        )

    return stores.change_home_of(tx, memory, "memory.forget", change)


# A memory goes stale with age, or when the file that it is about changes. It is never deleted for that.


HALF_LIFE_DAYS = {"fact": 14, "event": 30, "insight": 90, "preference": 180}


def file_digest(repo: Repo, path: str) -> str | None:
    """Of a file's content, whatever its line endings. None if the worktree has no such file."""
    import hashlib

    if (full := repo.file_at(path)) is None:
        return None
    digest = hashlib.sha256()
    try:
        with open(full, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block.replace(b"\r", b""))
    except OSError:
        return None
    return digest.hexdigest()[:32]


def file_changed(repo: Repo, memory: Memory) -> bool:
    path = file_of(memory)
    if not (path and memory["file_digest"] and repo.worktree and memory["scope"] == PROJECT_SCOPE):
        return False
    return bool(file_digest(repo, path) != memory["file_digest"])


def by_age(memory: Memory, now: float) -> float:
    """1 when it is learned, and half as much with each half-life."""
    if memory["type"] not in HALF_LIFE_DAYS:
        return 1.0
    age = max(now - times.seconds(MEMORY.order(memory)), 0)
    return float(0.5 ** (age / (HALF_LIFE_DAYS[memory["type"]] * times.DAY)))


def why_stale(repo: Repo, memory: Memory, now: float) -> str | None:
    if memory["refuted_by"]:
        return f"refuted by {memory['refuted_by']}"
    if file_changed(repo, memory):
        return f"{file_of(memory)} has changed"
    return "old" if by_age(memory, now) < 0.5 else None
