"""`tur learn`: stores new memories, and marks those that they supersede."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from turgit import text
from turgit.memory import similar, staleness, stores
from turgit.memory.drafts import from_entry
from turgit.memory.memories import find, shown
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY, PROJECT_SCOPE, TOMBSTONE, Memory, file_of, status
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import ShownMemory

_MAX_COMPARED = 20


@write("memory.learn")
def learn(
    tx: Transaction,
    *,
    content: str,
    type: Annotated[str, "fact, preference, event, axiom, insight (default) or core"] | None = None,
    scope: Annotated[str, "incarnation (this repo; default), universal, user or persona"] | None = None,
    tags: Sequence[str] = (),
    confidence: float | None = None,
    file: Annotated[str, "It goes stale when this file changes"] | None = None,
    supersedes: str | None = None,
) -> ShownMemory:
    """Keep one self-contained lesson for later sessions.

    Learning it again makes it fresh again, if it had gone stale.
    """
    given = {
        "type": type,
        "content": content,
        "scope": scope,
        "tags": list(tags) if isinstance(tags, Sequence) else tags,
        "confidence": confidence,
        "file": file,
        "supersedes": supersedes,
    }
    entry = {name: value for name, value in given.items() if value is not None}
    return _store(tx, [from_entry(tx, entry, tx.session_id, "the memory")], is_explicit=True)[0]


@write("memory.learn")
def learn_many(tx: Transaction, entries: Sequence[Doc], session_id: str | None = None) -> list[ShownMemory]:
    """Store a batch of memories. If one entry is invalid, none is stored."""
    session_id = session_id or tx.session_id
    return _store(
        tx, [from_entry(tx, entry, session_id, f"memories[{n}]") for n, entry in enumerate(entries)]
    )


def _store(tx: Transaction, drafts: Sequence[Memory], is_explicit: bool = False) -> list[ShownMemory]:
    """Put each memory in its store, the user's first.

    `is_explicit` means that an agent typed this memory, so it may revive one that is forgotten or stale.
    """
    if len(drafts) <= _MAX_COMPARED:
        for draft in drafts:
            _warn_of_similar(tx, draft)
    stored: dict[str, Memory] = {}
    replacing = {draft["id"] for draft in drafts if _replaces_current_memory(tx, draft)}

    def write_to(target: Transaction) -> None:
        own = [draft for draft in drafts if (draft["scope"] == PROJECT_SCOPE) == (target is tx)]
        if len(own) == 1:
            target.did(f"learns: {text.one_line(own[0]['content'], 60)}")
        elif own:
            target.did(f"learns {len(own)} memories")
        for draft in own:
            memory = _put(target, tx, draft, is_explicit, draft["id"] in replacing)
            if memory:
                stored[draft["id"]] = memory
        for draft in drafts:
            old = target.get(MEMORY, draft["supersedes"]) if draft["supersedes"] else None
            if old:
                new = target.get(MEMORY, draft["id"]) or stored.get(draft["id"]) or draft
                _supersede(target, tx, old, new)

    if any(
        draft["scope"] != PROJECT_SCOPE or (draft["supersedes"] and not tx.get(MEMORY, draft["supersedes"]))
        for draft in drafts
    ):
        stores.change_user_store(tx, "memory.learn", write_to)
    write_to(tx)
    waiting = [memory["id"] for memory in stored.values() if status(memory) == "pending"]
    if waiting:
        tx.warn(f"a core memory waits for a person to approve it: tur-adm memory approve {waiting[0]}")
    return [shown(tx, memory) for memory in stored.values()]


def _replaces_current_memory(view: View, draft: Memory) -> bool:
    """Return whether the draft supersedes a memory that is not superseded yet."""
    if not draft["supersedes"]:
        return False
    old = find(view, draft["supersedes"])
    return not (old and old["superseded_by"])


def _warn_of_similar(tx: Transaction, draft: Memory) -> None:
    if draft["supersedes"] or find(tx, draft["id"]):
        return
    twins = [each["id"] for each in similar.restatements(tx, draft)]
    if twins:
        tx.warn(
            f"this restates memory {text.list_first(twins)}. To replace that, add --supersedes {twins[0]}"
        )
        return
    other = similar.likely_contradiction(tx, draft)
    if other:
        tx.warn(
            f"this may contradict memory {other['id']} ({text.one_line(other['content'], 80)!r}). "
            f"If it replaces that, learn it again with --supersedes {other['id']}"
        )


def _supersede(target: Transaction, project: Transaction, old: Memory, new: Memory) -> None:
    """Mark `old` as superseded by `new`, along with its restatements in the same scope."""
    # A core memory stays until its successor is approved.
    if status(new) != "active" or old["superseded_by"] == new["id"]:
        return
    if old["superseded_by"]:
        project.warn(f"memory {old['id']} was superseded by {old['superseded_by']} already, which stays")
        return
    target.say(f"memory {new['id']} supersedes {old['id']}")
    target.put(MEMORY, old | {"superseded_by": new["id"]})
    for twin in similar.restatements(project, old):
        if twin["id"] == new["id"]:
            continue
        if twin["type"] != "core" and twin["scope"] == old["scope"] and twin["persona"] == old["persona"]:
            target.put(MEMORY, twin | {"superseded_by": new["id"]})
            project.warn(f"memory {twin['id']} said the same as {old['id']}, and is superseded too")
        else:
            project.warn(
                f"memory {twin['id']} says the same as {old['id']}, and stays. "
                f"To end it, add --supersedes {twin['id']}"
            )


def _put(
    target: Transaction, project: Transaction, draft: Memory, is_explicit: bool, replaces: bool
) -> Memory | None:
    """Add the draft to the `target` store, or update the known memory with its id. None if it stays forgotten."""
    tombstone = target.get(TOMBSTONE, draft["id"])
    if tombstone:
        if not is_explicit:
            project.warn(f"memory {draft['id']} was forgotten, and stays so")
            return None
        target.delete(TOMBSTONE, tombstone)
    known = target.get(MEMORY, draft["id"])
    if known is None:
        return target.put(MEMORY, draft)
    successor = known["superseded_by"]
    # `replaces` is false for a replayed answer, which must not revive a memory that was superseded since.
    if replaces:
        known = {**known, "supersedes": draft["supersedes"], "superseded_by": None}
    elif successor and is_explicit and find(project, successor) is None:
        known = {**known, "superseded_by": None}  # its successor was forgotten
    elif successor:
        project.warn(
            f"memory {known['id']} is superseded by {successor}. To go back to it, add --supersedes {successor}"
        )
    if is_explicit:
        _warn_of_ignored_fields(project, known, draft)
    if is_explicit and staleness.why_stale(project.repo, known, project.now):
        path = file_of(known)
        digest = staleness.file_digest(project.repo, path) if path else None
        known = {**known, "confirmed_at": target.stamp, "file_digest": digest}
    return target.put(MEMORY, known)


def _warn_of_ignored_fields(tx: Transaction, known: Memory, draft: Memory) -> None:
    differs = {
        "tags": draft["tags"] not in ([], known["tags"]),
        "confidence": draft["confidence"] not in (1.0, known["confidence"]),
        "file": file_of(draft) not in (None, file_of(known)),
    }
    kept = [name for name in differs if differs[name]]
    if kept:
        tx.warn(
            f"memory {known['id']} is known, and keeps its {', '.join(kept)}. "
            f"To change that, reword it and add --supersedes {known['id']}"
        )
    if known["refuted_by"]:
        tx.warn(f"memory {known['id']} is known, and stays refuted by the concept {known['refuted_by']}")
