"""Puts new memories in their stores, and retires those that they supersede."""

from __future__ import annotations

from collections.abc import Sequence

from turgit import text
from turgit.kinds import MEMORY, TOMBSTONE, Doc, at
from turgit.kinds.memory import PROJECT_SCOPE, status
from turgit.memory import contradiction, freshness, stores
from turgit.memory.drafts import from_entry
from turgit.memory.ledger import find, shown
from turgit.store.operation import write
from turgit.store.transaction import Transaction

_MOST_COMPARED = 20


@write("memory.learn")
def learn(
    tx: Transaction,
    content: str,
    kind: str | None = None,
    scope: str | None = None,
    tags: Sequence[str] = (),
    confidence: float | None = None,
    file: str | None = None,
    supersedes: str | None = None,
) -> Doc:
    """Store one memory. Learning it again makes it fresh again, if it had gone stale."""
    given = {
        "type": kind,
        "content": content,
        "scope": scope,
        "tags": list(tags),
        "confidence": confidence,
        "file": file,
        "supersedes": supersedes,
    }
    entry = {name: value for name, value in given.items() if value is not None}
    return store(tx, [from_entry(tx, entry, tx.session_id, "the memory")], deliberate=True)[0]


@write("memory.learn")
def learn_many(tx: Transaction, entries: Sequence[Doc], session_id: str | None = None) -> list[Doc]:
    """Store a batch. If one entry is wrong, none is stored."""
    session_id = session_id or tx.session_id
    return store(tx, [from_entry(tx, entry, session_id, f"memories[{n}]") for n, entry in enumerate(entries)])


def store(tx: Transaction, drafts: Sequence[Doc], deliberate: bool = False) -> list[Doc]:
    """Put each memory in its store, the user's first."""
    for draft in drafts if len(drafts) <= _MOST_COMPARED else ():
        other = None if draft["supersedes"] or find(tx, draft["id"]) else contradiction.likely(tx, draft)
        if other:
            tx.warn(
                f"this may contradict memory {other['id']} ({text.one_line(other['content'], 80)!r}). "
                f"If it replaces that, learn it again with --supersedes {other['id']}"
            )
    stored: dict[str, Doc] = {}
    replacing = {
        draft["id"]
        for draft in drafts
        if draft["supersedes"] and not at(find(tx, draft["supersedes"]), "superseded_by")
    }

    def put_own(home: Transaction) -> None:
        own = [draft for draft in drafts if (draft["scope"] == PROJECT_SCOPE) == (home is tx)]
        if own:
            what = text.one_line(own[0]["content"], 60)
            home.say(
                f"{home.me} learns: {what}" if len(own) == 1 else f"{home.me} learns {len(own)} memories"
            )
        for draft in own:
            if memory := _put(home, tx, draft, deliberate, draft["id"] in replacing):
                stored[draft["id"]] = memory

    def retire(home: Transaction) -> None:
        for draft in drafts:
            old = home.get(MEMORY, draft["supersedes"]) if draft["supersedes"] else None
            new = home.get(MEMORY, draft["id"]) or stored.get(draft["id"]) or draft
            # A core memory stands until its successor is approved.
            if old is None or status(new) != "active" or old["superseded_by"] == new["id"]:
                continue
            if old["superseded_by"]:
                tx.warn(f"memory {old['id']} was superseded by {old['superseded_by']} already, which stays")
            else:
                home.say(f"memory {new['id']} supersedes {old['id']}")
                home.put(MEMORY, {**old, "superseded_by": new["id"]})

    def both_steps(home: Transaction) -> None:
        put_own(home)
        retire(home)

    if any(
        draft["scope"] != PROJECT_SCOPE or (draft["supersedes"] and not tx.get(MEMORY, draft["supersedes"]))
        for draft in drafts
    ):
        stores.change_user_store(tx, "memory.learn", both_steps)
    both_steps(tx)
    if waiting := [memory["id"] for memory in stored.values() if status(memory) == "pending"]:
        tx.warn(f"a core memory waits for a person to approve it: tur-adm memory approve {waiting[0]}")
    return [shown(tx, memory) for memory in stored.values()]


def _put(home: Transaction, project: Transaction, draft: Doc, deliberate: bool, replaces: bool) -> Doc | None:
    if tombstone := home.get(TOMBSTONE, draft["id"]):
        if not deliberate:
            project.warn(f"memory {draft['id']} was forgotten, and stays so")
            return None
        home.delete(TOMBSTONE, tombstone)
    known = home.get(MEMORY, draft["id"])
    if known is None:
        return home.put(MEMORY, draft)
    successor = known["superseded_by"]
    # An old answer that comes again names a memory that has fallen since, and must bring nothing back.
    if replaces:
        known = {**known, "supersedes": draft["supersedes"], "superseded_by": None}
    elif successor and deliberate and find(project, successor) is None:
        known = {**known, "superseded_by": None}  # its successor was forgotten
    elif successor:
        project.warn(
            f"memory {known['id']} is superseded by {successor}. To go back to it, add --supersedes {successor}"
        )
    if deliberate:
        _warn_of_what_stays(project, known, draft)
    if deliberate and freshness.why_stale(project.repo, known, project.now):
        path = at(known, "provenance.file")
        known = {
            **known,
            "confirmed_at": home.stamp,
            "file_digest": path and freshness.file_digest(project.repo, path),
        }
    return home.put(MEMORY, known)


def _warn_of_what_stays(tx: Transaction, known: Doc, draft: Doc) -> None:
    unset = {"tags": [], "confidence": 1.0, "provenance.file": None}
    if kept := [name for name, none in unset.items() if at(draft, name) not in (none, at(known, name))]:
        tx.warn(
            f"memory {known['id']} is known, and keeps its {', '.join(kept).replace('provenance.', '')}. "
            f"To change that, reword it and add --supersedes {known['id']}"
        )
    if known["refuted_by"]:
        tx.warn(f"memory {known['id']} is known, and stays refuted by the concept {known['refuted_by']}")
