"""Who may change a task: its holder, a person in charge, or anyone who uses --force."""

from __future__ import annotations

from turgit import log
from turgit.errors import LeaseLostError, NotAllowedError, NotHolderError, TurError
from turgit.model.task import CLOSED, Task
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import transitions
from turgit.tasks.claims import acquire, leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.commits import branch_names
from turgit.team import conflicts, messages


def authorize_change(
    tx: Transaction,
    task: Task,
    action: str,
    force: bool = False,
    if_version: int | None = None,
    resume: bool = True,
) -> Task:
    """Check that the caller may change the task, and return it with its lease up to date.

    With `resume`, a task on which the caller's lease has expired is claimed again.
    """
    task_id = task["task_id"]
    assignment = tx.caller.assignment
    if assignment and task_id != assignment.task_id and not tx.is_me(task.get("created_by")):
        raise NotAllowedError(
            f"{tx.me} is a runner's {assignment.role}, and may not {action} {task_id}, which is not its task",
            f"leave a note on it instead: tur note --task {task_id} TEXT",
            task_id=task_id,
        )
    tx.require_version(task, if_version, task_id)
    lost_in_sync = conflicts.remind(tx, task_id)
    if task["status"] in CLOSED:
        return task
    hold = leases.hold(task, tx.now)
    if hold is None:
        if task["manifestation"]:
            task = transitions.with_derived_status(tx, transitions.without_lease(task))
        if not (resume and is_lapsed(tx, task)):
            return task
        if force and leases.collisions(tx, task, tx.me):
            return task  # forcing a change to this task must not take files from the holder of another
        log.debug("%s claims %s again, after its lease ended", tx.me, task_id)
        return acquire.take(tx, task, force=force)
    if tx.is_me(hold.agent_id):
        if task["manifestation"]:
            return {**task, "branch": branch_names.branch_after_work(task, tx.repo.branch)}
        return task
    if not task["manifestation"] and task["handover"] and tx.is_me(task["handover"]["from"]):
        return task  # the author of a handover may change the task until the recipient accepts
    if tx.caller.in_charge:
        message = f"A person ({tx.me}) ran `{action}` on your task {task_id}. See: tur task show {task_id}"
        messages.notify(tx, hold.agent_id, message, task_id, "warn")
        return task
    if force:
        return acquire.override(tx, task, hold, action)
    raise _refusal(tx, hold, lost_in_sync)


def is_lapsed(view: View, task: Task) -> bool:
    """Return whether the caller's lease on an open task has ended, and nobody else has taken the task."""
    return (
        task["status"] not in CLOSED and not leases.hold(task, view.now) and view.is_me(task["last_holder"])
    )


def require_lease(tx: Transaction, task: Task, force: bool = False) -> Task:
    """Raise unless an open task has a lease. With `force`, take the lease instead, without the files.

    Call this after `authorize_change`, for actions that only a holder may take and that end the lease.
    """
    if task["manifestation"] or task["status"] in CLOSED:
        return task
    if force:
        return acquire.take(tx, task, force=True, with_files=False)
    task_id = task["task_id"]
    raise NotHolderError(
        f"{tx.me} does not hold {task_id}", f"claim it first: tur task claim {task_id}", task_id=task_id
    )


def _refusal(view: View, hold: Hold, lost_in_sync: bool) -> TurError:
    """Return the error for a caller that tries to change a task that another agent holds."""
    task_id = hold.task["task_id"]
    holder = hold.describe(view.now)
    if lost_in_sync:
        return LeaseLostError(
            f"your claim on {task_id} lost in a sync: it is held by {holder}", **hold.details
        )
    if view.is_me(hold.task["last_holder"]):
        message = f"your lease on {task_id} has ended, and it is now held by {holder}"
        return LeaseLostError(message, **hold.details)
    hint = acquire.naming_hint(view, hold)
    hint += f'ask: tur message send {hold.agent_id} "...", or override with --force'
    how = "held by" if hold.task["manifestation"] else "kept for"
    return NotHolderError(
        f"{task_id} is {how} {holder}, and {view.me} may not change it", hint, **hold.details
    )
