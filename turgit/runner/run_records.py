"""This clone's record of its runners' agents and of each task's attempts, so that a new run carries on an old one."""

from __future__ import annotations

import os
from collections.abc import Callable

from turgit import processes
from turgit.store.local import Local

_AGENTS, _ADOPTED, _ATTEMPTS = "runner-agents", "runner-adopted", "runner-attempts"


class RunRecords:
    def __init__(self, local: Local) -> None:
        self._local = local
        me = processes.describe(os.getpid())
        self._runner = [os.getpid(), me and me.born]

    def enter(self, agent_id: str, task_id: str) -> None:
        """Call it before the agent takes the task."""
        with self._local.edit(_AGENTS) as record:
            record[agent_id] = [task_id, *self._runner]

    def leave(self, agent_id: str) -> None:
        with self._local.edit(_AGENTS) as record:
            record.pop(agent_id, None)

    def adopt(self) -> tuple[str, str] | None:
        """An agent, and its task, whose runner has died. It is this runner's from now on."""
        with self._local.edit(_AGENTS) as record:
            for agent_id, (task_id, pid, born) in record.items():
                if not processes.is_running(pid, born):
                    record[agent_id] = [task_id, *self._runner]
                    with self._local.edit(_ADOPTED, most=100) as adopted:
                        adopted[agent_id] = task_id
                    return agent_id, task_id
        return None

    def adopt_again(self, holds: Callable[[str, str], bool]) -> tuple[str, str] | None:
        """An agent that was adopted and let go, yet `holds` its task.

        A runner may be killed while its claim is on the way to the remote, and this clone hears of that only later.
        """
        with self._local.edit(_AGENTS) as record:
            for agent_id, task_id in self._local.read(_ADOPTED).items():
                if agent_id not in record and holds(agent_id, task_id):
                    record[agent_id] = [task_id, *self._runner]
                    return agent_id, task_id
        return None

    def tasks(self) -> set[str]:
        """Those that some runner in this clone is dealing with."""
        return {task_id for task_id, _, _ in self._local.read(_AGENTS).values()}

    def has_company(self) -> bool:
        """Whether another runner in this clone has an agent at work."""
        return any(runner != self._runner for _, *runner in self._local.read(_AGENTS).values())

    def count_attempt(self, task_id: str) -> int:
        with self._local.edit(_ATTEMPTS, most=5000) as record:
            count: int = record.pop(task_id, 0) + 1
            record[task_id] = count
        return count

    def forget_attempts(self, task_id: str) -> None:
        with self._local.edit(_ATTEMPTS) as record:
            record.pop(task_id, None)
