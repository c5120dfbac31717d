"""Which of a run's named agents can work now."""

from __future__ import annotations

import time
from collections.abc import Sequence

from turgit import times
from turgit.runner.agents import Agent

LONGEST_WAIT_SECONDS = 12 * times.HOUR
_FIRST_PAUSE_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 15 * times.MINUTE
_RESET_MARGIN_SECONDS = 2


class Roster:
    """The agents in order of preference. One may be paused by a limit, or dropped for the rest of the run."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._agents = list(agents)
        self._paused: dict[str, tuple[float, str]] = {}
        """Until when each agent is paused, and why."""
        self._troubled_since: dict[str, float] = {}
        self._dropped: dict[str, str] = {}

    def available(self, now: float, after: str | None = None) -> list[Agent]:
        """Return the agents that can work now, best first. The list starts behind the agent named `after`."""
        names = [agent.name for agent in self._agents]
        first = names.index(after) + 1 if after in names else 0
        return [
            agent
            for agent in self._agents[first:] + self._agents[:first]
            if agent.name not in self._dropped and self._paused.get(agent.name, (0, ""))[0] <= now
        ]

    def pause(self, name: str, reason: str, now: float, resets_at: float | None) -> float | None:
        """Pause an agent until its limit resets, or else for as long as its trouble has lasted so far.

        Return the end of the pause. Return None if the agent was paused already, or is dropped since the wait
        would be too long.
        """
        since = self._troubled_since.setdefault(name, now)
        paused_until = self._paused.get(name, (0, ""))[0]
        if resets_at and resets_at > now:
            until = resets_at + _RESET_MARGIN_SECONDS
        elif paused_until > now:
            return None
        else:
            until = now + min(max(now - since, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        if until - now > LONGEST_WAIT_SECONDS:
            self.drop(name, f"{reason} (it resets in {times.span(until - now)}, which is too long to wait)")
        elif now - since > LONGEST_WAIT_SECONDS:
            self.drop(name, f"{reason} (for {times.span(now - since)} now)")
        elif until > paused_until:
            self._paused[name] = (until, reason)
            return until
        return None

    def note_work(self, name: str) -> None:
        """Record that an agent got something done, so that its next pause is short again."""
        self._troubled_since.pop(name, None)

    def drop(self, name: str, reason: str) -> None:
        """Use an agent no more in this run. The reason is a sentence that names it."""
        self._dropped.setdefault(name, reason)

    def why_dropped(self, name: str) -> str | None:
        """Return why an agent is no longer used, or None if it is."""
        return self._dropped.get(name)

    def why_empty(self) -> str | None:
        """Return the reasons if every agent was dropped, and otherwise None."""
        return "\n".join(self._dropped.values()) if len(self._dropped) == len(self._agents) else None

    def next_resumption(self, now: float) -> tuple[float, str] | None:
        """Return the earliest end of a pause that is still to come, with the reason for that pause."""
        pauses = (each for name, each in self._paused.items() if name not in self._dropped and each[0] > now)
        return min(pauses, default=None)


def clock_time(moment: float) -> str:
    """Format a time within the next day for people, in this machine's time zone."""
    return time.strftime("%H:%M:%S %Z", time.localtime(moment))
