"""Passing a task on. At every instant it has one owner, or is open to all."""

from __future__ import annotations

from collections.abc import Sequence

from turgit import text
from turgit.errors import ValidationError
from turgit.kinds import AGENT, TASK, Doc, at
from turgit.kinds.task import CLOSED
from turgit.store import codec
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction, require_version
from turgit.store.view import View
from turgit.swarm import coordinator, messages
from turgit.tasks import access, describe, leases, lookup, transitions


def with_packet(tx: Transaction, task: Doc, state: str) -> Doc:
    """The task with a new packet from its holder.

    An earlier handover's note stays, as a breadcrumb, and so do changes that nobody has applied.
    """
    lease, old, crumbs = task["manifestation"], task["handover"], task["context_breadcrumbs"]
    if old and old.get("note"):
        crumbs = [*crumbs, f"Handover note from {old['from']}: {old['note']}"[:16000]]
    stored = tx.get(TASK, task["task_id"]) or task
    is_here = tx.is_me(lease["agent_id"])
    packet = {
        "state": state,
        "from": lease["agent_id"],
        "to": None,
        "created_at": tx.stamp,
        "reserved_minutes": lease.get("lease_ttl_minutes", 60),
        "task_id": task["task_id"],
        "note": "",
        **_standing(task),
        "results": [],
        "needs": [],
        "source_status": task["status"],
        "source_version": stored["version"],
        "branch": tx.repo.branch if is_here else task.get("branch"),
        "head": tx.repo.head if is_here else lease.get("head"),
        "changes": None if at(old, "changes.applied") else at(old, "changes"),
    }
    return {**task, "handover": packet, "context_breadcrumbs": crumbs}


def _standing(task: Doc) -> Doc:
    still_open = [f"{item['id']}. {item['title']}" for item in task["work_items"] if not item["done"]]
    done = f": {describe.progress(task)} items done" if task["work_items"] else ""
    summary = task["title"] + done + (f"; next: {still_open[0]}" if still_open else "")
    return {"summary": text.one_line(summary, 700), "evidence": at(task, "verification_baseline.last_run")}


def _offer(tx: Transaction, task: Doc, force: bool, coordinating: bool) -> Doc:
    """The task with a new packet in place of its lease."""
    task_id, kept = task["task_id"], leases.hold(task, tx.now)
    was_mine = tx.is_me(at(task, "manifestation.agent_id") or task["last_holder"])
    # A lapsed task whose files have gone to another agent can't be claimed again, but may still be passed on.
    stranded = was_mine and not kept and leases.collisions(tx, task, tx.me)
    if not stranded and (not coordinating or tx.is_me(kept.agent_id if kept else task["last_holder"])):
        task = access.require_lease(tx, access.to_change(tx, task, "handover", force), force)
    elif kept:
        words = f"{tx.me}, the coordinator, handed over your task {task_id}."
        messages.notify(tx, kept.agent_id, words, task_id, "warn")
    elif task["status"] not in CLOSED:
        # Not a claim, which would take the files from whoever has them. The work is still where it was.
        offered = with_packet(tx, {**task, "manifestation": access.new_lease(tx, tx.me)}, "open")
        offered["handover"] |= {"branch": task.get("branch"), "head": at(task, "manifestation.head")}
        return {**offered, "manifestation": None, "last_holder": None}
    transitions.require(tx, task, "handover")
    return {**with_packet(tx, task, "open"), "manifestation": None, "last_holder": None}


def _own_packet(view: View) -> Doc | None:
    waiting = view.scan(TASK, offered="yes")
    own = [task for task in waiting if view.is_me(at(leases.open_packet(task), "from"))]
    return max(own, key=lambda task: task["handover"]["created_at"], default=None)


@write("task.handover", Reach.SOON)
def hand_over(
    tx: Transaction,
    task_id: str | None = None,
    note: str | None = None,
    to: str | None = None,
    needs: Sequence[str] = (),
    results: Sequence[str] = (),
    with_changes: bool = False,
    force: bool = False,
    if_version: int | None = None,
) -> Doc:
    """Give up the lease, and leave a packet for whoever takes the task. Run again, it amends the packet."""
    task = None if task_id else lookup.held(tx) or _own_packet(tx)
    task = task or lookup.to_write(tx, task_id)
    require_version(task, if_version, task["task_id"])
    task_id, kept, waiting = task["task_id"], leases.hold(task, tx.now), leases.open_packet(task)
    coordinating = tx.is_me(coordinator.current(tx))
    if not (waiting and (coordinating or tx.is_me(waiting["from"]))):
        task = _offer(tx, task, force, coordinating)
        if not with_changes and (earlier := task["handover"]["changes"]):
            tx.warn(f"it still carries changes that nobody applied: {text.some(earlier['taken'])}")
    packet = _amended(tx, task, note, to, needs, results, with_changes)
    if to and packet["to"] and (kept is None or packet["to"] != at(task, "handover.to")):
        packet["created_at"] = tx.stamp
        # So that an error about a bad recipient names the packet, and not the message.
        codec.checked(TASK, {**task, "handover": packet})
        words = f"{task_id} is handed over to you. Take it with `tur task accept {task_id}`, or reject it."
        messages.notify(tx, packet["to"], words, task_id, "delegate")
    task = transitions.settled(tx, {**task, "handover": packet})
    # Keeping it for someone takes its files anew, unless they just pass on. Its author may hold them twice.
    if kept is None or (packet["to"] and leases.collisions(tx, task, packet["to"])):
        access.require_free_files(tx, task, force)
    verb = "amends the handover of" if waiting else "hands over"
    return transitions.save(
        tx, task, f"{tx.me} {verb} {task_id}" + (f" to {packet['to']}" if packet["to"] else "")
    )


def _amended(
    tx: Transaction,
    task: Doc,
    note: str | None,
    to: str | None,
    needs: Sequence[str],
    results: Sequence[str],
    with_changes: bool,
) -> Doc:
    packet: Doc = {"to": None, "changes": None, **task["handover"], **_standing(task)}
    if tx.is_me(packet["from"]) and packet.get("head") and packet.get("branch") == tx.repo.branch:
        packet["head"] = tx.repo.head  # its author may have committed since
    if note is not None:
        packet["note"] = note
    if to is not None:
        if to.lower() == packet["from"].lower():
            raise ValidationError(f"{to} can't hand {task['task_id']} over to itself", "name another agent")
        packet["to"] = None if to.lower() in ("all", "*") else at(tx.get(AGENT, to), "id") or to
        if packet["to"] and tx.get(AGENT, to) is None:
            tx.warn(f"no agent {to} is known yet")
    for name, more in (("needs", needs), ("results", results)):
        packet[name] = list(dict.fromkeys([*packet.get(name, []), *map(tx.masked, more)]))
    if with_changes:
        from turgit.tasks import carry

        if changes := carry.pack(tx, task, packet["from"]):
            packet |= {"changes": changes, "branch": tx.repo.branch, "head": tx.repo.head}
        elif packet["changes"]:  # the packet may hold the only copy
            tx.warn("the packet keeps the changes that it had")
    return packet
