"""Parses times in the many forms that people and other programs write."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from turgit import times

EPOCH = times.stamp(0)
_FRACTION = re.compile(r":\d\d[.,](\d+)")


def stamp(value: object, *, local: bool = False, day_first: bool | None = None) -> str | None:
    """Return a time as a UTC timestamp, or None if it is no time or is ambiguous, like 01/02/2026.

    A time without a zone is UTC, or with `local` in this machine's zone.
    """
    try:
        if isinstance(value, int | float) and value > 1e8:  # since 1970, in seconds or milliseconds
            return times.stamp(value / 1000 if value > 1e11 else value)
        if not isinstance(value, str) or len(value) > 80:
            return None
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            moment = _parse_free_form(" ".join(value.split()), day_first)
        if moment.tzinfo is None and not local:
            moment = moment.replace(tzinfo=UTC)
        return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except (ValueError, OverflowError, OSError):
        return None


def sort_key(value: object) -> tuple[str, str]:
    """Return a key that sorts times with their full precision. A timestamp keeps only milliseconds."""
    fraction = _FRACTION.search(value) if isinstance(value, str) else None
    return (stamp(value) or "")[:19], fraction[1].rstrip("0") if fraction else ""


def _parse_free_form(value: str, day_first: bool | None) -> datetime:
    """Parse a time that is not in ISO format. Raise ValueError if it is incomplete or ambiguous."""
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        """Return a zone's offset, and refuse a zone that is given only by name."""
        if name and seconds is None:
            raise ValueError("a zone's name may mean several offsets")
        return seconds

    value = re.sub(r"(?<=[+-]\d{4}) [A-Z]{3,5}$", "", value)  # Go adds the zone's name to its offset
    if re.match(r"\d{4}", value):
        day_first = False
    elif day_first is None and re.match(r"\d\d?\.", value):  # nobody who writes dots puts the month first
        day_first = True
    # Parse twice with different defaults. A missing or ambiguous part then gives different results.
    first = parser.parse(value, default=datetime(2000, 1, 1), dayfirst=bool(day_first), tzinfos=offset)
    second = parser.parse(
        value, default=datetime(2004, 3, 2), dayfirst=day_first is not False, tzinfos=offset
    )
    if first != second or str(first.year) not in value:
        raise ValueError("it could be two times")
    return first
