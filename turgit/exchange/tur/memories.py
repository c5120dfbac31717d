"""Tur's memories: a Markdown file each."""

from __future__ import annotations

from typing import cast

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, fitting, front_matter, sources
from turgit.exchange.batch import Batch, Entry, Record
from turgit.exchange.tur.personas import Place
from turgit.model.memory import MEMORY, PROJECT_SCOPE, Provenance, status
from turgit.store import limits

_FIELDS = "hash memory_type scope tags timestamp status confidence provenance source_session superseded_by"
_TYPES = ("fact", "preference", "event", "axiom", "insight", "core")
_SCOPES = (PROJECT_SCOPE, "universal", "user", "persona")
_RETIRED = ("superseded", "refuted", "archived")


def read(places: list[Place], batch: Batch) -> dict[str, Record]:
    """The memories, by their hash in Tur."""
    found: dict[str, Record] = {}
    for place in places:
        for path in sources.files(sources.find(place.path, "memories/archive"), ".md"):
            batch.skip(path, "it was archived in Tur")
        # A subsumed memory is as true as it was: the graph has taken it in.
        for folder in ("active", "subsumed"):
            for path in sources.files(sources.find(place.path, f"memories/{folder}"), ".md"):
                batch.progress(1)
                if record := _record(batch, place, path):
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
    if waiting := [name for name, record in kept.items() if status(record.of(MEMORY)) == "pending"]:
        batch.warnings.append(f"core memories wait for `tur-adm memory approve`: {text.some(waiting)}")
    return found


def _known(batch: Batch, entry: Entry, field: str, choices: tuple[str, ...], otherwise: str) -> str:
    if entry.peek(field).lower() in choices:
        return entry.text(field).lower()
    if given := entry.peek(field):
        batch.warnings.append(f"{entry.where}: {field} {text.one_line(given, 40)!r} is {otherwise} here")
    return otherwise


def _record(batch: Batch, place: Place, path: str) -> Record | None:
    parts = front_matter.split(limits.read_text(path, sources.ONE_OF_MANY), path)
    if parts is None:
        raise ValidationError(
            f"{path}, line 1: a memory begins with front matter", "correct or remove the file"
        )
    entry, content = Entry(parts[0], _FIELDS, path), parts[1].strip()
    if not content:
        batch.skip(path, "the memory is empty")
        return None
    entry.choice("status", ",".join(("active", *_RETIRED)))
    # One in the home folder is not known to be about this project, whatever it says.
    scopes = _SCOPES[1:] if place.in_home else _SCOPES
    scope = _known(
        batch, entry, "scope", scopes, "user" if place.in_home or entry.peek("scope") else PROJECT_SCOPE
    )
    if scope == "persona" and not place.persona_id:
        batch.warnings.append(f"{path}: its persona was not found, so its scope is user here")
        scope = "user"
    confidence = entry.rest.get("confidence")
    memory = MEMORY.blank | {
        "type": _known(batch, entry, "memory_type", _TYPES, "insight"),
        "scope": scope,
        "content": content,
        "tags": entry.texts("tags"),
        "confidence": float(entry.rest.pop("confidence")) if is_fraction(confidence) else 1.0,
        "persona": place.persona_id if scope == "persona" else None,
        "created_at": entry.time("timestamp", local=True) or dates.EPOCH,
        "provenance": _provenance(entry),
        "source": dict(sorted(entry.rest.items())),
    }
    batch.warn_of_unclear_times(entry)
    return fitting.memory_record(batch, memory, path)


def is_fraction(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _provenance(entry: Entry) -> Provenance:
    """Its file stays in `source`: Tur keeps no digest, by which we could tell whether the file has changed."""
    given = entry.rest.get("provenance")
    inner = Entry(given if isinstance(given, dict) else {}, "source_agent git_sha", entry.where)
    found = {
        "agent_id": fitting.as_agent(inner.peek("source_agent")),
        "session_id": fitting.as_agent(entry.peek("source_session")),
        "commit": inner.peek("git_sha"),
    }
    return cast(Provenance, {name: value for name, value in found.items() if value})
