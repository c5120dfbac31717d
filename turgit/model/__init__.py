"""The kinds of document that the state holds.

Each kind is declared once, as a `kind.Kind`: a `TypedDict` for its fields, the tags that the index finds it by, its
defaults, and how two edits merge. The store, diff, sync and export work from those declarations alone. A document
is a plain dictionary, stored at `<kind>/<shard>/<id>.json` and checked against its schema in `schemas/`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

from turgit.model import memory, run, task, team
from turgit.model.kind import AnyKind


class _Kinds(Mapping[str, AnyKind]):
    """Every kind, by its name. It is filled on first use, since most commands need only a few kinds' modules."""

    @cached_property
    def _all(self) -> dict[str, AnyKind]:
        kinds: list[AnyKind] = [task.TASK, team.AGENT, team.SESSION, team.NOTE, team.MESSAGE, team.BOARD]
        kinds += [team.ROLE, team.MONITOR, team.CONFLICT]
        kinds += [memory.MEMORY, memory.TOMBSTONE, memory.CONCEPT, memory.LINK, memory.PERSONA]
        kinds += [run.RUN, run.ATTEMPT]
        return {kind.name: kind for kind in kinds}

    def __getitem__(self, name: str) -> AnyKind:
        return self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


KINDS = _Kinds()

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
    kind = KINDS.get(parts[0]) if len(parts) == 3 and parts[2].endswith(".json") else None
    return (kind, parts[2].removesuffix(".json")) if kind else None
