"""Reads Tur's memories, each of which is a Markdown file."""

from __future__ import annotations

from typing import cast

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, front_matter, sanitize, source_files
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entries import Entry
from turgit.exchange.trackers.tur.personas import PersonaFolder
from turgit.model.memory import MEMORY, PROJECT_SCOPE, Provenance, status

_FIELDS = "hash memory_type scope tags timestamp status confidence provenance source_session superseded_by"
_TYPES = ("fact", "preference", "event", "axiom", "insight", "core")
_SCOPES = (PROJECT_SCOPE, "universal", "user", "persona")
_RETIRED = ("superseded", "refuted", "archived")


def read(places: list[PersonaFolder], batch: Batch) -> dict[str, Record]:
    """Add the personas' memories to the batch, and return them by their hash in Tur."""
    found: dict[str, Record] = {}
    for place in places:
        for path in source_files.files(source_files.find(place.path, "memories/archive"), ".md"):
            batch.skip(path, "it was archived in Tur")
        # A subsumed memory is still true. It has only been merged into the graph.
        for folder in ("active", "subsumed"):
            for path in source_files.files(source_files.find(place.path, f"memories/{folder}"), ".md"):
                batch.progress(1)
                record = _read_memory(batch, place, path)
                if record:
                    found.setdefault(str(record.of(MEMORY)["source"].get("hash", path)).lower(), record)
    kept: dict[str, Record] = {}
    for key, record in list(found.items()):
        memory = record.of(MEMORY)
        source = memory["source"]
        successor = found.get(str(source.get("superseded_by")).lower())
        if successor and successor.id != memory["id"]:
            memory["superseded_by"] = successor.id
        elif source.get("status") in _RETIRED:
            batch.skip(record.where, f"it is {source['status']} in Tur, and no memory here replaces it")
            del found[key]
            continue
        if kept.setdefault(memory["id"], record) is not record:
            batch.skip(record.where, f"it says the same as memory {memory['id']}")
    batch.records += kept.values()
    pending = [name for name, record in kept.items() if status(record.of(MEMORY)) == "pending"]
    if pending:
        batch.warnings.append(f"core memories wait for `tur-adm memory approve`: {text.list_first(pending)}")
    return found


def _take_choice(batch: Batch, entry: Entry, field: str, choices: tuple[str, ...], default: str) -> str:
    """Remove and return a field that is one of `choices`. Otherwise return `default`, and warn if the field is set."""
    given = entry.peek(field)
    if given.lower() in choices:
        return entry.take_text(field).lower()
    if given:
        batch.warnings.append(f"{entry.where}: {field} {text.one_line(given, 40)!r} is {default} here")
    return default


def _read_memory(batch: Batch, place: PersonaFolder, path: str) -> Record | None:
    """Return the record for a memory file, or None if the memory is empty."""
    parts = front_matter.split(source_files.read_text(path), path)
    if parts is None:
        raise ValidationError(
            f"{path}, line 1: a memory begins with front matter", "correct or remove the file"
        )
    entry = Entry(parts[0], _FIELDS, path)
    content = parts[1].strip()
    if not content:
        batch.skip(path, "the memory is empty")
        return None
    entry.normalize("status", ",".join(("active", *_RETIRED)))
    # A memory in the home folder is not known to be about this project, whatever its scope says.
    scopes = _SCOPES[1:] if place.in_home else _SCOPES
    default_scope = "user" if place.in_home or entry.peek("scope") else PROJECT_SCOPE
    scope = _take_choice(batch, entry, "scope", scopes, default_scope)
    if scope == "persona" and not place.persona_id:
        batch.warnings.append(f"{path}: its persona was not found, so its scope is user here")
        scope = "user"
    confidence = entry.rest.get("confidence")
    memory = MEMORY.blank | {
        "type": _take_choice(batch, entry, "memory_type", _TYPES, "insight"),
        "scope": scope,
        "content": content,
        "tags": entry.take_list("tags"),
        "confidence": float(entry.rest.pop("confidence")) if is_fraction(confidence) else 1.0,
        "persona": place.persona_id if scope == "persona" else None,
        "created_at": entry.take_time("timestamp", local=True) or dates.EPOCH,
        "provenance": _provenance(entry),
        "source": dict(sorted(entry.rest.items())),
    }
    batch.warn_of_unclear_times(entry)
    return sanitize.memory_record(batch, memory, path)


def is_fraction(value: object) -> bool:
    """Return whether the value is a number from 0 to 1."""
    return isinstance(value, int | float) and 0 <= value <= 1


def _provenance(entry: Entry) -> Provenance:
    """Return a memory's agent, session and commit. Its file stays in `source`, since Tur keeps no digest of it."""
    inner = Entry(entry.rest.get("provenance"), "source_agent git_sha", entry.where)
    found = {
        "agent_id": sanitize.as_agent(inner.peek("source_agent")),
        "session_id": sanitize.as_agent(entry.peek("source_session")),
        "commit": inner.peek("git_sha"),
    }
    return cast(Provenance, {name: value for name, value in found.items() if value})
