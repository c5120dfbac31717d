"""Records which agents a runner has started in this clone, and recognises their processes.

A process belongs to such an agent if its environment names the agent, or if it descends from the process that the
runner started for the agent. The second way holds where a harness filters the environment, and the first where a
sandbox hides other processes. The current folder plays no part, so a person in an agent's worktree gets no role.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import TypedDict

from turgit import processes
from turgit.runtime import hook_forwarding, ref_hook
from turgit.store.local import Local, Record
from turgit.store.view import Assignment, Role

VARIABLES = ("TUR_RUNNER_AGENT", "TUR_AGENT_ID")
"""Both name the agent, so that an agent which changes its `TUR_AGENT_ID` keeps its role."""


class _Entry(TypedDict):
    role: Role
    task_id: str | None
    runner_pid: int
    runner_born: int | None


_RECORD: Record[dict[str, _Entry]] = Record("assignments")


@contextlib.contextmanager
def assign(
    local: Local, agent_id: str, role: Role, task_id: str | None, env: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    """Give an agent a role while the block lasts. Yield the variables to add to `env`, its command's environment."""
    runner = processes.describe(os.getpid())
    with local.edit(_RECORD) as record:
        ref_hook.install(local)
        variables = hook_forwarding.variables(local, env)
        record[agent_id] = {
            "role": role,
            "task_id": task_id,
            "runner_pid": os.getpid(),
            "runner_born": runner.born if runner else None,
        }
    variables |= dict.fromkeys(VARIABLES, agent_id) | {"TUR_ROLE": role}
    if task_id:
        variables["TUR_TASK_ID"] = task_id
    try:
        yield variables
    finally:
        forget_ended(local, agent_id)


def forget_ended(local: Local, agent_id: str | None = None) -> None:
    """Drop this agent's assignment, and those of runners that have died. The last one takes the ref hook along."""
    with local.edit(_RECORD) as record:
        for name, entry in list(record.items()):
            is_live = _is_entry(entry) and processes.is_running(entry["runner_pid"], entry["runner_born"])
            if name == agent_id or not is_live:
                del record[name]
        if not record:
            ref_hook.remove(local)


def of_this_process(local: Local, env: Mapping[str, str]) -> Assignment | None:
    """Return the assignment of the runner's agent that this process belongs to, or None for any other caller."""
    entries = {name: entry for name, entry in local.read(_RECORD).items() if _is_entry(entry)}
    if not entries:
        return None
    for environment in _environments(env, {entry["runner_pid"] for entry in entries.values()}):
        for variable in VARIABLES:
            agent_id = environment.get(variable, "")
            if agent_id in entries:
                return Assignment(agent_id, entries[agent_id]["role"], entries[agent_id]["task_id"])
    return None


def _environments(own: Mapping[str, str], runner_pids: set[int]) -> Iterator[Mapping[str, str]]:
    """Yield this process's environment, and then that of any ancestor which a runner started."""
    yield own
    for process in processes.ancestors():
        if process.parent in runner_pids:
            yield processes.environment(process.pid)


def _is_entry(entry: object) -> bool:
    return isinstance(entry, dict) and entry.keys() >= _Entry.__annotations__.keys()
