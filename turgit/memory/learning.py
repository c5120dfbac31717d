"""Puts new memories in their stores, and retires those that they supersede."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypedDict

from turgit import text
from turgit.errors import KeyNotFoundError, TurError, ValidationError
from turgit.memory import memories, persona, recall, stores
from turgit.memory.memories import find, get, shown
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY, PROJECT_SCOPE, TOMBSTONE, Memory, file_of, sealed, status
from turgit.model.team import SESSION
from turgit.store import codec, limits, schema
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import ShownMemory

_MOST_COMPARED = 20


class GivenMemory(TypedDict, total=False):
    content: str
    type: str
    scope: str
    tags: list[str]
    file: str
    supersedes: str


class _Checked(GivenMemory, total=False):
    confidence: float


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
    return store(tx, [from_entry(tx, entry, tx.session_id, "the memory")], deliberate=True)[0]


@write("memory.learn")
def learn_many(tx: Transaction, entries: Sequence[Doc], session_id: str | None = None) -> list[ShownMemory]:
    """Store a batch. If one entry is wrong, none is stored."""
    session_id = session_id or tx.session_id
    return store(tx, [from_entry(tx, entry, session_id, f"memories[{n}]") for n, entry in enumerate(entries)])


def store(tx: Transaction, drafts: Sequence[Memory], deliberate: bool = False) -> list[ShownMemory]:
    """Put each memory in its store, the user's first."""
    for draft in drafts if len(drafts) <= _MOST_COMPARED else ():
        if draft["supersedes"] or find(tx, draft["id"]):
            continue
        if twins := [each["id"] for each in restatements(tx, draft)]:
            tx.warn(f"this restates memory {text.some(twins)}. To replace that, add --supersedes {twins[0]}")
        elif other := likely(tx, draft):
            tx.warn(
                f"this may contradict memory {other['id']} ({text.one_line(other['content'], 80)!r}). "
                f"If it replaces that, learn it again with --supersedes {other['id']}"
            )
    stored: dict[str, Memory] = {}
    replacing = {
        draft["id"]
        for draft in drafts
        if draft["supersedes"] and not ((old := find(tx, draft["supersedes"])) and old["superseded_by"])
    }

    def put_own(home: Transaction) -> None:
        own = [draft for draft in drafts if (draft["scope"] == PROJECT_SCOPE) == (home is tx)]
        if own:
            what = text.one_line(own[0]["content"], 60)
            home.did(f"learns: {what}" if len(own) == 1 else f"learns {len(own)} memories")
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
                home.put(MEMORY, old | {"superseded_by": new["id"]})
                for twin in restatements(tx, old):
                    if twin["id"] == new["id"]:
                        continue
                    if twin["type"] != "core" and (twin["scope"], twin["persona"]) == (
                        old["scope"],
                        old["persona"],
                    ):
                        home.put(MEMORY, twin | {"superseded_by": new["id"]})
                        tx.warn(f"memory {twin['id']} said the same as {old['id']}, and is superseded too")
                    else:
                        tx.warn(
                            f"memory {twin['id']} says the same as {old['id']}, and stays. "
                            f"To end it, add --supersedes {twin['id']}"
                        )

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


def _put(
    home: Transaction, project: Transaction, draft: Memory, deliberate: bool, replaces: bool
) -> Memory | None:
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
    if deliberate and memories.why_stale(project.repo, known, project.now):
        path = file_of(known)
        known = {
            **known,
            "confirmed_at": home.stamp,
            "file_digest": path and memories.file_digest(project.repo, path),
        }
    return home.put(MEMORY, known)


def _warn_of_what_stays(tx: Transaction, known: Memory, draft: Memory) -> None:
    differs = {
        "tags": draft["tags"] not in ([], known["tags"]),
        "confidence": draft["confidence"] not in (1.0, known["confidence"]),
        "file": file_of(draft) not in (None, file_of(known)),
    }
    if kept := [name for name in differs if differs[name]]:
        tx.warn(
            f"memory {known['id']} is known, and keeps its {', '.join(kept)}. "
            f"To change that, reword it and add --supersedes {known['id']}"
        )
    if known["refuted_by"]:
        tx.warn(f"memory {known['id']} is known, and stays refuted by the concept {known['refuted_by']}")


# Checks what an agent or a model gave, and makes a sealed memory of it.


ANSWER_SCHEMA = "memories.v1.json"


