"""Finds out which running harness a command, a hook or the server belongs to."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from turgit import processes
from turgit.harnesses.base import Harness, first_id

_RUNTIMES = ("node", "bun", "deno", "python", "sh", "bash", "dash")


class Instance(NamedTuple):
    """One running harness, as far as the caller can see it.

    A sandbox hides the process, and a server or a shell may not be told the session. Only hooks know the rest.
    """

    name: str
    pid: int | None = None
    born: int | None = None
    session: str | None = None
    sandboxed: bool = False
    """It can see neither its own process nor any other harness's."""
    subagent: str | None = None
    is_main: bool = False
    """A hook vouches that this is the main conversation, and that it is now in this worktree."""
    delivers: bool = False
    """The caller is the hook that delivers messages."""


def innermost(likely: list[Harness], env: Mapping[str, str]) -> Instance | None:
    marked = [find(each, env, search=not each.pid_variable) for each in likely if each.is_marked(env)]
    if len(marked) > 1 and all(each.pid for each in marked):
        nearest = {process.pid: distance for distance, process in enumerate(processes.ancestors())}
        marked.sort(key=lambda each: nearest.get(each.pid or 0, len(nearest)))
    return next(iter(marked), None)


def find(
    harness: Harness, env: Mapping[str, str], session: str | None = None, search: bool = True
) -> Instance:
    """The instance of a known harness. With `search`, its process is looked for among our ancestors."""
    session = session or first_id(*map(env.get, harness.session_variables))
    value = env.get(harness.pid_variable, "")
    told = int(value) if value.isascii() and value.isdigit() and len(value) < 10 else None
    # The variable may be inherited from an outer instance, so a nearer process of that name comes first.
    for process in processes.ancestors() if search else ():
        if process.pid == told or _programs(process.command) & set(harness.programs):
            # A sandbox starts a new process 1 for each command, and may give it the harness's name.
            if process.pid == 1 and session and not told:
                return Instance(harness.name, session=session, sandboxed=True)
            return Instance(harness.name, process.pid, process.born, session)
    found = Instance(harness.name) if told is None else of_process(harness.name, told)
    return found._replace(session=session)


def of_process(name: str, pid: int) -> Instance:
    process = processes.describe(pid)
    return Instance(name, pid, process.born if process else None, sandboxed=process is None)


def _programs(command: list[str]) -> set[str]:
    """What a process may be called: its own name, and that of the script if it is an interpreter."""
    names = [os.path.basename(part).lower().partition(".")[0] for part in command if not part.startswith("-")]
    is_runtime = any(name.rstrip("0123456789") in _RUNTIMES for name in names[:2])
    return set(names[: 3 if is_runtime and "-c" not in command[:3] else 2])
