"""What a reader works with: another tool's entries, and the batch of records that it makes of them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, cast

from turgit import text
from turgit.errors import LimitExceededError
from turgit.exchange import dates
from turgit.model.kind import AnyKind, D, Doc, Kind
from turgit.model.memory import MEMORY, PROJECT_SCOPE
from turgit.privacy import secrets
from turgit.store import limits

if TYPE_CHECKING:
    from turgit.exchange.plans.outline import Plan

NATIVE = "turgit"
STDIN = "stdin"
CREATED, UPDATED, UNCHANGED = "created", "updated", "unchanged"
MEND_HINT = "correct the file, and import it again; nothing was imported"


@dataclass
class Record:
    kind: AnyKind
    doc: Doc
    where: str
    """The file and line that it came from, for an error."""
    for_user: bool = False

    @property
    def id(self) -> str:
        return self.kind.id_of(self.doc)

    def of(self, kind: Kind[D, ...]) -> D:
        """The document, for a caller that knows its kind. It is not validated yet, so any field may be missing."""
        return cast(D, self.doc)

    @property
    def spans_projects(self) -> bool:
        """Such a document goes to the user's store, and so never reaches the project's remote."""
        return self.for_user or (
            self.kind is MEMORY and self.of(MEMORY).get("scope", PROJECT_SCOPE) != PROJECT_SCOPE
        )


@dataclass
class Batch:
    format: str
    masks: bool = True
    """The project's `secrets.mask`. A reader masks before it cuts a text or derives an id from one."""
    progress: Callable[[int], None] = lambda count: None
    prefix: str | None = None
    plan: Plan | None = None
    """A plan has no records yet, since its ids depend on what an earlier import of it stored."""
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


# One record of another tool. A reader takes the fields that have a home here, and the rest stays for `source`.


def loosely(word: object) -> str:
    """As `text.loosely`, and for statuses that people make up: `Won't do.` and `wontdo` are one word."""
    return _loosely(str(word))


@lru_cache(maxsize=1024)
def _loosely(word: str) -> str:
    return text.loosely(re.sub("['\u2019]", "", unicodedata.normalize("NFKC", word))).rstrip(".")


@cache
def _spellings(names: str) -> dict[str, str]:
    return {spelling: name for name in names.split() for spelling in (name, loosely(name))}


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip()
    return "" if value is None else text.compact(value)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def require_shallow(value: Any, where: str) -> None:
    """Before anything walks it by recursion."""
    level = [value]
    for _ in range(limits.NESTING - 4):  # room for where we keep it
        level = [
            inner
            for part in level
            for inner in (part.values() if type(part) is dict else part)
            if type(inner) in (dict, list)
        ]
        if not level:
            return
    raise LimitExceededError(f"{where} is nested too deeply", "flatten it")


class Entry:
    def __init__(self, fields: Doc, names: str, where: str) -> None:
        """`names` are the tool's own field names, which are then found in any spelling."""
        require_shallow(fields, where)
        known = _spellings(names)
        self.where = where
        self.rest: Doc = {}
        self.unclear: list[str] = []
        """Times that could not be read, and stay as they were written."""
        for key, value in fields.items():
            name = known.get(key) or known.get(loosely(key), key)
            if value is not None:
                self.rest[key if name != key and (name in fields or name in self.rest) else name] = value

    def peek(self, name: str) -> str:
        return as_text(self.rest.get(name))

    def text(self, name: str) -> str:
        return as_text(self.rest.pop(name, None))

    def texts(self, name: str) -> list[str]:
        """A list, or one text with commas."""
        value = self.rest.pop(name, None)
        entries = value.split(",") if isinstance(value, str) else as_list(value)
        return list(dict.fromkeys(filter(None, map(as_text, entries))))

    def labelled(self, **labels: str) -> list[str]:
        return [f"{label}: {value}" for name, label in labels.items() if (value := self.text(name))]

    def time(
        self, name: str, *, keep: bool = False, local: bool = False, day_first: bool | None = None
    ) -> str | None:
        """With `keep` it also stays, in our spelling."""
        if self.rest.get(name, "") == "":
            return None
        stamp = dates.stamp(self.rest[name], local=local, day_first=day_first)
        if stamp is None:
            self.unclear.append(f"{name} {text.one_line(self.peek(name), 40)!r}")
        elif keep:
            self.rest[name] = stamp
        else:
            del self.rest[name]
        return stamp

    def choice(self, name: str, choices: str) -> str:
        """The value, as `choices` (with commas) spell it if it is one of them. It stays."""
        if not (value := self.peek(name)):
            return ""
        self.rest[name] = found = _choices(choices).get(loosely(value), value)
        return found


@cache
def _choices(choices: str) -> dict[str, str]:
    return {loosely(choice): choice for choice in choices.split(",")}
