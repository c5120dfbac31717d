"""Hands a task over: replaces the holder's lease with a packet for the next agent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from turgit import text
from turgit.errors import ValidationError
from turgit.git import path_patterns
from turgit.model.task import (
    CLOSED,
    TASK,
    Handover,
    HandoverState,
    Task,
    baseline_of,
    files_named_by,
    holder_id,
    open_handover,
    recipient,
)
from turgit.model.team import AGENT
from turgit.store import codec
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import describe, finish, lookup, transitions
from turgit.tasks.claims import acquire, leases, permissions, renames
from turgit.tasks.handover import carried_changes, takeover
from turgit.tasks.snapshots import automatic
from turgit.team import agents, coordinator, messages

USAGE_LIMIT = "stopped on a usage limit"
"""The reason that a harness's hook gives to `offer_all`. The runner recognises a limit by it."""


def with_packet(tx: Transaction, task: Task, state: HandoverState) -> Task:
    """Return the task with a new handover packet from its holder.

    An earlier packet's note becomes a breadcrumb, and its changes stay if nobody has applied them.
    """
    lease = task["manifestation"]
    assert lease is not None
    old = task["handover"]
    changes = old.get("changes") if old else None
    crumbs = task["context_breadcrumbs"]
    if old and old.get("note"):
        crumbs = [*crumbs, " ".join(describe.handover_note(old))[:16000]]
    stored = tx.get(TASK, task["task_id"]) or task
    is_here = tx.is_me(lease["agent_id"])
    packet: Handover = {
        "state": state,
        "from": lease["agent_id"],
        "to": None,
        "created_at": tx.stamp,
        "reserved_minutes": lease.get("lease_ttl_minutes", 60),
        "task_id": task["task_id"],
        "note": "",
        "summary": _summary(task),
        "evidence": baseline_of(task).get("last_run"),
        "results": [],
        "needs": [],
        "source_status": task["status"],
        "source_version": stored["version"],
        "branch": tx.repo.branch if is_here else task.get("branch"),
        "head": tx.repo.head if is_here else lease.get("head"),
        "changes": None if changes and changes.get("applied") else changes,
    }
    return {**task, "handover": packet, "context_breadcrumbs": crumbs}


def _summary(task: Task) -> str:
    """Return one line with the task's title, its progress and its next item."""
    summary = task["title"]
    if task["work_items"]:
        summary += f": {describe.progress(task)} items done"
    next_item = next((item for item in task["work_items"] if not item["done"]), None)
    if next_item:
        summary += f"; next: {next_item['id']}. {next_item['title']}"
    return text.one_line(summary, 700)


def packet_of(task: Task) -> Handover:
    """Return the handover packet of a task that is known to have one."""
    assert task["handover"] is not None
    return task["handover"]


def _offered_task(tx: Transaction, task: Task, force: bool, coordinating: bool) -> Task:
    """Return the task with a new open packet in place of its lease. A coordinator may do that to any task."""
    task_id = task["task_id"]
    hold = leases.hold(task, tx.now)
    was_mine = tx.is_me(holder_id(task) or task["last_holder"])
    # A lapsed task whose files have gone to another agent can't be claimed again, but may still be passed on.
    stranded = was_mine and not hold and leases.collisions(tx, task, tx.me)
    if not stranded and (not coordinating or tx.is_me(hold.agent_id if hold else task["last_holder"])):
        task = permissions.require_lease(tx, permissions.authorize_change(tx, task, "handover", force), force)
    elif hold:
        role = "a person" if tx.caller.in_charge else "the coordinator"
        message = f"{tx.me}, {role}, handed over your task {task_id}."
        messages.notify(tx, hold.agent_id, message, task_id, "warn")
    elif task["status"] not in CLOSED:
        # Not a claim, which would take the files from whoever has them. The work is still where it was.
        offered = with_packet(tx, {**task, "manifestation": acquire.new_lease(tx, tx.me)}, "open")
        head = task["manifestation"] and task["manifestation"].get("head")
        offered["handover"] = packet_of(offered) | {"branch": task.get("branch"), "head": head}
        return {**offered, "manifestation": None, "last_holder": None}
    transitions.require(tx, task, "handover")
    return {**with_packet(tx, task, "open"), "manifestation": None, "last_holder": None}


def _latest_own_offer(view: View) -> Task | None:
    """Return the task that the caller handed over last, among those that still wait."""
    waiting = view.scan(TASK, offered="yes")
    own = [task for task in waiting if (packet := open_handover(task)) and view.is_me(packet["from"])]
    return max(own, key=lambda task: packet_of(task)["created_at"], default=None)


