"""`tur exec`."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys

import click

from turgit.cli.command import Call, define
from turgit.errors import EvidenceError, UsageError
from turgit.worktrees import installation
from turgit.worktrees.environment import Environment


@define("exec", "tur exec -- pytest -q\ntur exec -- npm run dev")
@click.option("--trust", is_flag=True, help="Allow a set-up command or dependencies from another clone.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
def command(call: Call, words: tuple[str, ...], trust: bool) -> None:
    """Run a command with this worktree's dependencies and ports.

    The dependencies are installed first if necessary, and TUR_PORT and PORT are set. `tur exec` exits with the
    command's exit code.
    """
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


command.allow_interspersed_args = False  # flags after the program's name are its own
