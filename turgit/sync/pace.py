"""How slow the link is and how crowded the remote, which decide when to fetch and how long to back off."""

from __future__ import annotations

import time

from turgit.store.local import Local

_RECORD = "pace"
_CROWDED_FOR = 120.0  # seconds after a lost race
_SLOW_TRIP = 0.2
_LONGEST_PAUSE = 15.0


class Pace:
    """It is kept between commands. Only the process whose turn it is changes it."""

    def __init__(self, local: Local) -> None:
        self._local = local
        known = local.read(_RECORD)
        self.trip: float = known.get("trip", 0.0)
        """Seconds that a connection takes."""
        self.asked_at: float = known.get("asked_at", 0.0)
        """When the last connection began that showed where the remote stands."""
        self._raced_at: float = known.get("raced_at", 0.0)

    def _save(self) -> None:
        self._local.write(_RECORD, {"trip": self.trip, "asked_at": self.asked_at, "raced_at": self._raced_at})

    def answered(self, asked_at: float, seconds: float) -> None:
        # One large transfer says little about the next connection.
        self.trip = (self.trip + min(seconds, 3 * self.trip)) / 2 if self.trip else min(seconds, 3.0)
        self.asked_at = asked_at
        self._save()

    def lost_race(self) -> None:
        self._raced_at = time.time()
        self._save()

    @property
    def is_congested(self) -> bool:
        """Connections are dear, and other clones have lately pushed between our fetch and our push."""
        return self.trip >= _SLOW_TRIP and 0 <= time.time() - self._raced_at < _CROWDED_FOR

    @property
    def is_surely_behind(self) -> bool:
        """Whether a push with no fetch before it would most likely be a connection wasted."""
        return self.is_congested and time.time() - self.asked_at > 3 * self.trip

    def longest_pause(self, rivals: int, waited: float) -> float:
        """The bound of the random pause after a lost race.

        The remote takes about one push for each round trip, however many are offered. So the more agents write to
        it, the longer each stays away. One that has waited long comes back sooner, and so is not starved.
        """
        urgency = min(waited / (40 * max(self.trip, _SLOW_TRIP)), 0.9)
        return min(self.trip * max(rivals - 3, 1) / 2 * (1 - urgency), _LONGEST_PAUSE)
