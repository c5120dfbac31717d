"""A task's status: which actions it allows, and how it follows from the rest of the task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.errors import DependencyError, InvalidTransitionError
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    HANDOVER,
    IN_PROGRESS,
    OPEN,
    PENDING,
    TASK,
    HandoverState,
    Status,
    Task,
    holder_id,
    open_handover,
)
from turgit.store.view import View
from turgit.tasks import authorship
from turgit.tasks.claims import leases
from turgit.tasks.claims.leases import Hold

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

ALLOWED_FROM = {
    "claim": OPEN,
    "handover": (IN_PROGRESS, BLOCKED, HANDOVER),
    "accept": (HANDOVER, BLOCKED),
    "reject": (HANDOVER, BLOCKED),
    "complete": (IN_PROGRESS,),
    "release": (IN_PROGRESS, BLOCKED, HANDOVER),
    "cancel": OPEN,
    "reopen": CLOSED,
}


def require(view: View, task: Task, action: str) -> None:
    """Raise unless the task's status allows the action."""
    task_id, status = task["task_id"], task["status"]
    if status in ALLOWED_FROM[action]:
        return
    if status == BLOCKED and action == "complete" and (waits := open_dependencies(view, task)):
        raise DependencyError(
            f"{task_id} waits for {text.list_first(waits)}",
            f"see: tur task show {waits[0]}",
            task_id=task_id,
            waits_for=waits,
        )
    hint = (
        f"reopen it first: tur task reopen {task_id}" if status in CLOSED else f"see: tur task show {task_id}"
    )
    raise InvalidTransitionError(
        f"can't {action} {task_id}: its status is {status}", hint, task_id=task_id, status=status
    )


def open_dependencies(view: View, task: Task) -> list[str]:
    """Return the ids of the task's open dependencies. A missing task, as after an import, is ignored."""
    others = (view.get(TASK, other) for other in task["depends_on"])
    return [other["task_id"] for other in others if other and other["status"] not in CLOSED]


def with_derived_status(view: View, task: Task) -> Task:
    """Return the task with the status that follows from its dependencies, handover and lease."""
    if task["status"] in CLOSED:
        return task
    return {**task, "status": BLOCKED if open_dependencies(view, task) else unblocked_status(task)}


def unblocked_status(task: Task) -> Status:
    """Return the status that an open task has when no dependency blocks it."""
    if task["manifestation"]:
        return IN_PROGRESS
    return HANDOVER if open_handover(task) else PENDING


def save(tx: Transaction, task: Task, summary: str, follows: bool = False) -> Task:
    """Store a task with its status updated. If it changed, add `summary` to the commit's message.

    `follows` marks the change as a consequence of the operation, and not as what the caller asked for.
    """
    before = tx.get(TASK, task["task_id"])
    task = authorship.with_edit_attributed(tx, before, task)
    stored = tx.put(TASK, with_derived_status(tx, _with_target_times(tx, before, task)))
    if before is None or not text.json_equal(TASK.stable(before), TASK.stable(stored)):
        if follows:
            tx.say(summary)
        else:
            tx.did(summary, stored["task_id"])
    return stored


def _with_target_times(tx: Transaction, before: Task | None, task: Task) -> Task:
    """Record when each target was added to an existing claim, so that earlier commits to it are no breach."""
    old_hold = leases.hold(before, tx.now) if before else None
    new_hold = leases.hold(task, tx.now)
    since = {}
    if before and old_hold and new_hold and old_hold.since == new_hold.since:
        since = task.get("target_since", {}) | {
            each: tx.stamp for each in task["target_files"] if each not in before["target_files"]
        }
    task = task.copy()
    task.pop("target_since", None)
    since = {target: when for target, when in since.items() if target in task["target_files"]}
    return task | {"target_since": since} if since else task


def without_lease(task: Task) -> Task:
    """Return the task without its lease, and with the holder recorded as `last_holder`."""
    return {**task, "manifestation": None, "last_holder": holder_id(task)}


def without_recipient(task: Task) -> Task:
    """Return the task with its handover open to all."""
    return {**task, "handover": task["handover"] and task["handover"] | {"to": None}}


def with_packet_closed(tx: Transaction, task: Task, state: HandoverState) -> Task:
    """Return the task with its open handover, if any, marked as accepted, rejected or withdrawn."""
    packet = open_handover(task)
    if packet is None:
        return task
    return {**task, "handover": {**packet, "state": state, "closed_by": tx.me, "closed_at": tx.stamp}}


def end_lapsed_leases_on(tx: Transaction, task: Task) -> None:
    """Remove the expired leases on this task's files, so that no clone with a slower clock sees two holders."""
    lapsed = leases.Guards(Hold(each, "", 0, 0) for each in leases.expired(tx))
    for other, _ in leases.collisions(tx, task, "*", lapsed):
        evict(tx, other.task, "its lease ran out")


def evict(tx: Transaction, task: Task, why: str) -> Task:
    """End a task's lease or reservation without its holder's consent, and store the task."""
    opened = without_lease(task) if task["manifestation"] else without_recipient(task)
    return save(tx, opened, f"{task['task_id']} is open to all: {why}", follows=True)
