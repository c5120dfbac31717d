"""The three-way merge behind `tur undo`."""

from __future__ import annotations

from typing import Any, NamedTuple

from turgit import text
from turgit.errors import (
    VersionConflictError,
)

_MISSING = object()


def _same(first: object, second: object) -> bool:
    if first is _MISSING or second is _MISSING:
        return first is second
    return text.json_equal(first, second)


class Reverser(NamedTuple):
    """Takes one change back out of a JSON value, and keeps later changes to its other parts.

    `name` describes the value in errors. A mapping in one of the `atomic` fields is never merged key by key.
    """

    name: str
    atomic: tuple[str, ...] = ()

    def conflict(self, field: str) -> VersionConflictError:
        """Return the error for a field that has changed again since the operation."""
        what = f"the {field} of {self.name}" if field else self.name
        return VersionConflictError(
            f"{what} has changed again since", "undo the later operation first; see: tur log", field=field
        )

    def value(self, field: str, before: Any, after: Any, now: Any) -> Any:
        """Return `now` without the change from `before` to `after`. Raise a conflict if a later change overlaps."""
        if _same(before, after) or _same(before, now):
            return now
        if _same(after, now):
            return before
        if field not in self.atomic and all(isinstance(side, dict) for side in (before, after, now)):
            return self._mapping(field, before, after, now)
        if before is _MISSING:
            before = []
        sides = (before, after, now)
        if not all(isinstance(side, list) for side in sides):
            raise self.conflict(field)
        if all(isinstance(entry, dict) and "id" in entry for side in sides for entry in side):
            by_id = [{str(entry["id"]): entry for entry in side} for side in sides]
            return list(self._mapping(field, *by_id).values())
        added = [each for each in after if each not in before]
        removed = [each for each in before if each not in after]
        if any(
            isinstance(each, dict) and each not in now for each in added
        ):  # an added entry was edited later
            raise self.conflict(field)
        return [*(each for each in now if each not in added), *(each for each in removed if each not in now)]

    def _mapping(
        self, field: str, before: dict[str, object], after: dict[str, object], now: dict[str, object]
    ) -> dict[str, object]:
        """Reverse the change to a mapping, key by key."""
        result = {}
        for name in {**now, **before}:
            sides = (side.get(name, _MISSING) for side in (before, after, now))
            value = self.value(f"{field}.{name}".lstrip("."), *sides)
            if value is not _MISSING:
                result[name] = value
        return result