def from_entry(tx: Transaction, given: Doc, session_id: str | None, where: str) -> Memory:
    limits.check(given, where)
    entry: _Checked = schema.as_spelled(ANSWER_SCHEMA, {"memories": [given]})["memories"][0]
    try:
        schema.validate(ANSWER_SCHEMA, {"memories": [entry]}, "")
        old = get(tx, entry["supersedes"]) if entry.get("supersedes") else None
        path, digest = _anchor(tx, entry.get("file"))
    except TurError as error:
        words = error.message.removeprefix(": memories[0]").lstrip(".: ")
        words = "its content is blank" if words.startswith("content: ") and "\\S" in words else words
        about = f" ({text.one_line(entry['content'], 40)!r})" if isinstance(entry.get("content"), str) else ""
        # In a batch an unknown id is a wrong answer, like any other.
        kind = (
            ValidationError
            if where.startswith("memories") and isinstance(error, KeyNotFoundError)
            else type(error)
        )
        raise kind(f"{where}{about}: {words}", f"{error.hint}; nothing was stored") from None
    scope = entry.get("scope", old["scope"] if old else PROJECT_SCOPE)
    memory = MEMORY.blank | {
        "type": entry.get("type", old["type"] if old else "insight"),
        "scope": scope,
        "content": tx.masked(entry["content"]).strip(),
        "tags": list(dict.fromkeys(tx.masked(tag.strip()) for tag in entry.get("tags", []) if tag.strip())),
        "confidence": entry.get("confidence", 1.0),
        "persona": _persona_of(tx, session_id) if scope == "persona" else None,
        "created_at": tx.stamp,
        "provenance": {"agent_id": tx.me, "session_id": session_id, "commit": tx.repo.head, "file": path},
        "file_digest": digest,
        "supersedes": old and old["id"],
    }
    memory = codec.checked(MEMORY, sealed(memory), where)
    if memory["id"] == memory["supersedes"]:
        raise ValidationError(
            f"{where} is the very memory that it should supersede", "change its text, or drop the id"
        )
    if old and (old["type"], old["status"]) == ("core", "active") and memory["type"] != "core":
        raise ValidationError(
            f"{where} can't supersede {old['id']}, a core memory that a person approved",
            "give it the type core, so that it waits for approval too",
        )
    return memory


def _persona_of(tx: Transaction, session_id: str | None) -> str:
    """A session's memories may come after its end, when its persona is no longer the active one."""
    session = tx.get(SESSION, session_id) if session_id else None
    return persona.id_of((session and session.get("persona")) or persona.get(tx)["name"])


def _anchor(tx: Transaction, typed: str | None) -> tuple[str | None, str | None]:
    if not typed:
        return None, None
    for start in (tx.repo.cwd, tx.repo.root):  # a model names files from the root, wherever the command runs
        path = tx.repo.inside(os.path.realpath(os.path.join(start, typed.replace("\0", ""))))
        if path and (digest := memories.file_digest(tx.repo, path)):
            tx.refuse_secrets(path, "the file's name")
            return path, digest
    raise ValidationError(f"file: {typed} is no file of this repository", "name one that exists, or none")


# Guesses whether a new memory contradicts an old one. It is only ever a warning.


_NEGATION = re.compile(
    r"\b(?:not|no longer|no|never|cannot|\w+n['\u2019]t|avoid|without|disabled?)\b", re.IGNORECASE
)
_ALWAYS = re.compile(r"\b(?:always|enabled?)\b", re.IGNORECASE)


def _claim(content: str) -> tuple[set[str], bool]:
    """What a text is about, and whether it denies it."""
    subject = _ALWAYS.sub(" ", _NEGATION.sub(" ", content))
    return set(recall.query_terms(subject)), len(_NEGATION.findall(content)) % 2 == 1


def _disagree(first: str, second: str) -> bool:
    (ours, denies), (theirs, denied) = _claim(first), _claim(second)
    shared = len(ours & theirs)
    if denies != denied:
        return shared >= 2 and shared >= 0.6 * len(ours | theirs)
    # The same statement with one word, or one number, in place of another.
    return shared >= 2 and len(ours - theirs) == len(theirs - ours) == 1


def restatements(view: View, memory: Memory) -> list[Memory]:
    """The active memories that differ from it only in type, case, spacing, or the punctuation of a sentence."""

    def gist(content: str) -> list[str]:
        return [word.strip(".,;:!?\"'`") for word in content.casefold().split()]

    others = filter(None, (each.memory for each in recall.matches(view, memory["content"], 5)))
    return [
        each
        for each in others
        if each["id"] != memory["id"] and gist(each["content"]) == gist(memory["content"])
    ]


def likely(view: View, memory: Memory) -> Memory | None:
    others = filter(None, (each.memory for each in recall.matches(view, memory["content"], 5)[:6]))
    return next(
        (
            other
            for other in others
            if other["id"] != memory["id"] and _disagree(memory["content"], other["content"])
        ),
        None,
    )
