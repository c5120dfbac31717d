"""Checks what an agent or a model gave, and makes a sealed memory of it."""

from __future__ import annotations

import os

from turgit import text
from turgit.errors import KeyNotFoundError, TurError, ValidationError
from turgit.kinds import MEMORY, SESSION, Doc, at
from turgit.kinds.memory import PROJECT_SCOPE, sealed
from turgit.memory import freshness, persona
from turgit.memory.ledger import get
from turgit.store import codec, limits, schema
from turgit.store.transaction import Transaction

ANSWER_SCHEMA = "memories.v1.json"


def from_entry(tx: Transaction, entry: Doc, session_id: str | None, where: str) -> Doc:
    limits.check(entry, where)
    (entry,) = schema.as_spelled(ANSWER_SCHEMA, {"memories": [entry]})["memories"]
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
    scope = entry.get("scope", at(old, "scope") or PROJECT_SCOPE)
    memory = {
        "type": entry.get("type", at(old, "type") or "insight"),
        "scope": scope,
        "content": tx.masked(entry["content"]).strip(),
        "tags": list(dict.fromkeys(tx.masked(tag.strip()) for tag in entry.get("tags", []) if tag.strip())),
        "confidence": entry.get("confidence", 1.0),
        "persona": _persona_of(tx, session_id) if scope == "persona" else None,
        "created_at": tx.stamp,
        "provenance": {"agent_id": tx.me, "session_id": session_id, "commit": tx.repo.head, "file": path},
        "file_digest": digest,
        "supersedes": at(old, "id"),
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
    return persona.id_of(at(session, "persona") or persona.get(tx)["name"])


def _anchor(tx: Transaction, typed: str | None) -> tuple[str | None, str | None]:
    if not typed:
        return None, None
    for start in (tx.repo.cwd, tx.repo.root):  # a model names files from the root, wherever the command runs
        path = tx.repo.inside(os.path.realpath(os.path.join(start, typed.replace("\0", ""))))
        if path and (digest := freshness.file_digest(tx.repo, path)):
            tx.refuse_secrets(path, "the file's name")
            return path, digest
    raise ValidationError(f"file: {typed} is no file of this repository", "name one that exists, or none")
