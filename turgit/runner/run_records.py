"""This clone's record of its runners' agents, so that a new run carries on an old one."""

from __future__ import annotations

import os
from collections.abc import Callable

from turgit import processes
from turgit.store.local import Local, Record

_AGENTS: Record[dict[str, tuple[str, int, int | None]]] = Record("runner-agents")
"""For each agent at work: its task, and its runner's pid and start time."""
_ADOPTED: Record[dict[str, str]] = Record("runner-adopted", max_keys=100)
"""The task of each agent that was taken over from a dead runner."""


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

    def adopt(self, is_wanted: Callable[[str], bool], holds: Callable[[str, str], bool]) -> dict[str, str]:
        """Take over the agents of dead runners whose tasks are wanted, and return each one's task.

        That includes an agent that was adopted and retired before, but turns out to hold its task: a runner may be
        killed while its claim is on the way to the remote, and this clone learns that only later.
        """
        with self._local.edit(_AGENTS) as agents:
            dead = {runner for runner in self._other_runners(agents) if not processes.is_running(*runner)}
            found = {name: task_id for name, (task_id, pid, born) in agents.items() if (pid, born) in dead}
            for agent_id, task_id in self._local.read(_ADOPTED).items():
                if agent_id not in agents and holds(agent_id, task_id):
                    found[agent_id] = task_id
            found = {agent_id: task_id for agent_id, task_id in found.items() if is_wanted(task_id)}
            for agent_id, task_id in found.items():
                agents[agent_id] = (task_id, self._pid, self._started)
            if found:
                with self._local.edit(_ADOPTED) as adopted:
                    adopted.update(found)
        return found

    def tasks(self) -> set[str]:
        """Return the tasks that some runner in this clone is dealing with."""
        return {task_id for task_id, _, _ in self._local.read(_AGENTS).values()}

    def has_other_runner(self) -> bool:
        """Return whether another runner in this clone is alive, and has an agent at work."""
        return any(processes.is_running(*each) for each in self._other_runners(self._local.read(_AGENTS)))

    def _other_runners(self, agents: dict[str, tuple[str, int, int | None]]) -> set[tuple[int, int | None]]:
        return {(pid, started) for _, pid, started in agents.values()} - {(self._pid, self._started)}
