"""This clone's clock, and how to read by it the times that a clock which disagrees has written.

A sync finds such times and notes them on this machine. The state itself is never corrected, since neither of two
clocks can tell which is right.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

from turgit.store.local import Local

RECORD = "clocks"


class Reading(float):
    """The present time. It carries those notes, so that they reach whatever judges a lease by it."""

    _local: Local

    def __new__(cls, seconds: float, local: Local) -> Reading:
        reading = super().__new__(cls, seconds)
        reading._local = local
        return reading

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        return float, (float(self),)

    @cached_property
    def notes(self) -> dict[str, Any]:
        return self._local.read(RECORD)


def key(until: float) -> str:
    return f"{until:.3f}"


def by_ours(until: float, now: float) -> float:
    """When a lease that is written to end at `until` does end, by the clock that `now` was read from."""
    ends = now.notes.get("ends") if isinstance(now, Reading) else None
    return float(ends.get(key(until), until)) if ends else until


def earliest(now: float) -> float:
    """The time by the slowest clock that may be right. Nothing is old enough to discard until it is by that."""
    doubt = now.notes.get("doubt") if isinstance(now, Reading) else None
    return now - max(doubt["lead"], 0) if doubt and doubt["since"] <= now < doubt["until"] else now
