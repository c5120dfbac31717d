"""Running a command in a worktree, with a log of its output and a line of progress."""

from __future__ import annotations

import os
from collections.abc import Mapping

from turgit import text, times
from turgit.checks import process
from turgit.store import log_files
from turgit.worktrees.environment import Environment


def run_logged(
    environment: Environment, command: str, env: Mapping[str, str], purpose: str, keep_services: bool = False
) -> process.Result:
    """Run a command at the worktree's root, write its output to a new log, and show its progress."""
    owner = environment.task_id or os.path.basename(environment.root)
    recent = ""
    shown_seconds = 0

    def on_output(output: str) -> None:
        nonlocal recent
        log_file.write(output)
        recent = (recent + output)[-500:]

    def on_wait(seconds: float) -> None:
        nonlocal shown_seconds
        if int(seconds) > shown_seconds:
            shown_seconds = int(seconds)
            last_line = "".join(recent.strip().splitlines()[-1:])
            what = f"{environment.label or owner}: {purpose} `{text.one_line(command, 30)}`"
            environment.ws.show_status(f"{what}, {times.span(shown_seconds)}: {last_line}")

    with log_files.open_log(environment.local, f"{owner}-{purpose}-{os.urandom(3).hex()}") as log_file:
        environment.last_log = log_file.path
        try:
            return process.run(
                command, environment.root, env, environment.settings.limits, on_output, keep_services, on_wait
            )
        finally:
            environment.ws.show_status("")
