"""Who may change a task, and what it takes to become its holder."""

from __future__ import annotations

from turgit import text, times
from turgit.errors import CapabilityError, FileClaimedError, LeaseLostError, NotHolderError, TaskClaimedError
from turgit.kinds import Doc, at
from turgit.kinds.task import BLOCKED, CLOSED
from turgit.store.transaction import Transaction, require_version
from turgit.store.view import Caller, View
from turgit.swarm import agents, conflicts, messages
from turgit.tasks import branches, leases, lookup, transitions
from turgit.tasks.leases import Hold

_MOST_OVERRIDES = 20


def naming_hint(view: View, other: Hold) -> str:
    """For a caller that may well be the holder, but did not say so."""
    if view.caller.is_named:
        return ""
    return f"if you are {other.agent_id}, say so with TUR_AGENT_ID={other.agent_id}; otherwise "


def to_change(
    tx: Transaction,
    task: Doc,
    action: str,
    force: bool = False,
    if_version: int | None = None,
    resume: bool = True,
) -> Doc:
    """The task, ready for the caller to change. With `resume`, one whose lease it let lapse is claimed again."""
    task_id = task["task_id"]
    require_version(task, if_version, task_id)
    lost_in_sync = conflicts.remind(tx, task_id)
    if task["status"] in CLOSED:
        return task
    other = leases.hold(task, tx.now)
    if other is None:
        task = transitions.settled(tx, transitions.without_lease(task)) if task["manifestation"] else task
        return take(tx, task, force=force) if resume and is_lapsed(tx, task) else task
    if tx.is_me(other.agent_id):
        return {**task, "branch": branches.on_work(task, tx.repo.branch)} if task["manifestation"] else task
    if not task["manifestation"] and tx.is_me(at(task, "handover.from")):
        return task  # until the recipient accepts, its author may still change it
    if force:
        return override(tx, task, other, action)
    if lost_in_sync:
        raise LeaseLostError(
            f"your claim on {task_id} lost in a sync: it is held by {other.describe(tx.now)}"
        )
    if tx.is_me(task["last_holder"]):
        raise LeaseLostError(
            f"your lease on {task_id} has ended, and it is now held by {other.describe(tx.now)}"
        )
    hint = naming_hint(tx, other) + f'ask: tur message send {other.agent_id} "...", or override with --force'
    how = "held by" if task["manifestation"] else "kept for"
    raise NotHolderError(f"{task_id} is {how} {other.describe(tx.now)}, and {tx.me} may not change it", hint)


def is_lapsed(view: View, task: Doc) -> bool:
    """Whether the caller's lease on it ended, and nobody has it now."""
    return (
        task["status"] not in CLOSED and not leases.hold(task, view.now) and view.is_me(task["last_holder"])
    )


def require_lease(tx: Transaction, task: Doc, force: bool = False) -> Doc:
    """Call after `to_change`, for what only a holder does."""
    if task["manifestation"] or task["status"] in CLOSED:
        return task
    if force:
        return take(tx, task, force=True)
    task_id = task["task_id"]
    raise NotHolderError(f"{tx.me} does not hold {task_id}", f"claim it first: tur task claim {task_id}")


def override(tx: Transaction, task: Doc, other: Hold, action: str) -> Doc:
    record = {"by": tx.me, "holder": other.agent_id, "action": action, "at": tx.stamp}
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


def take(tx: Transaction, task: Doc, ttl: float | None = None, force: bool = False) -> Doc:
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
            raise TaskClaimedError(f"{task_id} is {how} {other.describe(tx.now)}", hint)
        task = override(tx, task, other, "claim")
    if (missing := lookup.lacking(tx, task)) and not force:
        flags = " ".join(f"--capability {name}" for name in missing)
        raise CapabilityError(
            f"{task_id} needs {text.some(missing)}, which {tx.me} has not registered",
            f"leave it to another agent; or, if you are able: tur agent register {flags}",
        )
    conflicts.remind(tx, task_id)
    lease = task["manifestation"]
    if lease and other and tx.is_me(other.agent_id):
        lease = {**lease, "renewed_at": tx.stamp, **({} if ttl is None else {"lease_ttl_minutes": ttl})}
    else:
        if lease:
            task = transitions.without_lease(task)
        lease = new_lease(tx, tx.me, ttl)
    task = {
        **transitions.with_packet_closed(tx, task, "accepted"),
        "manifestation": lease,
        "last_holder": None if tx.is_me(task["last_holder"]) else task["last_holder"],
        "branch": branches.on_claim(task, tx.repo.branch),
    }
    task = transitions.settled(tx, task)
    require_free_files(tx, task, force)
    return task


def new_lease(tx: Transaction, agent_id: str, ttl: float | None = None) -> Doc:
    return {
        "agent_id": agent_id,
        "claimed_at": tx.stamp,
        "renewed_at": tx.stamp,
        "lease_ttl_minutes": tx.setting("claims.ttl_minutes") if ttl is None else ttl,
        "head": tx.repo.head,
    }


def require_free_files(tx: Transaction, task: Doc, force: bool = False) -> None:
    """A file has one holder. With `force`, the others lose their hold on the tasks that name it."""
    kept = leases.hold(task, tx.now)
    if kept is None:
        return
    tx.takes_hold = True
    if task["status"] == BLOCKED:
        return
    end_lapsed_leases_on(tx, task)
    for other, path in leases.collisions(tx, task, kept.agent_id):
        if not force:
            wait = times.span(other.until - tx.now)
            hint = naming_hint(tx, other) + f"narrow the targets, add --depends-on {other.task['task_id']}"
            raise FileClaimedError(
                f"{path} is claimed by {other.describe(tx.now)}", f"{hint}, or wait {wait}"
            )
        evict(tx, override(tx, other.task, other, "claim"), f"{path} goes to {kept.agent_id}")


def end_lapsed_leases_on(tx: Transaction, task: Doc) -> None:
    """An expired lease on a task's files ends for good, so that no clone with a slower clock sees two holders."""
    lapsed = [Hold(each, "", 0, 0) for each in leases.expired(tx)]
    for other, _ in leases.collisions(tx, task, "*", lapsed):
        evict(tx, other.task, "its lease ran out")


def evict(tx: Transaction, task: Doc, why: str) -> Doc:
    """End a lease, or the keeping of a handover, against its holder's will."""
    if task["manifestation"]:
        task = transitions.without_lease(task)
    else:
        task = {**task, "handover": {**task["handover"], "to": None}}
    return transitions.save(tx, task, f"{task['task_id']} is open to all: {why}")
