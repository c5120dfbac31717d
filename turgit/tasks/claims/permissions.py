"""Who may change a task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit.errors import (
    LeaseLostError,
    NotHolderError,
)
from turgit.model.task import CLOSED, Task
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import transitions
from turgit.tasks.claims import acquire, leases
from turgit.tasks.commits import branch_names
from turgit.team import conflicts, messages

if TYPE_CHECKING:
    pass


def to_change(
    tx: Transaction,
    task: Task,
    action: str,
    force: bool = False,
    if_version: int | None = None,
    resume: bool = True,
) -> Task:
    """The task, ready for the caller to change. With `resume`, one whose lease it let lapse is claimed again."""
    task_id = task["task_id"]
    tx.require_version(task, if_version, task_id)
    lost_in_sync = conflicts.remind(tx, task_id)
    if task["status"] in CLOSED:
        return task
    other = leases.hold(task, tx.now)
    if other is None:
        task = transitions.settled(tx, transitions.without_lease(task)) if task["manifestation"] else task
        if not (resume and is_lapsed(tx, task)):
            return task
        # To force a change to this task must not take files from the holder of another.
        return task if force and leases.collisions(tx, task, tx.me) else acquire.take(tx, task, force=force)
    if tx.is_me(other.agent_id):
        return (
            {**task, "branch": branch_names.on_work(task, tx.repo.branch)} if task["manifestation"] else task
        )
    if not task["manifestation"] and task["handover"] and tx.is_me(task["handover"]["from"]):
        return task  # until the recipient accepts, its author may still change it
    if tx.caller.in_charge:
        words = f"A person ({tx.me}) ran `{action}` on your task {task_id}. See: tur task show {task_id}"
        messages.notify(tx, other.agent_id, words, task_id, "warn")
        return task
    if force:
        return acquire.override(tx, task, other, action)
    if lost_in_sync:
        raise LeaseLostError(
            f"your claim on {task_id} lost in a sync: it is held by {other.describe(tx.now)}", **other.details
        )
    if tx.is_me(task["last_holder"]):
        raise LeaseLostError(
            f"your lease on {task_id} has ended, and it is now held by {other.describe(tx.now)}",
            **other.details,
        )
    hint = (
        acquire.naming_hint(tx, other)
        + f'ask: tur message send {other.agent_id} "...", or override with --force'
    )
    how = "held by" if task["manifestation"] else "kept for"
    raise NotHolderError(
        f"{task_id} is {how} {other.describe(tx.now)}, and {tx.me} may not change it", hint, **other.details
    )


def is_lapsed(view: View, task: Task) -> bool:
    """Whether the caller's lease on it ended, and nobody has it now."""
    return (
        task["status"] not in CLOSED and not leases.hold(task, view.now) and view.is_me(task["last_holder"])
    )


def require_lease(tx: Transaction, task: Task, force: bool = False) -> Task:
    """Call after `to_change`, for what only a holder does and what ends the lease. So it takes no files."""
    if task["manifestation"] or task["status"] in CLOSED:
        return task
    if force:
        return acquire.take(tx, task, force=True, with_files=False)
    task_id = task["task_id"]
    raise NotHolderError(
        f"{tx.me} does not hold {task_id}", f"claim it first: tur task claim {task_id}", task_id=task_id
    )
