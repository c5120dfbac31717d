"""Merges two edits of one document, by field and by list item, from its kind's declaration alone."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

from turgit.model.kind import DELIBERATE, AnyKind, Doc
from turgit.text import same

_ABSENT: Any = type("Absent", (), {})()


class Clash(NamedTuple):
    """Both sides changed one thing. The remote's value stands."""

    field: str
    lost: Any
    kept: Any
    is_unit: bool = False


def _same(first: Any, second: Any) -> bool:
    return first is second if first is _ABSENT or second is _ABSENT else same(first, second)


def _shown(value: Any) -> Any:
    return None if value is _ABSENT else value


def alike(first: Any, second: Any) -> bool:
    """Whether two titles name the same thing."""
    return str(first).casefold().split() == str(second).casefold().split()


class Merger:
    def __init__(self, kind: AnyKind) -> None:
        self.kind = kind
        self.rule = kind.merge
        self.clashes: list[Clash] = []

    def document(self, base: Doc | None, ours: Doc, theirs: Doc, contested: bool = False) -> Doc:
        """A unit that is `contested` is a true conflict, whatever its sides weigh."""
        kind, rule = self.kind, self.rule
        # Without a common ancestor, a field that one side left at its default was not changed by it.
        base = cast(Doc, kind.fill({})) if base is None else base
        apart = {"version", kind.id_field, *rule.unit, *(rule.numbered or ())}
        rest = (
            {name: value for name, value in side.items() if name not in apart}
            for side in (base, ours, theirs)
        )
        merged: Doc = {kind.id_field: theirs[kind.id_field], **self.value("", *rest)}
        merged |= self._unit(base, ours, theirs, contested)
        if rule.numbered:
            merged |= self._numbered(base, ours, theirs, *rule.numbered)
        old, mine, other, result = map(kind.stable, (base, ours, theirs, merged))
        both_edited = not (same(old, mine) or same(old, other) or same(mine, other))
        # One version must never stand for two contents, as it would when a renewal undoes an expiry.
        newest = max(ours["version"], theirs["version"])
        undone = any(
            doc["version"] == newest and not same(kind.stable(doc), result) for doc in (ours, theirs)
        )
        return {**merged, "version": newest + (both_edited or undone)}

    def value(self, field: str, base: Any, ours: Any, theirs: Any) -> Any:
        if _same(ours, theirs) or _same(base, ours):
            return theirs
        if _same(base, theirs):
            return ours
        if field in self.rule.settled:
            return self.rule.settled[field](_shown(ours), _shown(theirs))
        if field in (*self.kind.volatile, *self.rule.latest) and type(ours) is type(theirs):
            return max(ours, theirs)
        if field not in self.rule.atomic:
            if isinstance(ours, dict) and isinstance(theirs, dict):
                old = base if isinstance(base, dict) else {}
                pairs = (
                    (
                        name,
                        self.value(
                            f"{field}.{name}".lstrip("."),
                            *(side.get(name, _ABSENT) for side in (old, ours, theirs)),
                        ),
                    )
                    for name in {**theirs, **ours}
                )
                return {name: value for name, value in pairs if value is not _ABSENT}
            if isinstance(ours, list) and isinstance(theirs, list):
                before = base if isinstance(base, list) else []
                staying = [entry for entry in theirs if entry in ours or entry not in before]
                return staying + [entry for entry in ours if entry not in before and entry not in theirs]
        if not self.rule.quiet:
            self.clashes.append(Clash(field, _shown(ours), _shown(theirs)))
        return theirs

    def _unit(self, base: Doc, ours: Doc, theirs: Doc, contested: bool) -> Doc:
        old, mine, other = (
            {name: side[name] for name in self.rule.unit if name in side} for side in (base, ours, theirs)
        )
        if same(old, mine) or same(mine, other):
            return other
        if same(old, other):
            return mine
        if same(self.kind.stable(mine), self.kind.stable(other)):
            both: Doc = self.value("", old, mine, other)  # they differ only in their heartbeats
            return both
        weight = self.rule.weight(base, ours)
        if not contested and weight > self.rule.weight(base, theirs):
            return mine
        if contested or weight == DELIBERATE:
            self.clashes.append(Clash(self.rule.unit[0], mine, other, is_unit=True))
        return other

    def _numbered(self, base: Doc, ours: Doc, theirs: Doc, field: str, counter: str) -> Doc:
        old, mine, other = ({entry["id"]: entry for entry in side[field]} for side in (base, ours, theirs))
        free = max(ours[counter], theirs[counter])
        name = self.rule.identity or ""
        placed: dict[int, Doc] = {}
        for number, entry in mine.items():
            # A number that both sides gave out belongs to the remote's entry, even one since removed.
            given_twice = number not in old and number < theirs[counter]
            if given_twice and not (number in other and alike(entry[name], other[number][name])):
                number, free = free, free + 1
            placed[number] = {**entry, "id": number}
        merged = []
        for number in {**other, **placed}:
            before = old.get(number, _ABSENT)
            if before is _ABSENT and number in placed and number in other:
                before = self.kind.fill({field: [{"id": number, name: placed[number][name]}]})[field][0]
            entry = self.value(
                f"{field}.{number}", before, placed.get(number, _ABSENT), other.get(number, _ABSENT)
            )
            if entry is not _ABSENT:
                merged.append(entry)
        return {field: merged, counter: free}
