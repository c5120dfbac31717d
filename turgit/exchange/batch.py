"""What a reader makes of a source, ready to be stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from turgit.exchange.entry import Entry
from turgit.kinds import MEMORY, Doc, Kind
from turgit.kinds.memory import PROJECT_SCOPE
from turgit.store import secrets

NATIVE = "turgit"
CREATED, UPDATED, UNCHANGED = "created", "updated", "unchanged"
MEND_HINT = "correct the file, and import it again; nothing was imported"


@dataclass
class Record:
    kind: Kind
    doc: Doc
    where: str
    """The file and line that it came from, for an error."""
    for_user: bool = False

    @property
    def spans_projects(self) -> bool:
        """Such a document goes to the user's store, and so never reaches the project's remote."""
        return self.for_user or (
            self.kind is MEMORY and self.doc.get("scope", PROJECT_SCOPE) != PROJECT_SCOPE
        )


@dataclass
class Batch:
    format: str
    masks: bool = True
    """The project's `secrets.mask`. A reader masks before it cuts a text or derives an id from one."""
    progress: Callable[[int], None] = lambda count: None
    records: list[Record] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    skipped: list[Doc] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_foreign(self) -> bool:
        return self.format != NATIVE

    def skip(self, what: str, reason: str) -> None:
        self.skipped.append({"id": what, "reason": reason})

    def warn_of_unclear_times(self, entry: Entry) -> None:
        self.warnings += [f"{entry.where}: {each} is no clear time" for each in entry.unclear]

    def masked(self, value: str, where: str, always: bool = False) -> str:
        if not (self.masks or always):
            return value
        value, found = secrets.mask(value)
        self.warnings += [f"{where}: masked a secret ({name})" for name in found]
        return value
