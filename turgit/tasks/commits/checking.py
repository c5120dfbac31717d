"""Remembers which process checks a task, so that a landing that was killed does not seem to go on."""

from __future__ import annotations

import os
from collections.abc import Iterable

from turgit import processes
from turgit.model.task import Task, landing_of
from turgit.store.local import Local, Record

_CHECKERS: Record[dict[str, int]] = Record("landing-checkers", max_keys=500)


def note(local: Local, task_ids: Iterable[str]) -> None:
    """Record that this process is about to check these tasks."""
    with local.edit(_CHECKERS) as checkers:
        checkers.update(dict.fromkeys(task_ids, os.getpid()))


def with_true_stage(local: Local, task: Task) -> Task:
    """Return the task as queued, if the process that was checking it has died. The next landing takes it up."""
    work = landing_of(task)
    pid = local.read(_CHECKERS).get(task["task_id"]) if work and work.get("stage") == "checking" else None
    if work is None or pid is None or processes.is_running(pid, None):
        return task
    error = f"its landing was interrupted. To go on: tur task land {task['task_id']}"
    return task | {"landing": work | {"stage": "queued", "error": error}}
