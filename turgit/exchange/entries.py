"""Lenient access to the fields of another tool's JSON or YAML."""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from turgit import text
from turgit.errors import LimitExceededError
from turgit.exchange import dates
from turgit.model.kind import Doc
from turgit.store import limits


@lru_cache(maxsize=1024)
def fold_word(word: str) -> str:
    """Return a word in a form for comparing, in which `Won't do.` and `wontdo` are equal."""
    return text.normalize_key(re.sub("['\u2019]", "", unicodedata.normalize("NFKC", word))).rstrip(".")


@cache
def _spellings(names: str) -> dict[str, str]:
    """Map the exact and the folded spelling of each space-separated name to that name."""
    return {spelling: name for name in names.split() for spelling in (name, fold_word(name))}


def as_text(value: object) -> str:
    """Return a JSON value as stripped text. None gives an empty string."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip()
    return text.compact(value)


def as_list(value: object) -> list[Any]:
    """Return a list as it is, an empty value as [], and any other value as a list of one."""
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def require_shallow(value: object, where: str) -> None:
    """Refuse JSON that is nested too deeply to be walked by recursion."""
    level: list[Any] = [value]
    for _ in range(limits.NESTING - 4):  # the stored document adds a few levels around it
        parts = level
        level = []
        for part in parts:
            for child in part.values() if type(part) is dict else part:
                if type(child) is dict or type(child) is list:
                    level.append(child)
        if not level:
            return
    raise LimitExceededError(f"{where} is nested too deeply", "flatten it")


class Entry:
    """One object of another tool's data.

    A reader takes out the fields that turgit has a place for. The others stay in `rest`, and are stored as `source`.
    """

    def __init__(self, fields: object, names: str, where: str) -> None:
        """`names` lists the tool's field names, which are found in any spelling. A non-object counts as empty."""
        self.where = where
        self.rest: Doc = {}
        self.unclear_times: list[str] = []
        if not isinstance(fields, dict):
            return
        require_shallow(fields, where)
        known = _spellings(names)
        for key, value in fields.items():
            name = known.get(key) or known.get(fold_word(str(key))) or key
            if name in fields or name in self.rest:  # a second spelling must not overwrite the first
                name = key
            if value is not None:
                self.rest[name] = value

    @classmethod
    def wrap(cls, value: object, names: str, where: str) -> Entry:
        """Return an entry for an object. Any other value becomes the field that is first in `names`."""
        if not isinstance(value, dict):
            value = {names.split()[0]: value}
        return cls(value, names, where)

    def peek(self, name: str) -> str:
        """Return a field as text, and leave it in the entry."""
        return as_text(self.rest.get(name))

    def take_text(self, name: str) -> str:
        """Remove a field, and return it as text."""
        return as_text(self.rest.pop(name, None))

    def take_values(self, name: str) -> list[object]:
        """Remove a field, and return it as a list of JSON values."""
        return as_list(self.rest.pop(name, None))

    def take_list(self, name: str) -> list[str]:
        """Remove a field that is a list or comma-separated text, and return its distinct texts."""
        value = self.rest.pop(name, None)
        entries = value.split(",") if isinstance(value, str) else as_list(value)
        return list(dict.fromkeys(filter(None, map(as_text, entries))))

    def take_labelled(self, **labels: str) -> list[str]:
        """Remove the named fields, and return `label: text` for each that is not empty."""
        texts = {label: self.take_text(name) for name, label in labels.items()}
        return [f"{label}: {value}" for label, value in texts.items() if value]

    def take_time(
        self, name: str, *, keep: bool = False, local: bool = False, day_first: bool | None = None
    ) -> str | None:
        """Remove a field, and return it as a timestamp. With `keep`, the timestamp replaces the field instead.

        A time that can't be parsed stays as it is, and is added to `unclear_times`.
        """
        if self.rest.get(name, "") == "":
            return None
        stamp = dates.stamp(self.rest[name], local=local, day_first=day_first)
        if stamp is None:
            self.unclear_times.append(f"{name} {text.one_line(self.peek(name), 40)!r}")
        elif keep:
            self.rest[name] = stamp
        else:
            del self.rest[name]
        return stamp

    def normalize(self, name: str, choices: str) -> str:
        """Respell a field as the one of the comma-separated `choices` that it matches, if any, and return it."""
        value = self.peek(name)
        if value:
            value = _choices(choices).get(fold_word(value), value)
            self.rest[name] = value
        return value


@cache
def _choices(choices: str) -> dict[str, str]:
    """Map the folded spelling of each comma-separated choice to that choice."""
    return {fold_word(choice): choice for choice in choices.split(",")}
