"""Remembers which log holds the output of each check of a task's landing. Logs stay in the clone that ran them."""

from __future__ import annotations

import os
from collections.abc import Iterable

from turgit import log
from turgit.landing.checker import Verdict
from turgit.store import log_files
from turgit.store.local import Local, Record

_NAMES: Record[dict[str, dict[str, str]]] = Record("check-logs", max_keys=1000)
"""For each task, the log's file name by the check's command."""


def remember(local: Local, task_id: str, verdicts: Iterable[Verdict]) -> None:
    """Record the logs of these verdicts, in place of the task's earlier ones."""
    with local.edit(_NAMES) as names:
        names[task_id] = {
            each.result["command"]: os.path.basename(each.log_path)
            for each in verdicts
            if each.result and each.log_path
        }


def read_end(local: Local, task_id: str, command: str, size: int) -> str | None:
    """Return the last `size` bytes of a check's log as text, or None if this clone doesn't have that log."""
    name = local.read(_NAMES).get(task_id, {}).get(command)
    if name:
        with log.ignoring(OSError), open(os.path.join(local.path(log_files.FOLDER), name), "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - size, 0))
            return file.read().decode("utf-8", "replace")
    return None
