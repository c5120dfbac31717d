"""Taking a task's lease and its files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import (
    CapabilityError,
    FileClaimedError,
    TaskClaimedError,
)
from turgit.git import path_patterns
from turgit.model.task import BLOCKED, Override, Task, TaskLease, holder_id, open_packet
from turgit.store.transaction import Transaction
from turgit.store.view import Caller, View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import edit_guards, leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.commits import branch_names
from turgit.tasks.dependencies import epics
from turgit.team import agents, conflicts, messages, sessions

if TYPE_CHECKING:
    pass


def begin_work(tx: Transaction, task: Task, is_renewal: bool = False) -> None:
    """What follows from taking a task, by claim or by accepting it."""
    if task["status"] == BLOCKED:
        waits = text.some(transitions.unfinished(tx, task))
        tx.warn(f"{task['task_id']} waits for {waits}, and guards no files until then")
    if not is_renewal and (why_not := epics.held_back(tx, task)) and not epics.open_parts(tx, task, 1):
        tx.warn(f"{task['task_id']} {why_not}")
    if not is_renewal:
        edit_guards.warn_of_edits_in(tx, task)
    sessions.on_claim(tx, task, is_renewal)


_MOST_OVERRIDES = 20


def naming_hint(view: View, other: Hold) -> str:
    """For a caller that may well be the holder, but did not say so."""
    if view.caller.is_named:
        return ""
    return f"if you are {other.agent_id}, say so with TUR_AGENT_ID={other.agent_id}; otherwise "


def override(tx: Transaction, task: Task, other: Hold, action: str) -> Task:
    record: Override = {"by": tx.me, "holder": other.agent_id, "action": action, "at": tx.stamp}
    tx.warn(f"overrode {other.describe(tx.now)}")
    tx.say(f"the lease of {other.agent_id} on {task['task_id']} is overridden")
    messages.notify(
        tx,
        other.agent_id,
        f"{tx.me} forced `{action}` over your lease on {task['task_id']}.",
        task["task_id"],
        "warn",
    )
    return {**task, "overrides": [*task.get("overrides", []), record][-_MOST_OVERRIDES:]}


def take(
    tx: Transaction, task: Task, ttl: float | None = None, force: bool = False, with_files: bool = True
) -> Task:
    """The task with the caller's lease on it. The caller stores it."""
    transitions.require(tx, task, "claim")
    task_id, other = task["task_id"], leases.hold(task, tx.now)
    if not (other and task["manifestation"] and tx.is_me(other.agent_id)):
        if tx.caller.own_id and not tx.is_me(task["last_holder"]):
            tx.caller = Caller(tx.caller.own_id, "new", tx.caller.harness, parent=tx.me)
        agents.require_context(tx)
    if other and not tx.is_me(other.agent_id):
        if not force:
            how = "claimed by" if task["manifestation"] else "kept for"
            hint = naming_hint(tx, other) + "take other work: tur task next --claim"
            raise TaskClaimedError(f"{task_id} is {how} {other.describe(tx.now)}", hint, **other.details)
        task = override(tx, task, other, "claim")
    if (missing := lookup.lacking(tx, task)) and not force:
        flags = " ".join(f"--capability {name}" for name in missing)
        raise CapabilityError(
            f"{task_id} needs {text.some(missing)}, which {tx.me} has not registered",
            f"leave it to another agent; or, if you are able: tur agent register {flags}",
            task_id=task_id,
            needs=missing,
        )
    conflicts.remind(tx, task_id)
    lease = task["manifestation"]
    if lease and other and tx.is_me(other.agent_id):
        lease = {**lease, "renewed_at": tx.stamp}
        if ttl is not None:
            lease["lease_ttl_minutes"] = ttl
    else:
        packet = open_packet(task)
        if (before := holder_id(task) or task["last_holder"] or (packet and packet["from"])) and not tx.is_me(
            before
        ):
            from turgit.tasks.handover import takeover

            task = takeover.with_earlier_work(tx, task)
        if lease:
            task = transitions.without_lease(task)
        lease = new_lease(tx, tx.me, ttl)
    task = {
        **transitions.with_packet_closed(tx, task, "accepted"),
        "manifestation": lease,
        "last_holder": None if tx.is_me(task["last_holder"]) else task["last_holder"],
        "branch": branch_names.on_claim(task, tx.repo.branch),
    }
    task = transitions.settled(
        tx, task | {"target_files": path_patterns.with_links_followed(tx.repo, task["target_files"])}
    )
    if with_files:
        require_free_files(tx, task, force)
    return task


def new_lease(tx: Transaction, agent_id: str, ttl: float | None = None) -> TaskLease:
    return {
        "agent_id": agent_id,
        "claimed_at": tx.stamp,
        "renewed_at": tx.stamp,
        "lease_ttl_minutes": tx.setting("claims.ttl_minutes") if ttl is None else ttl,
        "head": tx.repo.head,
    }


def require_free_files(tx: Transaction, task: Task, force: bool = False) -> None:
    """A file has one holder. With `force`, the others lose their hold on the tasks that name it."""
    kept = leases.hold(task, tx.now)
    if kept is None:
        return
    tx.takes_hold = True
    if task["status"] == BLOCKED:
        return
    transitions.end_lapsed_leases_on(tx, task)
    for other, path in leases.collisions(tx, task, kept.agent_id):
        if not force:
            wait = times.span(other.until - tx.now)
            hint = naming_hint(tx, other) + f"narrow the targets, add --depends-on {other.task['task_id']}"
            raise FileClaimedError(
                f"{path} is claimed by {other.describe(tx.now)}",
                f"{hint}, or wait {wait}",
                path=path,
                files=[path],
                **other.details,
            )
        transitions.evict(tx, override(tx, other.task, other, "claim"), f"{path} goes to {kept.agent_id}")
