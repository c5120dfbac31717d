"""Times are seconds since the epoch in the code, and RFC 3339 in UTC in documents."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from turgit.errors import ValidationError

MINUTE, HOUR, DAY = 60, 3600, 86400
_UNITS = {"s": 1, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def stamp(seconds: float) -> str:
    """Format seconds since the epoch as a stored time, such as `2026-01-02T03:04:05.678Z`."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds(text: str | None) -> float:
    """Parse a stored time into seconds since the epoch. A missing or invalid time gives 0."""
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def duration(text: str | float) -> float:
    """Return the seconds in a duration such as `2h`. A bare number, as a setting may be, counts minutes."""
    if not isinstance(text, str):
        return text * MINUTE
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|min|m|h|d|w)", text.strip().lower())
    if not match:
        raise ValidationError(f"{text!r} is not a length of time", "write it like 90s, 30m, 2h or 7d")
    return float(match[1]) * _UNITS[match[2]]


def span(length: float) -> str:
    """Format a number of seconds for people, such as "5 min" or "3 days"."""
    length = abs(length)
    if length < MINUTE:
        return f"{math.ceil(length)} s"
    if length < 2 * HOUR:
        return f"{round(length / MINUTE)} min"
    return f"{round(length / HOUR)} h" if length < 2 * DAY else f"{round(length / DAY)} days"


def short(stamp: str) -> str:
    """Cut a stored time to the minute, for a listing."""
    return stamp[:16].replace("T", " ")


def poll(seconds: float | None, longest_pause: float) -> Iterator[float]:
    """Drive a polling loop: yield the seconds left, first at once and then after growing pauses, until the timeout."""
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    pause = 0.05
    yield deadline - time.monotonic()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, longest_pause)
        yield deadline - time.monotonic()
