"""How slow the link is and how crowded the remote, which decide when to fetch and how long to back off."""

from __future__ import annotations

import time

from turgit.store.local import Local

_RECORD = "pace"
_CROWDED_FOR = 120.0  # seconds after a lost race
_SLOW_TRIP = 0.2
_LONGEST_PAUSE = 15.0
_ROOM_FOR = 5  # agents, who seldom get in each other's way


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
        self._rivals: int = known.get("rivals", 0)

    def _save(self) -> None:
        known = {
            "trip": self.trip,
            "asked_at": self.asked_at,
            "raced_at": self._raced_at,
            "rivals": self._rivals,
        }
        self._local.write(_RECORD, known)

    def answered(self, asked_at: float, seconds: float) -> None:
        # One large transfer says little about the next connection.
        self.trip = (self.trip + min(seconds, 3 * self.trip)) / 2 if self.trip else min(seconds, 3.0)
        self.asked_at = asked_at
        self._save()

    def lost_race(self, rivals: int) -> None:
        """`rivals` is the number of agents who have lately written to the remote."""
        self._raced_at, self._rivals = time.time(), rivals
        self._save()

    @property
    def is_congested(self) -> bool:
        """Connections are dear, and other clones have lately pushed between our fetch and our push."""
        return self.trip >= _SLOW_TRIP and 0 <= time.time() - self._raced_at < _CROWDED_FOR

    @property
    def is_surely_behind(self) -> bool:
        """Whether a push with no fetch before it would most likely be a connection wasted."""
        return self.is_congested and time.time() - self.asked_at > 3 * self.trip

    def pause(self, waited: float, chance: float) -> float:
        """How long to stay away before the next try. `chance` is a random number from 0 to 1.

        The remote takes about one push for each round trip, however many are offered. So the more agents write to
        it, the longer each stays away. One that has waited long comes back sooner, and so is not starved.
        """
        urgency = min(waited / (30 * max(self.trip, _SLOW_TRIP)), 0.95)
        trips = max((self._rivals - _ROOM_FOR) * 2 / 3, 0.25) * (1 - urgency)
        return min(self.trip * trips, _LONGEST_PAUSE) * (1 + chance) / 2
