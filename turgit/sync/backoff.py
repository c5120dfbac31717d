"""Tracks the remote's latency and contention, to decide when to fetch first and how long to back off."""

from __future__ import annotations

import time
from typing import TypedDict

from turgit.store.local import Local, Record


class _Saved(TypedDict, total=False):
    trip: float
    asked_at: float
    raced_at: float
    rivals: int


_RECORD: Record[_Saved] = Record("pace")
_CONGESTED_FOR_SECONDS = 120.0  # after a lost race
_SLOW_TRIP_SECONDS = 0.2
_MAX_PAUSE_SECONDS = 15.0
_UNCONTENDED_AGENTS = 5  # this many seldom race each other


class Pace:
    """Connection statistics, saved between commands. Only the holder of the sync lock changes them."""

    def __init__(self, local: Local) -> None:
        self._local = local
        saved = local.read(_RECORD)
        self.trip: float = saved.get("trip", 0.0)
        """The average seconds that a fetch or push takes."""
        self.asked_at: float = saved.get("asked_at", 0.0)
        """When the last successful fetch or push began."""
        self._raced_at: float = saved.get("raced_at", 0.0)
        self._rivals: int = saved.get("rivals", 0)

    def _save(self) -> None:
        saved = _Saved(trip=self.trip, asked_at=self.asked_at, raced_at=self._raced_at, rivals=self._rivals)
        self._local.write(_RECORD, saved)

    def record_success(self, asked_at: float, seconds: float) -> None:
        """Record a successful fetch or push that began at `asked_at` and took `seconds`."""
        # Each sample is capped, since one large transfer says little about the next connection.
        if self.trip:
            self.trip = (self.trip + min(seconds, 3 * self.trip)) / 2
        else:
            self.trip = min(seconds, 3.0)
        self.asked_at = asked_at
        self._save()

    def record_lost_race(self, rivals: int) -> None:
        """Record that another clone pushed first. `rivals` is the number of agents that wrote recently."""
        self._raced_at = time.time()
        self._rivals = rivals
        self._save()

    @property
    def is_congested(self) -> bool:
        """Whether connections are slow, and another clone recently pushed between our fetch and our push."""
        return self.trip >= _SLOW_TRIP_SECONDS and 0 <= time.time() - self._raced_at < _CONGESTED_FOR_SECONDS

    @property
    def should_fetch_first(self) -> bool:
        """Whether a push without a fetch first would most likely be rejected."""
        return self.is_congested and time.time() - self.asked_at > 3 * self.trip

    def pause(self, waited: float, jitter: float) -> float:
        """Return the seconds to wait before the next push. `jitter` is a random number from 0 to 1.

        The remote accepts about one push per round trip, so the pause grows with the number of writers. It
        shrinks with the time already `waited`, so that no clone starves.
        """
        urgency = min(waited / (30 * max(self.trip, _SLOW_TRIP_SECONDS)), 0.95)
        trips = max((self._rivals - _UNCONTENDED_AGENTS) * 2 / 3, 0.25) * (1 - urgency)
        return min(self.trip * trips, _MAX_PAUSE_SECONDS) * (1 + jitter) / 2
