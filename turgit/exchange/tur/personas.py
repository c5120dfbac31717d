"""Tur's personas. They serve all of a user's projects, so they go to the user's store."""

from __future__ import annotations

import os
import shlex
from typing import NamedTuple

from turgit.exchange import fitting, front_matter, sources
from turgit.exchange.batch import Batch, Entry, Record, as_list, as_text
from turgit.memory import persona
from turgit.model.kind import Doc
from turgit.model.memory import PERSONA
from turgit.store import limits, yaml_files

_MOST_RULES = _LONGEST_NAME = 100


class Place(NamedTuple):
    """One persona's folder."""

    root: str
    path: str
    persona_id: str | None
    in_home: bool


def yaml_entry(path: str | None, names: str) -> Entry:
    fields = front_matter.mapping(limits.read_text(path, sources.ONE_OF_MANY), path) if path else {}
    return Entry(fields, names, path or "")


def read(roots: dict[str, bool], batch: Batch) -> list[Place]:
    """`roots` are Tur's folders, the one that was named first, and for each whether it is in the home."""
    listed: dict[str, Doc] = {}
    for root in reversed(roots):
        registry = yaml_entry(sources.find(root, "personas.yaml"), "personas")
        for each in as_list(registry.rest.get("personas")):
            entry = Entry(each if isinstance(each, dict) else {}, "id name version", registry.where)
            listed[entry.text("id").lower()] = entry.rest
    folders = [(path, root) for root in roots for path in sources.folders(sources.find(root, "personas"))]
    names: dict[str, str] = {}
    for path, _ in folders:
        uuid = os.path.basename(path).lower()
        if uuid not in names and (found := _constitution(path)):
            found.rest = listed.get(uuid, {}) | found.rest
            names[uuid] = _add(batch, found, uuid, {persona.id_of(name) for name in names.values()})
    state = yaml_entry(sources.find(next(iter(roots)), "state.yaml"), "active_persona_id")
    if name := names.get(state.text("active_persona_id").lower()):
        batch.warnings.append(
            f"to wake with the persona that Tur used: tur-adm persona set {shlex.quote(name)}"
        )
    ids = {uuid: persona.id_of(name) for uuid, name in names.items()}
    return [Place(root, path, ids.get(os.path.basename(path).lower()), roots[root]) for path, root in folders]


def _constitution(folder: str) -> Entry | None:
    names = "name version aleph principles protocols"
    if path := sources.find(folder, "CONSTITUTION.md"):
        source = limits.read_text(path, sources.ONE_OF_MANY)
        fields, body = front_matter.split(source, path) or ({}, source)
        return Entry({**fields, "constitution": body.strip() or None}, names, path)
    path = sources.find(folder, "persona.yaml")
    return yaml_entry(path, names) if path else None


def _add(batch: Batch, entry: Entry, uuid: str, taken: set[str]) -> str:
    """The persona's name here."""
    entry.rest = fitting.document(batch, entry.rest, entry.where, for_user=True)
    given = entry.text("name")
    name = (given or fitting.as_id(uuid))[:_LONGEST_NAME]
    if persona.id_of(name) in taken:
        name = f"{name[: _LONGEST_NAME - 7]}-{fitting.digest(uuid)[:6]}"
    if name != given:
        batch.warnings.append(f"{entry.where}: the persona is {name} here")
    content: Doc = {"name": name, "version": entry.text("version") or "1", "aleph": entry.text("aleph")}
    for field in ("principles", "protocols"):
        rules = [
            each if isinstance(each, dict) else as_text(each) for each in as_list(entry.rest.pop(field, None))
        ]
        content[field] = rules[:_MOST_RULES]
        if rules[_MOST_RULES:]:
            entry.rest[field] = rules[_MOST_RULES:]
            batch.warnings.append(f"{entry.where}: {field} after the first {_MOST_RULES} stay in source")
    content["source"] = {"id": fitting.as_id(uuid), **entry.rest}
    doc = {"id": persona.id_of(name), "yaml": yaml_files.dump(content), "content": content}
    batch.records.append(Record(PERSONA, doc, entry.where, for_user=True))
    return name
