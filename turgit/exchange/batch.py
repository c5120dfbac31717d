"""The batch that a reader fills and the importer stores."""

from __future__ import annotations

from collections.abc import Callable, Container, Sized
from dataclasses import dataclass, field
from typing import Protocol, TypedDict, cast

from turgit.exchange.entries import Entry
from turgit.exchange.writer import Writer
from turgit.model.kind import AnyKind, D, Doc, Kind
from turgit.model.memory import MEMORY, PROJECT_SCOPE
from turgit.model.task import Task
from turgit.privacy import secrets
from turgit.store.transaction import Transaction

NATIVE = "turgit"
STDIN = "stdin"
CREATED, UPDATED, UNCHANGED = "created", "updated", "unchanged"
FIX_HINT = "correct the file, and import it again; nothing was imported"
Progress = Callable[[int], None]
"""Called with the number of records that were just handled."""


class NewItem(TypedDict):
    """A work item as a reader finds it, before it has a number."""

    title: str
    done: bool


class Skipped(TypedDict):
    """Something in the source that was not imported, and why."""

    id: str
    reason: str


class PlanImporter(Protocol):
    """What the importer needs to store a plan, whose task ids depend on what earlier imports stored."""

    @property
    def steps(self) -> Sized:
        """Return the plan's tasks and headings."""

    def build_tasks(self, tx: Transaction, batch: Batch) -> Batch:
        """Return a copy of the batch that has a record for each step."""

    def update_task(self, writer: Writer, task: Task, current: Task, warnings: list[str]) -> str:
        """Merge a task into the stored one, and return UPDATED, UNCHANGED or the reason for skipping it."""


@dataclass
class Record:
    """A document to import, with its kind and its place in the source."""

    kind: AnyKind
    doc: Doc
    where: str
    """The file and line that it came from, for an error."""
    for_user: bool = False
    valid_fields: Container[str] = ()
    """The fields that are known to fit the schema, and that the importer does not change."""

    @property
    def id(self) -> str:
        """Return the document's id."""
        return self.kind.id_of(self.doc)

    def of(self, kind: Kind[D, ...]) -> D:
        """Return the document, typed as `kind`. It is not validated yet, so any field may be missing."""
        return cast(D, self.doc)

    @property
    def spans_projects(self) -> bool:
        """Return whether the document goes to the user's store, which is never pushed to the project's remote."""
        return self.for_user or (
            self.kind is MEMORY and self.of(MEMORY).get("scope", PROJECT_SCOPE) != PROJECT_SCOPE
        )


@dataclass
class Batch:
    """Everything that was read from one source: records, files, skipped entries and warnings."""

    format: str
    masks: bool = True
    """The project's `secrets.mask` setting. A reader masks a text before it cuts it or derives an id from it."""
    progress: Progress = lambda count: None
    prefix: str | None = None
    plan: PlanImporter | None = None
    """Set instead of `records` if the source is a plan."""
    records: list[Record] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_from_other_tool(self) -> bool:
        """Return whether the source has any format but turgit's own."""
        return self.format != NATIVE

    def skip(self, what: str, reason: str) -> None:
        """Record that something in the source is not imported, and why."""
        self.skipped.append({"id": what, "reason": reason})

    def warn_of_unclear_times(self, entry: Entry) -> None:
        """Add a warning for each time in the entry that could not be parsed."""
        self.warnings += [f"{entry.where}: {each} is no clear time" for each in entry.unclear_times]

    def masked(self, value: str, where: str, always: bool = False) -> str:
        """Return the text with secrets masked, and warn of each. `always` overrides the project's setting."""
        if not (self.masks or always):
            return value
        value, found = secrets.mask(value)
        self.warnings += [f"{where}: masked a secret ({name})" for name in found]
        return value