@write("task.handover", Reach.SOON, reads_worktree=True)
def hand_over(
    tx: Transaction,
    *,
    task_id: str | None = None,
    note: str | None = None,
    to: str | None = None,
    needs: Sequence[str] = (),
    results: Sequence[str] = (),
    with_changes: Annotated[bool, "Carry uncommitted work"] = False,
    force: bool = False,
    if_version: int | None = None,
) -> Task:
    """Pass unfinished work on. Say in the note what is done, what is next, and what to beware of.

    It gives up the lease, and leaves a packet for whoever takes the task. Run again, it amends the packet.
    """
    task = None if task_id else lookup.held(tx) or _latest_own_offer(tx)
    task = task or lookup.named_or_active(tx, task_id)
    tx.require_version(task, if_version, task["task_id"])
    task_id = task["task_id"]
    hold = leases.hold(task, tx.now)
    waiting = open_handover(task)
    coordinating = tx.caller.in_charge or tx.is_me(coordinator.current(tx))
    if tx.is_me(holder_id(task)):
        task = renames.with_renamed_files(tx, task)
    # Only this clone can see the uncommitted work, and another may take the task as soon as it hears of this write.
    task = takeover.with_earlier_work(tx, task)
    amends = bool(waiting and (coordinating or tx.is_me(waiting["from"])))
    if not amends:
        task = _offered_task(tx, task, force, coordinating)
        if not with_changes and (earlier := packet_of(task)["changes"]):
            tx.warn(f"it still carries changes that nobody applied: {text.list_first(earlier['taken'])}")
    packet = _amended_packet(tx, task, note, to, needs, results, with_changes, amends)
    if to and packet["to"] and (hold is None or packet["to"] != recipient(task)):
        packet["created_at"] = tx.stamp
        # So that an error about a bad recipient names the packet, and not the message.
        codec.checked(TASK, {**task, "handover": packet})
        message = f"{task_id} is handed over to you. Take it with `tur task accept {task_id}`, or reject it."
        messages.notify(tx, packet["to"], message, task_id, "delegate")
    task = transitions.with_derived_status(tx, {**task, "handover": packet})
    # A reservation claims the files for the recipient. The author may also hold them through another task.
    if hold is None or (packet["to"] and leases.collisions(tx, task, packet["to"])):
        acquire.require_free_files(tx, task, force)
    finish.warn_if_unpushed(tx, task, packet.get("head"), packet.get("branch"))
    if tx.is_me(packet["from"]) and packet.get("branch") == tx.repo.branch:
        automatic.snapshot_afterwards(tx, task_id)
    verb = "amends the handover of" if waiting else "hands over"
    return transitions.save(tx, task, f"{verb} {task_id}" + (f" to {packet['to']}" if packet["to"] else ""))


def _amended_packet(
    tx: Transaction,
    task: Task,
    note: str | None,
    to: str | None,
    needs: Sequence[str],
    results: Sequence[str],
    with_changes: bool,
    amends: bool,
) -> Handover:
    """Return the task's packet with the given fields added. `amends` says that the packet existed before."""
    packet = packet_of(task) | {"summary": _summary(task), "evidence": baseline_of(task).get("last_run")}
    packet |= {"to": packet.get("to"), "changes": packet.get("changes")}
    if tx.is_me(packet["from"]) and packet.get("head") and packet.get("branch") == tx.repo.branch:
        packet["head"] = tx.repo.head  # its author may have committed since
    if note is not None and tx.is_me(packet["from"]):
        packet["note"] = note
    elif note:  # the packet bears another agent's name, so its note stays, and this one is signed
        packet["note"] = f"{packet.get('note', '')}\n\nNote from {tx.me}: {note}".lstrip()
    if to is not None:
        if to.lower() == packet["from"].lower():
            raise ValidationError(f"{to} can't hand {task['task_id']} over to itself", "name another agent")
        if agents.retired_from(tx, to):
            raise ValidationError(
                f"{to} was a runner's agent, and has ended", "leave out --to, so that any may go on"
            )
        packet["to"] = None if to.lower() in ("all", "*") else agents.known_id(tx, to) or to
        if packet["to"] and tx.get(AGENT, to) is None:
            tx.warn(f"no agent {to} is known yet")
    packet["needs"] = list(dict.fromkeys([*packet.get("needs", []), *map(tx.masked, needs)]))
    packet["results"] = list(dict.fromkeys([*packet.get("results", []), *map(tx.masked, results)]))
    if with_changes:
        targets = files_named_by(task) if task["target_files"] else []
        others = leases.Guards(
            each for each in leases.guards(tx) if each.agent_id.lower() != packet["from"].lower()
        )

        def is_wanted(path: str) -> bool:
            if targets:
                return path_patterns.any_covers(targets, path)
            return not others.owner(path)

        changes = carried_changes.pack(tx, is_wanted, packet["changes"], amends)
        if changes:
            packet |= {"changes": changes, "branch": tx.repo.branch, "head": tx.repo.head}
        elif packet["changes"]:  # the packet may hold the only copy
            tx.warn("the packet keeps the changes that it had")
    return packet


@write("task.handover")
def offer_all(tx: Transaction, reason: str) -> None:
    """Hand all of the caller's tasks over, from a hook that sees it stop. This does not wait for a remote."""
    for task_id in [task["task_id"] for task in leases.held_tasks(tx)]:
        hand_over(tx, task_id=task_id, note=f"{tx.me} {reason}.")
        message = (
            f"You {reason}, so {task_id} was offered to others. If it is still free: tur task claim {task_id}"
        )
        messages.notify(tx, tx.me, message, task_id, "warn")
    tx.reach = Reach.LATER
