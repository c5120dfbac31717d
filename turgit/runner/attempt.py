"""One agent's turn at one task: its command runs in the task's worktree, while its lease is kept alive."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from turgit import times
from turgit.checks.process import Supervised
from turgit.errors import TurError
from turgit.model.task import CANCELLED, Task, baseline_of, lease_seconds
from turgit.session import wake
from turgit.store import log_files
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import claims, leases
from turgit.tasks.snapshots import automatic

_LONGEST_PAUSE = 30.0
_TAIL_CHARACTERS = 2000
_INSTRUCTIONS = """\
## YOUR JOB
Do the task {task_id}, here in its worktree. You hold it already, and nobody is watching.
- Commit your work on this branch. Then: {finish}. Leave the landing, and all other tasks, to others.
- If you can't finish: tur task handover -n "what is done, and what is next"
- If only a person can decide: tur task ask "your question", and then stop.
"""


class Ending(NamedTuple):
    """How an agent's command ended."""

    words: str
    """How the command ended, as the next agent is told."""
    exit_code: int | None = None
    """None if the runner ended it."""
    seconds: float = 0
    output: str = ""
    """The end of the output, masked."""


@query
def _was_taken_away(view: View, task_id: str) -> bool:
    """Return whether a person has given the task to another agent, or has cancelled it."""
    task = lookup.get(view, task_id)
    kept = leases.hold(task, view.now)
    return task["status"] == CANCELLED or bool(
        kept and task["manifestation"] and not view.is_me(kept.agent_id) and view.is_me(task["last_holder"])
    )


def run(
    ws: WorkspaceProtocol,
    agent_id: str,
    task: Task,
    command: Sequence[str],
    seconds: float | None,
    log: str,
    stop: threading.Event,
) -> Ending:
    """Run the agent's command to its end. `ws` is the agent in the task's worktree, and `log` names its log."""
    task_id = task["task_id"]
    name = os.path.basename(log).removesuffix(".log")
    finish = "tur task complete"
    if baseline_of(task).get("command"):
        finish = f"tur task verify && {finish}"
    words = ws.run(wake.run)["briefing"] + "\n\n" + _INSTRUCTIONS.format(task_id=task_id, finish=finish)
    env = ws.env | {"TUR_AGENT_ID": agent_id, "TUR_TASK_ID": task_id}
    local = ws.store.local
    tail = ""

    def keep(masked: str) -> None:
        nonlocal tail
        agent_log.write(masked)
        tail = (tail + masked)[-_TAIL_CHARACTERS:]

    with (
        log_files.prompt_file(local, name, words) as prompt,
        log_files.open_log(local, name) as agent_log,
        Supervised(command, ws.repo.root, env, keep, prompt) as agent,
    ):
        why = _supervise(ws, task, agent, seconds, stop)
    if why:
        return Ending(why, None, agent.seconds, tail.strip())
    code = agent.wait(0)
    return Ending(f"exited with {code}", code, agent.seconds, tail.strip())


def _supervise(
    ws: WorkspaceProtocol, task: Task, agent: Supervised, seconds: float | None, stop: threading.Event
) -> str | None:
    """Keep the lease alive until the command ends. Return the reason if the command must be ended first."""
    pause = _LONGEST_PAUSE
    if task["manifestation"]:
        pause = min(lease_seconds(task["manifestation"]) / 4, pause)
    renewed = time.monotonic()
    while agent.wait(0.2) is None:
        if stop.is_set():
            return "was stopped with the runner"
        if seconds and agent.seconds > seconds:
            return f"ran out of time after {times.span(seconds)}"
        if time.monotonic() - renewed > pause:
            renewed = time.monotonic()
            if _keep_alive(ws, task["task_id"]):
                return "lost the task"
    return None


def _keep_alive(ws: WorkspaceProtocol, task_id: str) -> bool:
    """Take a snapshot and renew the lease. Return True if the task is no longer the agent's."""
    with contextlib.suppress(TurError, OSError):  # the next round tries again
        ws.run(automatic.take_snapshot)
        if ws.run(query(leases.any_renewal_due)):
            ws.run(claims.heartbeat)
        return ws.run(_was_taken_away, task_id)
    return False
