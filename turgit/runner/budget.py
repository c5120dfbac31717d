"""Keeps a run within `--budget`.

An agent that reports its cost as it goes is ended once the run's total is reached. One that reports it only at the end
gets a share, which it keeps to by itself. The share stays reserved until the cost is known.
"""

from __future__ import annotations

import threading

from turgit.runner.agents import Agent


class Budget:
    """The money of one run. Any thread may use it."""

    def __init__(self, total_usd: float) -> None:
        self.total_usd = total_usd
        self._smallest_share = min(0.01, total_usd / 100)
        self._charges: dict[str, float] = {}
        """For each attempt: its cost, its cost so far, or its reserved share."""
        self._lock = threading.Lock()

    def _left(self) -> float:
        return self.total_usd - sum(self._charges.values())

    def is_used_up(self) -> bool:
        """Return whether too little is left, beside the reserved shares, to start an attempt."""
        with self._lock:
            return self._left() < self._smallest_share

    def allot(self, attempt_id: str, agent: Agent, sharers: int) -> float:
        """Return the most that a new attempt may spend. `sharers` attempts, including it, may start now."""
        with self._lock:
            share = self._left()
            if agent.cost == "at_end":
                share = self._charges[attempt_id] = max(share / sharers, self._smallest_share)
            return share

    def charge(self, attempt_id: str, cost_usd: float) -> bool:
        """Record what an attempt has cost so far, in place of its share. Return whether the total is reached."""
        with self._lock:
            self._charges[attempt_id] = cost_usd
            return self._left() <= 0
