"""Taking a task that was handed over, or declining it."""

from __future__ import annotations

from turgit import text
from turgit.errors import (
    InvalidTransitionError,
    NotHolderError,
    StoreError,
    TaskNotFoundError,
    ValidationError,
)
from turgit.kinds import Doc, at
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction, require_version
from turgit.store.view import View
from turgit.swarm import messages
from turgit.tasks import access, claims, describe, leases, lookup, transitions


def _offered(view: View, task_id: str | None) -> Doc:
    task = lookup.get(view, task_id) if task_id is not None else lookup.relay(view)
    if task is None:
        raise TaskNotFoundError(f"no handover is open to {view.me}", "see: tur task list --status handover")
    return task


def _require_packet(view: View, task: Doc, action: str) -> Doc:
    if packet := leases.open_packet(task):
        transitions.require(view, task, action)
        return packet
    message = f"can't {action} {task['task_id']}: no handover waits ({describe.line(task, view.now)})"
    raise InvalidTransitionError(message, f"see: tur task show {task['task_id']}")


@write("task.accept", Reach.FIRST, begins_work=True)
def accept(
    tx: Transaction, task_id: str | None = None, apply: bool = False, if_version: int | None = None
) -> Doc:
    """Take a task that was handed over. With `apply`, its uncommitted changes too: all of them, or nothing."""
    held = lookup.held(tx) if apply and task_id is None and not lookup.offered(tx) else None
    task = held or _offered(tx, task_id)
    require_version(task, if_version, task["task_id"])
    # Whoever accepted may come again, for the changes that it left or could not apply.
    # Anyone else then learns who has it.
    taken = at(task, "handover.state") == "accepted" or (apply and at(task, "handover.changes"))
    if not (taken and task["manifestation"]):
        _require_packet(tx, task, "accept")
    task = access.take(tx, task)
    task_id, packet = task["task_id"], task["handover"]
    if packet.get("changes"):
        if _receive(tx, task_id, packet, apply):
            task = {**task, "handover": {**packet, "changes": {**packet["changes"], "applied": True}}}
        else:
            claims.warn_of_carried_changes(tx, task_id)
    elif apply:
        tx.warn("its handover carries no changes")
    if packet.get("head") and not tx.repo.is_ancestor(packet["head"], "HEAD"):
        tx.warn(f"its commits ({packet['head'][:10]} on {packet.get('branch')}) are not in this checkout yet")
    task = transitions.save(tx, task, f"{tx.me} accepts {task_id} from {packet['from']}")
    claims.begin_work(tx, task)
    return task


def _receive(tx: Transaction, task_id: str, packet: Doc, apply: bool) -> bool:
    """Whether the packet's changes are in this worktree once the commit stands."""
    from turgit.tasks import unpacking

    if not apply:
        try:
            return unpacking.is_present(tx.repo, unpacking.unpack(tx, packet["changes"]))
        except (StoreError, ValidationError):  # changes that can't be had are no reason to refuse the task
            return False
    where = f"{packet.get('branch') or 'commit'} at {(packet.get('head') or '')[:10]}"
    carried = unpacking.unpack(tx, packet["changes"])
    unpacking.to_apply(tx.repo, carried, where)
    # Checked again, since a file may be edited while the remote confirms the claim.
    tx.afterwards.append(
        lambda: unpacking.apply(tx.repo, unpacking.to_apply(tx.repo, carried, where), task_id)
    )
    return True


@write("task.reject", Reach.SOON)
def reject(tx: Transaction, task_id: str | None, reason: str, if_version: int | None = None) -> Doc:
    """Decline a task that was handed to the caller, and give it back to its author."""
    task = _offered(tx, task_id)
    require_version(task, if_version, task["task_id"])
    task_id, packet = task["task_id"], _require_packet(tx, task, "reject")
    if not tx.is_me(packet.get("to")):
        whom = f"kept for {packet['to']}" if packet.get("to") else "open to all"
        raise NotHolderError(f"{task_id} was not handed to {tx.me}: it is {whom}", "just leave it")
    author = packet["from"]
    task = transitions.with_packet_closed(tx, task, "rejected", reason=reason)
    outcome = "so it is yours again"
    if leases.collisions(tx, task, author):
        task["last_holder"], outcome = author, "and another agent has its files now"
    else:
        task["manifestation"] = access.new_lease(tx, author, packet.get("reserved_minutes"))
    words = f"{tx.me} rejected {task_id}, {outcome}: {text.one_line(reason, 2000)}"
    messages.notify(tx, author, words, task_id, "warn")
    return transitions.save(tx, task, f"{tx.me} rejects {task_id}, which goes back to {author}")
