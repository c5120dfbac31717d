"""`claim --wait`: retries a claim until it succeeds. Within one clone, the first to wait is served first."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import TypedDict, TypeVar

from turgit import log, processes, times
from turgit.errors import FileClaimedError, TaskClaimedError
from turgit.git import path_patterns
from turgit.store.local import Record
from turgit.store.operation import Reach, WorkspaceProtocol, write
from turgit.store.transaction import Transaction
from turgit.team import messages

R = TypeVar("R")
_RETRY_SECONDS = 3.0
"""Retry this often even if the state is unchanged, because a lease may expire or another clone may release it."""


class _Waiter(TypedDict):
    pid: int
    born: int | None
    task: str | None
    targets: list[str]


_QUEUE: Record[dict[str, _Waiter]] = Record("waiting", max_keys=200)


def until_claimed(
    ws: WorkspaceProtocol,
    seconds: float,
    task_id: str | None,
    targets: list[str],
    attempt: Callable[[], R | None],
) -> R | None:
    """Retry `attempt` for up to `seconds`. With neither a task nor targets, the wait is for any ready task."""
    notified = set()
    tried_tip = None
    next_retry = 0.0
    with _queued(ws, task_id, targets) as is_first:
        for left in times.poll(seconds, 0.2):
            is_last_try = left <= 0
            is_due = time.monotonic() >= next_retry or ws.store.tip() != tried_tip
            if not (is_last_try or (is_due and is_first())):
                continue
            tried_tip = ws.store.tip()
            next_retry = time.monotonic() + _RETRY_SECONDS
            try:
                granted = attempt()
            except (TaskClaimedError, FileClaimedError) as refusal:
                if is_last_try:
                    raise
                log.debug("the claim will be retried: %s", refusal.message)
                holder = refusal.details["holder"]
                if holder and holder not in notified:
                    notified.add(holder)
                    ws.run(_tell_holder, holder, refusal.details["task_id"], refusal.details.get("path"))
                continue
            if granted is not None:
                return granted
    return None


@contextlib.contextmanager
def _queued(ws: WorkspaceProtocol, task_id: str | None, targets: list[str]) -> Iterator[Callable[[], bool]]:
    """Join this clone's queue of waiters. Yield a function that says whether no earlier waiter wants the same."""
    local = ws.store.local
    ticket = os.urandom(8).hex()
    me = processes.describe(os.getpid())
    mine: _Waiter = {
        "pid": os.getpid(),
        "born": me.born if me else None,
        "task": task_id and task_id.lower(),
        "targets": targets,
    }

    def is_rival(other: _Waiter) -> bool:
        wants_the_same = other["task"] == mine["task"] and bool(task_id or not (targets or other["targets"]))
        return bool(wants_the_same or path_patterns.overlap(targets, other["targets"]))

    def is_first() -> bool:
        for key, other in local.read(_QUEUE).items():
            if key == ticket:
                break
            if is_rival(other) and processes.is_running(other["pid"], other["born"]):
                return False
        return True

    with local.edit(_QUEUE) as queue:
        queue[ticket] = mine
    try:
        yield is_first
    finally:
        with local.edit(_QUEUE) as queue:
            queue.pop(ticket, None)


@write("task.wait", Reach.SOON)
def _tell_holder(tx: Transaction, holder: str, task_id: str | None, path: str | None) -> None:
    what = f"{path}, which {task_id} claims" if path else task_id
    tx.did(f"waits for {what}")
    messages.notify(tx, holder, f"{tx.me} waits for {what}. Finish or release it when you can.", task_id)
