"""Merges two edits of one document, by field and by list item, from its kind's declaration alone."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

from turgit import log
from turgit.model.kind import DELIBERATE, AnyKind, Doc
from turgit.text import json_equal

_ABSENT = object()


class Clash(NamedTuple):
    """A field that both sides changed. The remote's value is kept."""

    field: str
    lost: object
    kept: object
    is_unit: bool = False


def _same(first: object, second: object) -> bool:
    return first is second if first is _ABSENT or second is _ABSENT else json_equal(first, second)


def _or_none(value: object) -> object:
    return None if value is _ABSENT else value


def alike(first: object, second: object) -> bool:
    """Return whether two titles are equal, ignoring case and spacing."""
    return str(first).casefold().split() == str(second).casefold().split()


class Merger:
    """Merges one document, and collects in `clashes` the local changes that were lost."""

    def __init__(self, kind: AnyKind) -> None:
        self.kind = kind
        self.rule = kind.merge
        self.clashes: list[Clash] = []

    def document(self, base: Doc | None, ours: Doc, theirs: Doc, contested: bool = False) -> Doc:
        """Return the merged document. With `contested`, the remote's `unit` fields win whatever their weight."""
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
        both_edited = not (json_equal(old, mine) or json_equal(old, other) or json_equal(mine, other))
        # One version must never stand for two contents, as it would when a renewal undoes an expiry.
        newest = max(ours["version"], theirs["version"])
        undone = any(
            doc["version"] == newest and not json_equal(kind.stable(doc), result) for doc in (ours, theirs)
        )
        merged["version"] = newest + 1 if both_edited or undone else newest
        return merged

    def value(self, field: str, base: object, ours: Any, theirs: Any) -> Any:
        """Return the merged value of the field at a dotted path. Dicts and lists are merged by entry."""
        if _same(ours, theirs) or _same(base, ours):
            return theirs
        if _same(base, theirs):
            return ours
        if field in self.rule.settled:
            return self.rule.settled[field](_or_none(ours), _or_none(theirs))
        if field in (*self.kind.volatile, *self.rule.latest) and type(ours) is type(theirs):
            return max(ours, theirs)
        if field not in self.rule.atomic:
            if isinstance(ours, dict) and isinstance(theirs, dict):
                old = base if isinstance(base, dict) else {}
                merged = {}
                for name in {**theirs, **ours}:
                    values = [side.get(name, _ABSENT) for side in (old, ours, theirs)]
                    merged[name] = self.value(f"{field}.{name}".lstrip("."), *values)
                return {name: value for name, value in merged.items() if value is not _ABSENT}
            if isinstance(ours, list) and isinstance(theirs, list):
                before = base if isinstance(base, list) else []
                staying = [entry for entry in theirs if entry in ours or entry not in before]
                return staying + [entry for entry in ours if entry not in before and entry not in theirs]
        log.debug("both sides changed the field %s: the remote's value wins", field)
        if not self.rule.quiet:
            self.clashes.append(Clash(field, _or_none(ours), _or_none(theirs)))
        return theirs

    def _unit(self, base: Doc, ours: Doc, theirs: Doc, contested: bool) -> Doc:
        """Merge the fields that must all come from one side. The heavier change wins, and else the remote's."""
        old, mine, other = (
            {name: side[name] for name in self.rule.unit if name in side} for side in (base, ours, theirs)
        )
        if json_equal(old, mine) or json_equal(mine, other):
            return other
        if json_equal(old, other):
            return mine
        if json_equal(self.kind.stable(mine), self.kind.stable(other)):
            both: Doc = self.value("", old, mine, other)  # they differ only in their heartbeats
            return both
        weight = self.rule.weight(base, ours)
        their_weight = self.rule.weight(base, theirs)
        log.debug("both sides changed %s: ours weighs %s, theirs %s", self.rule.unit, weight, their_weight)
        if not contested and weight > their_weight:
            return mine
        if contested or weight == DELIBERATE:
            self.clashes.append(Clash(self.rule.unit[0], mine, other, is_unit=True))
        return other

    def _numbered(self, base: Doc, ours: Doc, theirs: Doc, field: str, counter: str) -> Doc:
        """Merge a list of numbered entries and its counter. Renumber ours where both sides used a number."""
        old, mine, other = ({entry["id"]: entry for entry in side[field]} for side in (base, ours, theirs))
        free = max(ours[counter], theirs[counter])
        name = self.rule.identity or ""
        placed: dict[int, Doc] = {}
        for number, entry in mine.items():
            # A number that both sides gave out belongs to the remote's entry, even one since removed.
            given_twice = number not in old and number < theirs[counter]
            if given_twice and not (number in other and alike(entry[name], other[number][name])):
                number = free
                free += 1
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
