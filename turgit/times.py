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
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds(text: str | None) -> float:
    """Read a stored time. One that names no real day counts as long ago."""
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def duration(text: str | float) -> float:
    """Seconds, from such as `2h`. A bare number, as a setting may be, counts minutes."""
    if not isinstance(text, str):
        return text * MINUTE
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|min|m|h|d|w)", text.strip().lower())
    if not match:
        raise ValidationError(f"{text!r} is not a length of time", "write it like 90s, 30m, 2h or 7d")
    return float(match[1]) * _UNITS[match[2]]


def span(length: float) -> str:
    """A length of time, as a person would say it."""
    length = abs(length)
    if length < MINUTE:
        return f"{math.ceil(length)} s"
    if length < 2 * HOUR:
        return f"{round(length / MINUTE)} min"
    return f"{round(length / HOUR)} h" if length < 2 * DAY else f"{round(length / DAY)} days"


def short(stamp: str) -> str:
    """A stored time to the minute, for a listing."""
    return stamp[:16].replace("T", " ")


def ticks(seconds: float | None, longest_pause: float) -> Iterator[float]:
    """The seconds left: at once, and then at growing intervals until the time is up."""
    deadline, pause = time.monotonic() + (float("inf") if seconds is None else seconds), 0.05
    yield deadline - time.monotonic()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, longest_pause)
        yield deadline - time.monotonic()
