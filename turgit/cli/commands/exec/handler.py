"""Runs `tur exec`."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys

from turgit.cli.command import Call
from turgit.errors import EvidenceError, UsageError
from turgit.worktrees import installation
from turgit.worktrees.environment import Environment


def run(call: Call, words: tuple[str, ...], trust: bool) -> None:
    """Install the worktree's dependencies if needed, and replace this process with the command."""
    ws = call.ws
    environment = Environment(ws, ws.repo)
    try:
        failure = installation.ensure_installed(environment, trust, "tur exec")
    except EvidenceError as error:
        error.hint += " -- COMMAND"
        raise
    if failure:  # the command may be the one that fixes it
        ws.warn(f"{failure.message}\nNext: {failure.hint}")
    call.flush_warnings()
    env = environment.agent_variables(ws.repo.inside(ws.repo.cwd) or "")
    program = shutil.which(words[0], path=env.get("PATH"))
    if program is None:
        raise UsageError(
            f"the command {words[0]} was not found", "for a line of shell: tur exec -- sh -c 'LINE'"
        )
    sys.stderr.flush()
    if sys.platform == "win32":
        sys.exit(subprocess.call([program, *words[1:]], env=env))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execve(program, list(words), env)
