"""One agent's turn at one task: its command runs in the task's worktree, while its lease is kept alive."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from turgit import git, text, times
from turgit.errors import TurError
from turgit.model.task import CANCELLED, Task, baseline_of, lease_seconds
from turgit.session import wake
from turgit.store import files
from turgit.store.operation import Runner, query
from turgit.store.view import View
from turgit.tasks import claims, leases, lookup, saved_work

_LONGEST_PAUSE = 30.0
_INSTRUCTIONS = """\
## YOUR JOB
Do the task {task_id}, here in its worktree. You hold it already, and nobody is watching.
- Commit your work on this branch. Then: {finish}. Leave the landing, and all other tasks, to others.
- If you can't finish: tur task handover -n "what is done, and what is next"
- If only a person can decide: tur task ask "your question", and then stop.
"""


class Ending(NamedTuple):
    words: str
    """How the command ended, as the next agent is told."""
    exit_code: int | None = None
    """None if the runner ended it."""
    seconds: float = 0
    output: str = ""
    """The last of it."""


@query
def _is_anothers(view: View, task_id: str) -> bool:
    """A person has given the task to another agent, or has cancelled it."""
    task = lookup.get(view, task_id)
    kept = leases.hold(task, view.now)
    return task["status"] == CANCELLED or bool(
        kept and task["manifestation"] and not view.is_me(kept.agent_id) and view.is_me(task["last_holder"])
    )


def run(
    ws: Runner,
    agent_id: str,
    task: Task,
    command: Sequence[str],
    seconds: float | None,
    log: str,
    stop: threading.Event,
) -> Ending:
    """`ws` is the agent in the task's worktree."""
    task_id, prompt = task["task_id"], f"{log.removesuffix('.log')}.prompt"
    finish = (
        "tur task verify && tur task complete" if baseline_of(task).get("command") else "tur task complete"
    )
    words = ws.run(wake.run)["briefing"] + "\n\n" + _INSTRUCTIONS.format(task_id=task_id, finish=finish)
    files.write_whole(prompt, words.encode())
    env = git.without_repository(ws.env) | {
        "TUR_AGENT_ID": agent_id,
        "TUR_TASK_ID": task_id,
        "PWD": ws.repo.root,
    }
    lease = task["manifestation"]
    pause = min(lease_seconds(lease) / 4 if lease else _LONGEST_PAUSE, _LONGEST_PAUSE)
    began = looked = time.monotonic()
    with open(log, "wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", os.path.join(os.path.dirname(__file__), "warden.py"), prompt, *command],
            cwd=ws.repo.root,
            env=env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    why = None
    with process:  # leaving it closes the pipe, which ends the command
        while why is None and not _has_ended(process):
            if stop.is_set():
                why = "was stopped with the runner"
            elif seconds and time.monotonic() - began > seconds:
                why = f"ran out of time after {times.span(seconds)}"
            elif time.monotonic() - looked > pause:
                looked = time.monotonic()
                why = "lost the task" if _keep_alive(ws, task_id) else None
    os.unlink(prompt)
    with open(log, "rb") as output_file:
        output_file.seek(max(os.path.getsize(log) - 2000, 0))
        tail = text.without_colours(output_file.read().decode("utf-8", "replace")).strip()
    code = None if why else process.returncode
    return Ending(why or f"exited with {code}", code, time.monotonic() - began, tail)


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(0.2)
    return process.returncode is not None


def _keep_alive(ws: Runner, task_id: str) -> bool:
    """True if the task is no longer the agent's to work on."""
    with contextlib.suppress(TurError, OSError):  # the next round tries again
        ws.run(saved_work.keep)
        if ws.run(query(leases.any_due)):
            ws.run(claims.heartbeat)
        return ws.run(_is_anothers, task_id)
    return False
