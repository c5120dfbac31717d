"""Validates the fields that an agent or a model gave, and builds a memory that is ready to store."""

from __future__ import annotations

import os
from typing import TypedDict

from turgit import text
from turgit.errors import KeyNotFoundError, TurError, ValidationError
from turgit.memory import memories, persona, staleness
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY, PROJECT_SCOPE, Memory, with_id_and_hash
from turgit.model.team import SESSION
from turgit.store import codec, limits, schema
from turgit.store.transaction import Transaction

ANSWER_SCHEMA = "memories.v1.json"


class GivenMemory(TypedDict, total=False):
    content: str
    type: str
    scope: str
    tags: list[str]
    file: str
    supersedes: str


class _Checked(GivenMemory, total=False):
    confidence: float


def from_entry(tx: Transaction, given: Doc, session_id: str | None, where: str) -> Memory:
    """Validate the given fields and return the memory with its id. `where` names the entry in errors."""
    limits.check(given, where)
    entry: _Checked = schema.normalize_spelling(ANSWER_SCHEMA, {"memories": [given]})["memories"][0]
    try:
        schema.validate(ANSWER_SCHEMA, {"memories": [entry]}, "")
        old = memories.get(tx, entry["supersedes"]) if entry.get("supersedes") else None
        path, digest = _resolve_file(tx, entry.get("file"))
    except TurError as error:
        words = error.message.removeprefix(": memories[0]").lstrip(".: ")
        if words.startswith("content: ") and "\\S" in words:
            words = "its content is blank"
        about = f" ({text.one_line(entry['content'], 40)!r})" if isinstance(entry.get("content"), str) else ""
        error_type = type(error)
        if where.startswith("memories") and isinstance(error, KeyNotFoundError):
            error_type = ValidationError  # in a batch, an unknown id is just another invalid answer
        raise error_type(f"{where}{about}: {words}", f"{error.hint}; nothing was stored") from None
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
        "supersedes": old["id"] if old else None,
    }
    memory = codec.checked(MEMORY, with_id_and_hash(memory), where)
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
    """Return the id of the session's persona, which may differ from the active one once it has ended."""
    session = tx.get(SESSION, session_id) if session_id else None
    name = session.get("persona") if session else None
    return persona.id_of(name or persona.get(tx)["name"])


def _resolve_file(tx: Transaction, given_path: str | None) -> tuple[str | None, str | None]:
    """Return the path from the root and the digest of the file that a memory is about, if it names one."""
    if not given_path:
        return None, None
    for start in (tx.repo.cwd, tx.repo.root):  # a model names files from the root, wherever the command runs
        path = tx.repo.inside(os.path.realpath(os.path.join(start, given_path.replace("\0", ""))))
        digest = staleness.file_digest(tx.repo, path) if path else None
        if path and digest:
            tx.refuse_secrets(path, "the file's name")
            return path, digest
    raise ValidationError(
        f"file: {given_path} is no file of this repository", "name one that exists, or none"
    )
