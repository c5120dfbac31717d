"""A task's status: which actions it allows, and how it follows from the rest of the task."""

from __future__ import annotations

from turgit import text
from turgit.errors import DependencyError, InvalidTransitionError
from turgit.kinds import TASK, Doc
from turgit.kinds.task import BLOCKED, CLOSED, HANDOVER, IN_PROGRESS, OPEN, PENDING
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import leases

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


def require(view: View, task: Doc, action: str) -> None:
    task_id, status = task["task_id"], task["status"]
    if status in ALLOWED_FROM[action]:
        return
    if status == BLOCKED and action == "complete" and (waits := unfinished(view, task)):
        raise DependencyError(f"{task_id} waits for {text.some(waits)}", f"see: tur task show {waits[0]}")
    hint = (
        f"reopen it first: tur task reopen {task_id}" if status in CLOSED else f"see: tur task show {task_id}"
    )
    raise InvalidTransitionError(f"can't {action} {task_id}: its status is {status}", hint)


def unfinished(view: View, task: Doc) -> list[str]:
    """The dependencies that block it. One that doesn't exist, as after an import, blocks nothing."""
    others = (view.get(TASK, other) for other in task["depends_on"])
    return [other["task_id"] for other in others if other and other["status"] not in CLOSED]


def settled(view: View, task: Doc) -> Doc:
    """The task with the status that its dependencies, packet and lease give it."""
    if task["status"] in CLOSED:
        return task
    return {**task, "status": BLOCKED if unfinished(view, task) else unblocked_status(task)}


def unblocked_status(task: Doc) -> str:
    return IN_PROGRESS if task["manifestation"] else HANDOVER if leases.open_packet(task) else PENDING


def save(tx: Transaction, task: Doc, summary: str) -> Doc:
    """Store a task. `summary` describes the change, if there is one."""
    before = tx.get(TASK, task["task_id"])
    stored = tx.put(TASK, settled(tx, task))
    if before is None or not text.same(TASK.stable(before), TASK.stable(stored)):
        tx.say(summary, stored["task_id"])
    return stored


def without_lease(task: Doc) -> Doc:
    """The task after its holder lost it, remembering who that was."""
    return {**task, "manifestation": None, "last_holder": task["manifestation"]["agent_id"]}


def with_packet_closed(tx: Transaction, task: Doc, state: str, **more: str) -> Doc:
    """The task after its waiting handover, if it has one, was accepted, rejected or withdrawn."""
    packet = leases.open_packet(task)
    closing = {"state": state, "closed_by": tx.me, "closed_at": tx.stamp, **more}
    return {**task, "handover": {**packet, **closing}} if packet else task
