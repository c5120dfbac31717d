"""Memories, the concept graph over them, and personas."""

import json
from typing import Any, NotRequired, TypedDict

from turgit import text
from turgit.model.kind import Doc, Document, Json, Kind, Merge, Tag, Tags

PROJECT_SCOPE = "incarnation"
_ID_FIELDS = ("type", "scope", "content", "persona")
_HASHED_FIELDS = (*_ID_FIELDS, "tags", "confidence", "created_at", "provenance")


class Provenance(TypedDict, total=False):
    agent_id: str
    session_id: str | None
    commit: str | None
    file: str | None


class Memory(Document):
    """Something learned, whose id is a hash of its content."""

    id: str
    type: str
    scope: str
    content: str
    tags: list[str]
    confidence: float
    persona: str | None
    created_at: str
    provenance: Provenance
    hash: str
    file_digest: str | None
    confirmed_at: NotRequired[str]
    supersedes: str | None
    superseded_by: str | None
    refuted_by: str | None
    approved_by: str | None
    source: NotRequired[Doc]


class MemoryTags(Tags, total=False):
    status: Tag
    type: Tag
    not_type: Tag
    anchored: Tag


def _digest(memory: Json, fields: tuple[str, ...]) -> str:
    """Return a hash of these fields of a memory."""
    # 1 and 1.0 are one number, whichever a JSON tool has made of it.
    values = [float(memory[name]) if name == "confidence" else memory[name] for name in fields]
    return text.hex_digest(json.dumps(values, sort_keys=True).encode())


def with_id_and_hash(given: Json) -> Memory:
    """Return a new memory with its id and its hash, both computed from its content."""
    memory = MEMORY.fill(given)
    return {**memory, "id": _digest(memory, _ID_FIELDS)[:16], "hash": _digest(memory, _HASHED_FIELDS)}


def _check(memory: Memory) -> str | None:
    """Return a complaint if a memory's id or hash doesn't match its content."""
    whole = with_id_and_hash(memory)
    intact = (whole["id"], whole["hash"]) == (memory["id"], memory["hash"])
    return None if intact else "its hash doesn't match its content, so it was edited"


def status(memory: Memory) -> str:
    """Return "superseded", "pending" for a core memory that awaits approval, or "active"."""
    if memory["superseded_by"]:
        return "superseded"
    return "pending" if memory["type"] == "core" and not memory["approved_by"] else "active"


def file_of(memory: Memory) -> str | None:
    """Return the file that a memory is about, or None."""
    return memory["provenance"].get("file")


def _words(memory: Memory) -> str:
    """Return the text that a search finds a memory by. Only active memories are found."""
    if status(memory) != "active":
        return ""
    return "\n".join([memory["content"], *memory["tags"], file_of(memory) or ""])


MEMORY = Kind(
    "memory",
    Memory,
    MemoryTags,
    order=lambda memory: memory.get("confirmed_at") or memory["created_at"],
    tags=lambda each: MemoryTags(
        status=status(each), type=each["type"], anchored="yes" if file_of(each) else None
    ),
    defaults={
        "tags": [],
        "confidence": 1.0,
        "provenance": {},
        **dict.fromkeys(
            ("persona", "file_digest", "supersedes", "superseded_by", "refuted_by", "approved_by")
        ),
    },
    check=_check,
    words=_words,
    tombstone="tombstone",
    # Two clones that learn one thing make one memory, with the remote's provenance.
    merge=Merge(
        unit=(*_HASHED_FIELDS, "hash"),
        weight=lambda base, side: 0,
        latest=("confirmed_at",),
        quiet=True,
        removal_wins=True,
    ),
)


class Tombstone(Document):
    """The record that a memory was forgotten."""

    id: str
    forgotten_by: NotRequired[str]
    forgotten_at: str
    reason: NotRequired[str]


TOMBSTONE = Kind(
    "tombstone", Tombstone, Tags, order=lambda each: each["forgotten_at"], merge=Merge(quiet=True)
)


class Concept(Document):
    """A node of the concept graph."""

    id: str
    type: str
    content: str
    pinned: bool
    sources: list[str]
    status: str
    because: str | None
    created_at: NotRequired[str]


class ConceptTags(Tags, total=False):
    status: Tag
    source: Tag


def _concept_weight(base: Concept, side: Concept) -> int:
    """Rank a side for the merge. A concept that is no longer active outranks one that is."""
    return side["status"] != "active"


CONCEPT = Kind(
    "concept",
    Concept,
    ConceptTags,
    order=lambda concept: concept.get("created_at", ""),
    tags=lambda concept: ConceptTags(status=concept["status"], source=concept["sources"]),
    defaults={"pinned": False, "sources": [], "status": "active", "because": None},
    words=lambda concept: concept["content"] if concept["status"] == "active" else "",
    merge=Merge(unit=("status", "because"), weight=_concept_weight, latest=("created_at",)),
)

DECAY_FLOOR = 0.1
VERDICTS = ("refuted_by", "superseded_by")


ANALOGY_RELATIONS = ("metaphor_for", "analogy_of")
"""The schema has no such link types, so these are stored as the `relation` of a link of type `refines`."""


def relation(link: "Link") -> str:
    """Return what a link means: its `relation` if it has one, or else its type."""
    return link.get("relation", link["type"])


def with_relation(link: "Link", name: str) -> "Link":
    """Return a link with its meaning set to `name`."""
    return (
        link | {"type": "refines", "relation": name} if name in ANALOGY_RELATIONS else link | {"type": name}
    )


class Link(Document):
    """An edge of the concept graph."""

    id: str
    source: str
    target: str
    type: str
    confidence: float
    decayed_at: NotRequired[str]
    relation: NotRequired[str]


class LinkTags(Tags, total=False):
    end: Tag
    type: Tag
    decays: Tag


LINK = Kind(
    "link",
    Link,
    LinkTags,
    order=lambda link: link.get("decayed_at", ""),
    tags=lambda link: LinkTags(
        end=[link["source"], link["target"]],
        type=link["type"],
        decays="yes" if link["type"] not in VERDICTS and link["confidence"] > DECAY_FLOOR else None,
    ),
    defaults={"confidence": 1.0},
    merge=Merge(quiet=True),
)


class Constitution(TypedDict):
    """What a persona's YAML holds."""

    name: str
    aleph: NotRequired[str]
    principles: NotRequired[list[Any]]
    protocols: NotRequired[list[Any]]


class Persona(Document):
    id: str
    yaml: str
    content: Constitution
    is_default: bool


PERSONA = Kind(
    "persona",
    Persona,
    Tags,
    order=lambda persona: "",
    defaults={"is_default": False},
    long=("yaml",),
    merge=Merge(unit=("yaml", "content")),
)
