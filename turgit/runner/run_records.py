"""This clone's record of its runners' agents and of each task's attempts, so that a new run carries on an old one."""

from __future__ import annotations

import os
from collections.abc import Callable

from turgit import processes
from turgit.store.local import Local, Record

_AGENTS: Record[dict[str, tuple[str, int, int | None]]] = Record("runner-agents")
"""For each agent at work: its task, and its runner's pid and start time."""
_ADOPTED: Record[dict[str, str]] = Record("runner-adopted", max_keys=100)
"""The task of each agent that was taken over from a dead runner."""
_ATTEMPTS: Record[dict[str, int]] = Record("runner-attempts", max_keys=5000)


class RunRecords:
    """One runner's access to the records that all runners of a clone share."""

    def __init__(self, local: Local) -> None:
        self._local = local
        self._pid = os.getpid()
        process = processes.describe(self._pid)
        self._started = process.born if process else None

    def add_agent(self, agent_id: str, task_id: str) -> None:
        """Record an agent as this runner's. Call it before the agent takes the task."""
        with self._local.edit(_AGENTS) as agents:
            agents[agent_id] = (task_id, self._pid, self._started)

    def remove_agent(self, agent_id: str) -> None:
        """Record that an agent is no longer at work."""
        with self._local.edit(_AGENTS) as agents:
            agents.pop(agent_id, None)

    def adopt(self) -> tuple[str, str] | None:
        """Take over one agent whose runner has died, and return it with its task."""
        with self._local.edit(_AGENTS) as agents:
            for agent_id, (task_id, pid, started) in agents.items():
                if not processes.is_running(pid, started):
                    agents[agent_id] = (task_id, self._pid, self._started)
                    with self._local.edit(_ADOPTED) as adopted:
                        adopted[agent_id] = task_id
                    return agent_id, task_id
        return None

    def adopt_again(self, holds: Callable[[str, str], bool]) -> tuple[str, str] | None:
        """Take over one agent that was adopted and retired, but turns out to hold its task. Return both.

        A runner may be killed while its claim is on the way to the remote, and this clone learns that only later.
        """
        with self._local.edit(_AGENTS) as agents:
            for agent_id, task_id in self._local.read(_ADOPTED).items():
                if agent_id not in agents and holds(agent_id, task_id):
                    agents[agent_id] = (task_id, self._pid, self._started)
                    return agent_id, task_id
        return None

    def tasks(self) -> set[str]:
        """Return the tasks that some runner in this clone is dealing with."""
        return {task_id for task_id, _, _ in self._local.read(_AGENTS).values()}

    def has_other_runner(self) -> bool:
        """Return whether another runner in this clone has an agent at work."""
        runners = {(pid, started) for _, pid, started in self._local.read(_AGENTS).values()}
        return bool(runners - {(self._pid, self._started)})

    def count_attempt(self, task_id: str) -> int:
        """Add one to a task's attempts, and return their number."""
        with self._local.edit(_ATTEMPTS) as attempts:
            attempts[task_id] = attempts.pop(task_id, 0) + 1
            return attempts[task_id]

    def forget_attempts(self, task_id: str) -> None:
        """Reset a task's attempts to none."""
        with self._local.edit(_ATTEMPTS) as attempts:
            attempts.pop(task_id, None)
