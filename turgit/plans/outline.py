"""The steps that a reader finds in a plan, before they are compared with the stored tasks."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from typing import TypedDict

from turgit.exchange.batch import STDIN, NewItem
from turgit.model.task import CANCELLED, CLOSED, COMPLETED, Baseline

PRD_LISTS = ("userstories", "stories", "features")
"""The keys under which a `prd.json` has its tasks."""
STATUS_BY_MARK = dict.fromkeys("xX✓✔", COMPLETED) | {"-": CANCELLED}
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
    is_id_local: bool = False
    """Whether the plan's tool uses the same ids in every plan, whatever they look like."""
    context: list[str] = field(default_factory=list)
    """The sections of the plan that apply to all tasks below this heading."""
    criteria: list[str] = field(default_factory=list)
    """The acceptance criteria that the task cites by number."""

    @property
    def is_open(self) -> bool:
        """Return whether the plan leaves the task to be done."""
        return self.fields.get("status") not in CLOSED

    @property
    def needs_prefix(self) -> bool:
        """Return whether other plans are likely to use the same id, as with `1.2` and `T012`."""
        return bool(self.written_id and (self.is_id_local or _GENERIC_ID.fullmatch(self.written_id)))

    def place_of(self, name: str) -> str:
        """Return the file and line where a field was written."""
        return self.places.get(name, self.where)


def draft_hint(advice: str, name: str) -> str:
    """Return the hint for a plan that can't be read: the advice, and the command that has an agent rewrite it."""
    file = "FILE" if name == STDIN else shlex.quote(name)
    return f"{advice}; or have an agent rewrite it: tur draft --from {file} --with claude -o new-plan.md"
