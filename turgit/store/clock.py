"""This clone's clock, with corrections for leases that a disagreeing clock wrote.

A sync finds such leases and records the corrections on this machine. The state itself is never corrected, since
neither of two clocks can tell which is right.
"""

from __future__ import annotations

from functools import cached_property
from typing import TypedDict

from turgit.store.local import Local, Record


class Doubt(TypedDict):
    """A suspected clock skew."""

    how: str
    lead: float  # how many seconds our clock seems to be ahead
    agent: str | None  # whose commit showed it
    since: float
    until: float


class Notes(TypedDict, total=False):
    """What syncs have learned about the clocks."""

    looked: float  # when a sync last began
    fetched: float  # when we last had everything that the remote has
    ends: dict[str, float]  # each lease's end by our clock, under `key` of its stored end
    doubt: Doubt


RECORD: Record[Notes] = Record("clocks")


class Reading(float):
    """The current time. It carries the corrections, so that they reach any code that judges a lease by it."""

    _local: Local

    def __new__(cls, seconds: float, local: Local) -> Reading:
        reading = super().__new__(cls, seconds)
        reading._local = local
        return reading

    def __reduce__(self) -> tuple[type[float], tuple[float]]:
        return float, (float(self),)

    @cached_property
    def notes(self) -> Notes:
        """The corrections, read on first use."""
        return self._local.read(RECORD)


def key(until: float) -> str:
    """Return the key under which a lease's stored end time is corrected."""
    return f"{until:.3f}"


def corrected_end(until: float, now: float) -> float:
    """Return when a lease with the stored end time `until` ends by this clone's clock."""
    ends = now.notes.get("ends") if isinstance(now, Reading) else None
    return float(ends.get(key(until), until)) if ends else until


def earliest(now: float) -> float:
    """Return the time by the slowest clock that may be right. Use it to decide what is old enough to delete."""
    doubt = now.notes.get("doubt") if isinstance(now, Reading) else None
    if doubt and doubt["since"] <= now < doubt["until"]:
        return now - max(doubt["lead"], 0)
    return now
