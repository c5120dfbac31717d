"""The kinds of document that the state holds.

Each kind is declared once, as a `kind.Kind`: a `TypedDict` for its fields, the tags that the index finds it by, its
defaults, and how two edits merge. The store, diff, sync and export work from those declarations alone. A document
is a plain dictionary, stored at `<kind>/<shard>/<id>.json` and checked against its schema in `schemas/`.
"""

from __future__ import annotations

from turgit.model.kind import AnyKind
from turgit.model.memory import CONCEPT, LINK, MEMORY, PERSONA, TOMBSTONE
from turgit.model.run import ATTEMPT, RUN
from turgit.model.task import TASK
from turgit.model.team import AGENT, BOARD, CONFLICT, MESSAGE, MONITOR, NOTE, ROLE, SESSION

_ALL: list[AnyKind] = [TASK, AGENT, SESSION, NOTE, MESSAGE, BOARD, ROLE, MONITOR, CONFLICT]
_ALL += [MEMORY, TOMBSTONE, CONCEPT, LINK, PERSONA, RUN, ATTEMPT]
KINDS: dict[str, AnyKind] = {kind.name: kind for kind in _ALL}

FORMAT = 3
"""The format that this release writes. It reads every earlier one, and raises it with the first write."""
FORMAT_FILE = "format.json"
CONFIG_FILE = "config.yaml"
PERSONA_FILE = "persona.yaml"
SET_ASIDE = "damaged"
"""The folder of the tree that keeps the bytes of invalid documents."""
# The files at the tree's root, and their schemas.
ROOT_FILES = {
    FORMAT_FILE: "format.v1.json",
    CONFIG_FILE: "config.v1.json",
    PERSONA_FILE: "constitution.v1.json",
}


def locate(path: str) -> tuple[AnyKind, str] | None:
    """Return the kind and id of the document at a path of the tree, or None if it is no document's path."""
    parts = path.split("/")
    if len(parts) == 3 and parts[0] in KINDS and parts[2].endswith(".json"):
        return KINDS[parts[0]], parts[2].removesuffix(".json")
    return None
