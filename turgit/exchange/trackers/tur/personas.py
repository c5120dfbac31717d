"""Reads Tur's personas. They serve all of a user's projects, so they go to the user's store."""

from __future__ import annotations

import os
import shlex
from typing import NamedTuple

from turgit.exchange import front_matter, sanitize, source_files
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entries import Entry, as_list, as_text
from turgit.memory import persona
from turgit.model.memory import PERSONA
from turgit.store import yaml_files

_MAX_RULES = _MAX_NAME_LENGTH = 100


class PersonaFolder(NamedTuple):
    """One persona's folder."""

    root: str
    path: str
    persona_id: str | None
    in_home: bool


def yaml_entry(path: str | None, names: str) -> Entry:
    """Return a YAML file as an entry with the field `names`, or an empty entry if `path` is None."""
    fields = front_matter.parse_strict(source_files.read_text(path), path) if path else {}
    return Entry(fields, names, path or "")


def read(roots: dict[str, bool], batch: Batch) -> list[PersonaFolder]:
    """Add the personas to the batch, and return their folders.

    `roots` maps each `.tur` folder to whether it is the one in the user's home. The folder that the user named is
    first.
    """
    listed: dict[str, dict[str, object]] = {}
    for root in reversed(roots):
        registry = yaml_entry(source_files.find(root, "personas.yaml"), "personas")
        for each in as_list(registry.rest.get("personas")):
            entry = Entry(each, "id name version", registry.where)
            listed[entry.take_text("id").lower()] = entry.rest
    folders = [
        (path, root) for root in roots for path in source_files.folders(source_files.find(root, "personas"))
    ]
    names: dict[str, str] = {}
    for path, _ in folders:
        uuid = os.path.basename(path).lower()
        found = None if uuid in names else _read_constitution(path)
        if found:
            found.rest = listed.get(uuid, {}) | found.rest
            names[uuid] = _add_persona(batch, found, uuid, {persona.id_of(name) for name in names.values()})
    state = yaml_entry(source_files.find(next(iter(roots)), "state.yaml"), "active_persona_id")
    active = names.get(state.take_text("active_persona_id").lower())
    if active:
        batch.warnings.append(
            f"to wake with the persona that Tur used: tur-adm persona set {shlex.quote(active)}"
        )
    ids = {uuid: persona.id_of(name) for uuid, name in names.items()}
    return [
        PersonaFolder(root, path, ids.get(os.path.basename(path).lower()), roots[root])
        for path, root in folders
    ]


def _read_constitution(folder: str) -> Entry | None:
    """Return a persona's definition, from CONSTITUTION.md or else from persona.yaml."""
    names = "name version aleph principles protocols"
    path = source_files.find(folder, "CONSTITUTION.md")
    if path:
        source = source_files.read_text(path)
        fields, body = front_matter.split(source, path) or ({}, source)
        return Entry({**fields, "constitution": body.strip() or None}, names, path)
    path = source_files.find(folder, "persona.yaml")
    return yaml_entry(path, names) if path else None


def _add_persona(batch: Batch, entry: Entry, uuid: str, taken: set[str]) -> str:
    """Add a persona to the batch, under a name whose id is not in `taken`, and return that name."""
    entry.rest = sanitize.fit_document(batch, entry.rest, entry.where, for_user=True)
    given = entry.take_text("name")
    name = (given or sanitize.as_id(uuid))[:_MAX_NAME_LENGTH]
    if persona.id_of(name) in taken:
        name = f"{name[: _MAX_NAME_LENGTH - 7]}-{sanitize.digest(uuid)[:6]}"
    if name != given:
        batch.warnings.append(f"{entry.where}: the persona is {name} here")
    content: dict[str, object] = {
        "name": name,
        "version": entry.take_text("version") or "1",
        "aleph": entry.take_text("aleph"),
    }
    for field in ("principles", "protocols"):
        rules = [each if isinstance(each, dict) else as_text(each) for each in entry.take_values(field)]
        content[field] = rules[:_MAX_RULES]
        if rules[_MAX_RULES:]:
            entry.rest[field] = rules[_MAX_RULES:]
            batch.warnings.append(f"{entry.where}: {field} after the first {_MAX_RULES} stay in source")
    content["source"] = {"id": sanitize.as_id(uuid), **entry.rest}
    doc = {"id": persona.id_of(name), "yaml": yaml_files.dump(content), "content": content}
    batch.records.append(Record(PERSONA, doc, entry.where, for_user=True))
    return name
