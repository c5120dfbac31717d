"""Taking a task's lease and its files."""

from __future__ import annotations

from turgit import log, text, times
from turgit.errors import CapabilityError, FileClaimedError, TaskClaimedError
from turgit.git import path_patterns
from turgit.model.task import BLOCKED, Override, Task, TaskLease, holder_id, open_handover
from turgit.store.transaction import Transaction
from turgit.store.view import Caller, View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import edit_guards, leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.commits import branch_names
from turgit.tasks.dependencies import epics
from turgit.tasks.handover import takeover
from turgit.team import agents, conflicts, messages, sessions


def begin_work(tx: Transaction, task: Task, is_renewal: bool = False) -> None:
    """Warn the new holder of anything in the task's way, and update its session's plan mode."""
    if task["status"] == BLOCKED:
        waits = text.list_first(transitions.open_dependencies(tx, task))
        tx.warn(f"{task['task_id']} waits for {waits}, and guards no files until then")
    if not is_renewal:
        reason = epics.why_held_back(tx, task)
        if reason and not epics.open_parts(tx, task, 1):
            tx.warn(f"{task['task_id']} {reason}")
        edit_guards.warn_of_edits_in(tx, task)
        if agents.known_id(tx, task["task_id"]) is None:
            messages.readdress(tx, task["task_id"], tx.me)
    sessions.on_claim(tx, task, is_renewal)


_MAX_OVERRIDES = 20


def naming_hint(view: View, other: Hold) -> str:
    """Return the start of a hint that tells an unnamed caller how to identify as the holder, or else ""."""
    if view.caller.is_named:
        return ""
    return f"if you are {other.agent_id}, say so with TUR_AGENT_ID={other.agent_id}; otherwise "


def override(tx: Transaction, task: Task, other: Hold, action: str) -> Task:
    """Return the task with a record that the caller forced an action over `other`, and notify that holder."""
    task_id = task["task_id"]
    record: Override = {"by": tx.me, "holder": other.agent_id, "action": action, "at": tx.stamp}
    tx.warn(f"overrode {other.describe(tx.now)}")
    tx.say(f"the lease of {other.agent_id} on {task_id} is overridden")
    message = f"{tx.me} forced `{action}` over your lease on {task_id}."
    messages.notify(tx, other.agent_id, message, task_id, "warn")
    return {**task, "overrides": [*task.get("overrides", []), record][-_MAX_OVERRIDES:]}


def _require_capabilities(view: View, task: Task) -> None:
    missing = lookup.missing_capabilities(view, task)
    if missing:
        flags = " ".join(f"--capability {name}" for name in missing)
        raise CapabilityError(
            f"{task['task_id']} needs {text.list_first(missing)}, which {view.me} has not registered",
            f"leave it to another agent; or, if you are able: tur agent register {flags}",
            task_id=task["task_id"],
            needs=missing,
        )


def _with_previous_holders_work(view: View, task: Task) -> Task:
    """Return the task with a record of where its previous holder left off, if that was another agent."""
    packet = open_handover(task)
    previous = holder_id(task) or task["last_holder"] or (packet["from"] if packet else None)
    if previous is None or view.is_me(previous):
        return task
    return takeover.with_earlier_work(view, task)


def take(
    tx: Transaction, task: Task, ttl: float | None = None, force: bool = False, with_files: bool = True
) -> Task:
    """Return the task with the caller's new or renewed lease, or raise if it can't be had. The caller stores it."""
    transitions.require(tx, task, "claim")
    task_id = task["task_id"]
    hold = leases.hold(task, tx.now)
    if not (hold and task["manifestation"] and tx.is_me(hold.agent_id)):
        if tx.caller.own_id and not tx.is_me(task["last_holder"]):
            log.debug("a subagent of %s claims %s under its own id %s", tx.me, task_id, tx.caller.own_id)
            tx.caller = Caller(tx.caller.own_id, "new", tx.caller.harness, parent=tx.me)
        agents.require_context(tx)
    if hold and not tx.is_me(hold.agent_id):
        if not force:
            how = "claimed by" if task["manifestation"] else "kept for"
            hint = naming_hint(tx, hold) + "take other work: tur task next --claim"
            raise TaskClaimedError(f"{task_id} is {how} {hold.describe(tx.now)}", hint, **hold.details)
        task = override(tx, task, hold, "claim")
    if not force:
        _require_capabilities(tx, task)
    conflicts.remind(tx, task_id)
    lease = task["manifestation"]
    if lease and hold and tx.is_me(hold.agent_id):
        lease = {**lease, "renewed_at": tx.stamp}
        if ttl is not None:
            lease["lease_ttl_minutes"] = ttl
    else:
        task = _with_previous_holders_work(tx, task)
        if lease:
            task = transitions.without_lease(task)
        lease = new_lease(tx, tx.me, ttl)
    task = {
        **transitions.with_packet_closed(tx, task, "accepted"),
        "manifestation": lease,
        "last_holder": None if tx.is_me(task["last_holder"]) else task["last_holder"],
        "branch": branch_names.branch_after_claim(task, tx.repo.branch),
        "target_files": path_patterns.with_links_followed(tx.repo, task["target_files"]),
    }
    task = transitions.with_derived_status(tx, task)
    if with_files:
        require_free_files(tx, task, force)
    return task


def new_lease(tx: Transaction, agent_id: str, ttl: float | None = None) -> TaskLease:
    """Return a lease that starts now, and lasts `ttl` minutes or else `claims.ttl_minutes`."""
    return {
        "agent_id": agent_id,
        "claimed_at": tx.stamp,
        "renewed_at": tx.stamp,
        "lease_ttl_minutes": tx.setting("claims.ttl_minutes") if ttl is None else ttl,
        "head": tx.repo.head,
    }


def require_free_files(tx: Transaction, task: Task, force: bool = False) -> None:
    """Raise if another agent holds one of the task's files. With `force`, end that agent's lease instead."""
    hold = leases.hold(task, tx.now)
    if hold is None:
        return
    tx.takes_hold = True
    if task["status"] == BLOCKED:
        return
    transitions.end_lapsed_leases_on(tx, task)
    for other, path in leases.collisions(tx, task, hold.agent_id):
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
        transitions.evict(tx, override(tx, other.task, other, "claim"), f"{path} goes to {hold.agent_id}")
