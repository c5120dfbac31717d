"""Taking a task, keeping it, and losing it."""

from __future__ import annotations

import math

from turgit import text
from turgit.errors import TaskNotFoundError, ValidationError
from turgit.kinds import TASK, Doc, at
from turgit.kinds.task import BLOCKED, CLOSED
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction, require_version
from turgit.swarm import agents, plans
from turgit.tasks import access, branches, dependencies, leases, lookup, queries, transitions
from turgit.tasks.fields import NONE, Fields, apply, new_task


@write("task.claim", Reach.FIRST, begins_work=True)
def claim(
    tx: Transaction,
    task_id: str | None = None,
    fields: Fields = NONE,
    ttl: float | None = None,
    force: bool = False,
    if_version: int | None = None,
) -> Doc:
    """Take the lease on a task and its files. A task that is new and has a title is created."""
    ttl = _checked_ttl(ttl)
    existing = tx.get(TASK, task_id) if task_id is not None else _implied(tx, fields)
    require_version(existing, if_version, task_id or "the task")
    task = existing or _new(tx, task_id, fields)
    packet = leases.open_packet(task)
    is_renewal = tx.is_me(at(task, "manifestation.agent_id") or task["last_holder"])
    task = access.take(tx, apply(tx, task, fields), ttl, force)
    task = transitions.save(tx, task, f"{tx.me} claims {task['task_id']}")
    if tx.task_id is None:
        tx.say(f"{tx.me} renews {task['task_id']}", task["task_id"])
    if existing is None:
        dependencies.update_dependents(tx, task)
    if packet and packet.get("changes"):
        warn_of_carried_changes(tx, task["task_id"])
    begin_work(tx, task, is_renewal)
    return task


def warn_of_carried_changes(tx: Transaction, task_id: str) -> None:
    tx.warn(f"its handover carries uncommitted changes. To get them: tur task accept {task_id} --apply")


def _checked_ttl(ttl: float | None) -> float | None:
    if ttl is not None and not (math.isfinite(ttl) and ttl > 0):
        raise ValidationError(
            f"the lease's length must be a number of minutes above 0, not {ttl:g}", "try --ttl 60"
        )
    return int(ttl) if ttl and ttl == int(ttl) else ttl


def begin_work(tx: Transaction, task: Doc, is_renewal: bool = False) -> None:
    """What follows from taking a task, by claim or by accepting it."""
    if task["status"] == BLOCKED:
        waits = text.some(transitions.unfinished(tx, task))
        tx.warn(f"{task['task_id']} waits for {waits}, and guards no files until then")
    for warning in dependencies.warnings(tx, task):
        tx.warn(warning)
    plans.on_claim(tx, task, is_renewal)


def _implied(tx: Transaction, fields: Fields) -> Doc | None:
    named = branches.named_task(tx, tx.repo.branch)
    if named and (fields.title is None or named["status"] not in CLOSED):
        return named
    active = lookup.active(tx)
    if fields.title is None:
        return active or lookup.relay(tx)
    return active if active and active["title"] == fields.title else None


def _new(tx: Transaction, task_id: str | None, fields: Fields) -> Doc:
    if fields.title is None:
        if task_id is None:
            hint = "name a task, start one with --title TEXT, or take the best: tur task next --claim"
            raise TaskNotFoundError(f"no task is named, and {tx.me} has none to take up", hint)
        hint = lookup.suggestion(tx, task_id) or "to create it, add --title TEXT"
        raise TaskNotFoundError(f"there is no task {text.one_line(task_id, 130)}", hint)
    if (
        task_id is None
        and (from_branch := branches.id_from(tx.repo.branch))
        and not tx.get(TASK, from_branch)
    ):
        task_id = from_branch
    return new_task(tx, task_id, fields)


@write("task.claim", Reach.FIRST, begins_work=True)
def claim_next(tx: Transaction, ttl: float | None = None, label: str | None = None) -> Doc | None:
    """Claim the best ready task, if there is one."""
    _checked_ttl(ttl)
    agents.require_context(tx)
    task = queries.next_task(tx, label)
    return claim(tx, task["task_id"], ttl=ttl) if task else None


@write("agent.heartbeat")
def heartbeat(tx: Transaction) -> Doc:
    """Renew the caller's live leases."""
    renewed = [task["task_id"] for task in leases.renew(tx)]
    tx.say(f"{tx.me} renews {text.some(renewed)}" if renewed else f"{tx.me} is alive")
    for task in lookup.lapsed(tx):
        tx.warn(f"your lease on {task['task_id']} has ended, and a heartbeat doesn't revive it")
    return {**agents.change(tx, last_heartbeat=tx.stamp), "renewed": renewed}


def heal(tx: Transaction) -> None:
    """Open the tasks whose holders, or intended holders, have let their time pass."""
    for task in tx.find(TASK, claimed="yes"):
        if leases.hold(task, tx.now) is None:
            access.evict(
                tx, task, "its lease ran out" if task["manifestation"] else "nobody accepted it in time"
            )
