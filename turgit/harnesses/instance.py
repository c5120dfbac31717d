"""Finds out which running harness a command, a hook or the server belongs to."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from turgit import processes
from turgit.harnesses.base import Harness, first_id

_INTERPRETERS = ("node", "bun", "deno", "python", "sh", "bash", "dash")


class Instance(NamedTuple):
    """One running harness, as far as the caller can see it.

    A sandbox hides the process, and a server or a shell may not be told the session. Only hooks know the rest.
    """

    name: str
    pid: int | None = None
    born: int | None = None
    """When its process started, which tells it from a later process with the same pid."""
    session: str | None = None
    sandboxed: bool = False
    """The caller can see neither this harness's process nor that of any other."""
    subagent: str | None = None
    is_main: bool = False
    """A hook has confirmed that this is the main conversation, and that it is now in this worktree."""
    delivers: bool = False
    """The caller is the hook that delivers messages."""


def innermost(candidates: list[Harness], env: Mapping[str, str]) -> Instance | None:
    """Return the harness that is nearest to this process, among those whose variables are set."""
    found = [
        find(each, env, search=not each.pid_variable) for each in candidates if each.has_variables_in(env)
    ]
    if len(found) > 1 and all(each.pid for each in found):
        distances = {process.pid: distance for distance, process in enumerate(processes.ancestors())}
        found.sort(key=lambda each: distances.get(each.pid or 0, len(distances)))
    return next(iter(found), None)


def find(
    harness: Harness, env: Mapping[str, str], session: str | None = None, search: bool = True
) -> Instance:
    """Return the running instance of a harness. With `search`, look for it among this process's ancestors."""
    session = session or first_id(*map(env.get, harness.session_variables))
    value = env.get(harness.pid_variable, "")
    stated_pid = None
    if value.isascii() and value.isdigit() and len(value) < 10:
        stated_pid = int(value)
    # The variable may be inherited from an outer instance, so a nearer process of that name comes first.
    for process in processes.ancestors() if search else ():
        if process.pid == stated_pid or program_names(process.command) & set(harness.programs):
            # A sandbox starts a new process 1 for each command, and may give it the harness's name.
            if process.pid == 1 and session and not stated_pid:
                return Instance(harness.name, session=session, sandboxed=True)
            return Instance(harness.name, process.pid, process.born, session)
    if stated_pid is None:
        return Instance(harness.name, session=session)
    return of_process(harness.name, stated_pid)._replace(session=session)


def of_process(name: str, pid: int) -> Instance:
    """Return the instance with this pid. It counts as sandboxed if the process can't be seen."""
    process = processes.describe(pid)
    return Instance(name, pid, process.born if process else None, sandboxed=process is None)


def program_names(command: list[str]) -> set[str]:
    """Return the names that a process goes by: its program's, and its script's if it is an interpreter."""
    names = [os.path.basename(part).lower().partition(".")[0] for part in command if not part.startswith("-")]
    is_interpreter = any(name.rstrip("0123456789") in _INTERPRETERS for name in names[:2])
    if is_interpreter and "-c" not in command[:3]:
        return set(names[:3])
    return set(names[:2])
