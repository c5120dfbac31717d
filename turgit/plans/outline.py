"""The steps that a reader finds in a plan, before they are compared with the stored tasks."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TypedDict

from turgit.exchange.batch import NewItem
from turgit.model.task import Baseline

_GENERIC_ID = re.compile(r"[A-Za-z]?\d+(?:\.\d+)*[a-z]?")


class Fields(TypedDict, total=False):
    """The fields of a task that a plan may set. `depends_on` and `parent` still hold what the plan wrote."""

    objective: str
    status: str
    priority: int
    labels: list[str]
    parent: str | None
    depends_on: list[str]
    work_items: list[NewItem]
    target_files: list[str]
    shared_files: list[str]
    verification_baseline: Baseline | None
    context_breadcrumbs: list[str]
    source: dict[str, object]


@dataclass(eq=False)
class Step:
    """A task of the plan, or a heading above some."""

    where: str
    title: str
    written_id: str = ""
    """Its id as the plan writes it, if it has one."""
    parent: Step | None = None
    is_heading: bool = False
    fields: Fields = field(default_factory=lambda: Fields())
    places: dict[str, str] = field(default_factory=dict)
    """Where a field was written, if that is not the step's own line."""
    implied_prerequisites: list[Step] = field(default_factory=list)
    """Prerequisites that only the plan's layout implies."""

    @property
    def needs_prefix(self) -> bool:
        """Return whether other plans are likely to use the same id, as with `1.2` and `T012`."""
        return bool(_GENERIC_ID.fullmatch(self.written_id))

    def place_of(self, name: str) -> str:
        """Return the file and line where a field was written."""
        return self.places.get(name, self.where)
