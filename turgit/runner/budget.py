"""Keeps a run within `--budget`.

An agent that reports its cost as it goes is ended once the run's total is reached. One that reports it only at the end
gets a share, which it keeps to by itself. The share stays reserved until the cost is known, and is taken as spent if
it never is. So one share is at most half of what is unspent, and a crash leaves money for the rest of the run.
"""

from __future__ import annotations

import threading

from turgit import text
from turgit.runner.agents import Agent

_UNDIVIDED_PART = 0.1
"""This much of the total may go to one attempt whole, so that a run doesn't end in ever shorter attempts."""


class Budget:
    """The money of one run. Any thread may use it."""

    def __init__(self, total_usd: float) -> None:
        self.total_usd = total_usd
        self._smallest_share = min(0.01, total_usd / 100)
        self._charges: dict[str, float] = {}
        """For each attempt that has reported one: its cost, or its cost so far."""
        self._shares: dict[str, float] = {}
        """For each running attempt that reports only at the end: what is reserved for it."""
        self._assumed: list[float] = []
        """The shares of the attempts that have ended without reporting a cost."""
        self._lock = threading.Lock()

    def _unspent(self) -> float:
        return self.total_usd - sum(self._charges.values()) - sum(self._assumed)

    def _left(self) -> float:
        return self._unspent() - sum(self._shares.values())

    def is_used_up(self) -> bool:
        """Return whether too little is left, beside the reserved shares, to start an attempt."""
        with self._lock:
            return self._left() < self._smallest_share

    def allot(self, attempt_id: str, agent: Agent, sharers: int) -> float:
        """Return the most that a new attempt may spend. `sharers` attempts, including it, may start now."""
        with self._lock:
            share = self._left()
            if agent.cost == "at_end":
                largest = max(self._unspent() / 2, self.total_usd * _UNDIVIDED_PART)
                share = self._shares[attempt_id] = max(min(share / sharers, largest), self._smallest_share)
            return share

    def charge(self, attempt_id: str, cost_usd: float) -> bool:
        """Record what an attempt has cost so far, in place of its share. Return whether the total is reached."""
        with self._lock:
            self._shares.pop(attempt_id, None)
            self._charges[attempt_id] = cost_usd
            return self._left() <= 0

    def assume_spent(self, attempt_id: str) -> None:
        """Take an attempt's share as spent, if it has one, since it has ended without reporting a cost."""
        with self._lock:
            if attempt_id in self._shares:
                self._assumed.append(self._shares.pop(attempt_id))

    def why_used_up(self) -> str:
        """Return the reason for a run's end, with the part of the budget that was only assumed to be spent."""
        reason = f"its budget of {text.dollars(self.total_usd)} is used up"
        if self._assumed:
            attempts = text.plural(len(self._assumed), "attempt")
            reason += (
                f"; {text.dollars(sum(self._assumed))} of it is assumed, for {attempts} that ended "
                "without reporting a cost"
            )
        return reason
