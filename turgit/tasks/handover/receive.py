"""Accepts or rejects a handover, and gives a task's new holder the work that was done before."""

from __future__ import annotations

from typing import Annotated

from turgit import log
from turgit.errors import (
    InvalidTransitionError,
    NotHolderError,
    StoreError,
    TaskNotFoundError,
    ValidationError,
)
from turgit.model.task import Changes, Handover, Task, holder_id, open_handover
from turgit.privacy import outgoing
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import describe, lookup, transitions
from turgit.tasks.claims import acquire, leases
from turgit.tasks.dependencies import dependencies
from turgit.tasks.handover import carried_changes, handover, takeover
from turgit.tasks.snapshots import file_copies
from turgit.team import messages


def _offered_task(view: View, task_id: str | None) -> Task:
    """Return the named task, or else the best handover that is open to the caller."""
    task = lookup.get(view, task_id) if task_id is not None else lookup.best_handover(view)
    if task is None:
        raise TaskNotFoundError(f"no handover is open to {view.me}", "see: tur task list --status handover")
    return task


def _require_packet(view: View, task: Task, action: str) -> Handover:
    if packet := open_handover(task):
        transitions.require(view, task, action)
        return packet
    message = f"can't {action} {task['task_id']}: no handover waits ({describe.line(task, view.now)})"
    raise InvalidTransitionError(message, f"see: tur task show {task['task_id']}", task_id=task["task_id"])


@write("task.accept", Reach.FIRST, begins_work=True)
def accept(
    tx: Transaction,
    *,
    task_id: str | None = None,
    apply: Annotated[bool, "Restore its uncommitted work here"] = False,
    if_version: int | None = None,
) -> Task:
    """Take a task that was handed over."""
    held = lookup.held(tx) if apply and task_id is None and not lookup.offered(tx) else None
    task = held or _offered_task(tx, task_id)
    tx.require_version(task, if_version, task["task_id"])
    # The holder may accept again to apply the changes. Anyone else is then told who holds the task.
    last = task["handover"]
    taken = last and (last["state"] == "accepted" or (apply and last.get("changes")))
    if not (taken and task["manifestation"]):
        _require_packet(tx, task, "accept")
    task = acquire.take(tx, task)
    task_id = task["task_id"]
    packet = handover.packet_of(task)
    if changes := packet.get("changes"):
        if _receive_changes(tx, task_id, packet, changes, apply):
            task = {**task, "handover": {**packet, "changes": {**changes, "applied": True}}}
        else:
            _warn_of_carried_changes(tx, task_id)
    elif apply and not takeover.apply_afterwards(tx, task):
        tx.warn("its handover carries no changes")
    elif not apply and (work := task.get("earlier_work")) and work[-1]["uncommitted"]:
        _warn_of_earlier_work(tx, task)
    if (head := packet.get("head")) and not tx.repo.is_ancestor(head, "HEAD"):
        tx.warn(f"its commits ({head[:10]} on {packet.get('branch')}) are not in this checkout yet")
    task = transitions.save(tx, task, f"accepts {task_id} from {packet['from']}")
    acquire.begin_work(tx, task)
    dependencies.warn_of_missing_work(tx, task)
    return task


def _restore_changes(tx: Transaction, task: Task) -> Task:
    """Restore the changes that the handover carries, or else those that the last holder left behind."""
    if task["handover"] and (changes := task["handover"].get("changes")) and not changes.get("applied"):
        return accept(tx, task_id=task["task_id"], apply=True)
    if not takeover.apply_afterwards(tx, task):
        tx.warn(f"this clone has no uncommitted work of {task['task_id']} to restore")
    return task


def _receive_changes(tx: Transaction, task_id: str, packet: Handover, changes: Changes, apply: bool) -> bool:
    """Return whether this worktree has the packet's changes. With `apply`, write them after the transaction."""

    if not apply:
        try:
            return file_copies.is_present(tx.repo, carried_changes.unpack(tx, changes))
        except (StoreError, ValidationError) as error:  # no reason to refuse the task
            log.debug("the carried changes can't be read: %s", error)
            return False
    where = f"{packet.get('branch') or 'commit'} at {(packet.get('head') or '')[:10]}"
    hint = f"they were made on {where}: commit or stash your own edits, check that out, and accept again"
    again = f"{task_id} is yours; mend that, and get the rest: tur task accept {task_id} --apply"
    carried = carried_changes.unpack(tx, changes)
    takeover.write_afterwards(tx, carried, hint, again)
    return True


@write("task.reject", Reach.SOON)
def reject(
    tx: Transaction, *, reason: str, task_id: str | None = None, if_version: int | None = None
) -> Task:
    """Decline a task that was handed to you. It goes back to its author."""
    task = _offered_task(tx, task_id)
    tx.require_version(task, if_version, task["task_id"])
    task_id = task["task_id"]
    packet = _require_packet(tx, task, "reject")
    if not tx.is_me(packet.get("to")):
        whom = f"kept for {packet['to']}" if packet.get("to") else "open to all"
        raise NotHolderError(
            f"{task_id} was not handed to {tx.me}: it is {whom}",
            "just leave it",
            task_id=task_id,
            holder=packet.get("to"),
        )
    author = packet["from"]
    task = transitions.with_packet_closed(tx, task, "rejected")
    task["handover"] = handover.packet_of(task) | {"reason": reason}
    outcome = "so it is yours again"
    if leases.collisions(tx, task, author):
        task["last_holder"] = author
        outcome = "and another agent has its files now"
    else:
        task["manifestation"] = acquire.new_lease(tx, author, packet.get("reserved_minutes"))
    message = f"{tx.me} rejected {task_id}, {outcome}: {outgoing.one_line(reason, 2000)}"
    messages.notify(tx, author, message, task_id, "warn")
    return transitions.save(tx, task, f"rejects {task_id}, which goes back to {author}")


def _warn_of_earlier_work(view: View, task: Task, with_step: bool = True) -> None:
    """Say where another agent left off. `with_step` allows a hint that suggests --apply."""
    work = takeover.latest(task)
    if work and not view.is_me(work["agent_id"]):
        step = takeover.next_step(view, task)
        if "--apply" in step and not with_step:
            step = ""
        view.warn(f"before you, {describe.earlier_work(work)}. {step}".strip())


def _warn_of_carried_changes(tx: Transaction, task_id: str) -> None:
    tx.warn(f"its handover carries uncommitted changes. To get them: tur task accept {task_id} --apply")


def after_claim(tx: Transaction, before: Task | None, task: Task, apply: bool) -> Task:
    """Tell a task's new holder about earlier work on it. With `apply`, restore the uncommitted part here."""
    packet = open_handover(before) if before else None
    if apply:
        task = _restore_changes(tx, task)
    elif packet and packet.get("changes"):
        _warn_of_carried_changes(tx, task["task_id"])
    if not tx.is_me(holder_id(before)):
        _warn_of_earlier_work(tx, task, with_step=not apply)
    return task
