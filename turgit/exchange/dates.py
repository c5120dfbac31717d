"""Times as people and other programs spell them."""

from __future__ import annotations

import re
from datetime import UTC, datetime

from turgit import times

EPOCH = times.stamp(0)
_FRACTION = re.compile(r":\d\d[.,](\d+)")


def stamp(value: object, *, local: bool = False, day_first: bool | None = None) -> str | None:
    """The time as we store it. None if it is no time, or could be two, like 01/02/2026."""
    try:
        if not isinstance(value, str):
            if isinstance(value, int | float) and value > 1e8:  # since 1970, in seconds or milliseconds
                return times.stamp(value / 1000 if value > 1e11 else value)
            return None
        if len(value) > 80:
            return None
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            moment = _spelled(" ".join(value.split()), day_first)
        if moment.tzinfo is None and not local:
            moment = moment.replace(tzinfo=UTC)
        return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except (ValueError, OverflowError, OSError):
        return None


def order(value: object) -> tuple[str, str]:
    """Sorts times to their last digit, which a stamp drops."""
    fraction = _FRACTION.search(value) if isinstance(value, str) else None
    return (stamp(value) or "")[:19], fraction[1].rstrip("0") if fraction else ""


def _spelled(value: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None:
            raise ValueError("a zone's name may mean several offsets")
        return seconds

    value = re.sub(r"(?<=[+-]\d{4}) [A-Z]{3,5}$", "", value)  # Go adds the zone's name to its offset
    if re.match(r"\d{4}", value):
        day_first = False
    elif day_first is None and re.match(r"\d\d?\.", value):  # nobody who writes dots puts the month first
        day_first = True
    # What is missing or unclear comes out differently with other defaults.
    first, second = (
        parser.parse(
            value, default=default, dayfirst=guess if day_first is None else day_first, tzinfos=offset
        )
        for default, guess in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 2), True))
    )
    if first != second or str(first.year) not in value:
        raise ValueError("it could be two times")
    return first
