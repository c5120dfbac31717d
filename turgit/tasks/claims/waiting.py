"""Waiting for a task or its files. In one clone, whoever began to wait first is served first."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from turgit import processes, times
from turgit.errors import FileClaimedError, TaskClaimedError
from turgit.git import path_patterns
from turgit.model.kind import Doc
from turgit.store.operation import Reach, WorkspaceProtocol, write
from turgit.store.transaction import Transaction
from turgit.team import messages

R = TypeVar("R")
_RECORD = "waiting"
_RETRY = 3.0
"""Seconds after which it tries again in any case: a lease may run out, or another clone let go."""


def until_claimed(
    ws: WorkspaceProtocol,
    seconds: float,
    task_id: str | None,
    targets: list[str],
    attempt: Callable[[], R | None],
) -> R | None:
    """Repeat a claim until it is granted. With neither a task nor targets, the wait is for any ready task."""
    told: set[str] = set()
    with _in_line(ws, task_id, targets) as is_first:
        tried = None
        for left in times.ticks(seconds, 0.2):
            is_last_try = left <= 0
            if not is_last_try and (
                not is_first()
                or (tried and tried[0] == ws.store.tip() and time.monotonic() - tried[1] < _RETRY)
            ):
                continue
            tried = ws.store.tip(), time.monotonic()
            try:
                if (granted := attempt()) is not None:
                    return granted
            except (TaskClaimedError, FileClaimedError) as refusal:
                if is_last_try:
                    raise
                if refusal.details["holder"] not in told:
                    told.add(refusal.details["holder"])
                    ws.run(_tell_holder, refusal.details)
    return None


@contextlib.contextmanager
def _in_line(ws: WorkspaceProtocol, task_id: str | None, targets: list[str]) -> Iterator[Callable[[], bool]]:
    local, ticket = ws.store.local, os.urandom(8).hex()
    me = processes.describe(os.getpid())
    mine = {
        "pid": os.getpid(),
        "born": me and me.born,
        "task": task_id and task_id.lower(),
        "targets": targets,
    }

    def is_rival(other: Doc) -> bool:
        wants_the_same = other["task"] == mine["task"] and bool(task_id or not (targets or other["targets"]))
        return bool(wants_the_same or path_patterns.overlap(targets, other["targets"]))

    def is_first() -> bool:
        for key, other in local.read(_RECORD).items():
            if key == ticket:
                break
            if is_rival(other) and processes.is_running(other["pid"], other["born"]):
                return False
        return True

    with local.edit(_RECORD, most=200) as line:
        line[ticket] = mine
    try:
        yield is_first
    finally:
        with local.edit(_RECORD) as line:
            line.pop(ticket, None)


@write("task.wait", Reach.SOON)
def _tell_holder(tx: Transaction, held: Doc) -> None:
    what = f"{held['path']}, which {held['task_id']} claims" if "path" in held else held["task_id"]
    tx.did(f"waits for {what}")
    messages.notify(
        tx, held["holder"], f"{tx.me} waits for {what}. Finish or release it when you can.", held["task_id"]
    )
