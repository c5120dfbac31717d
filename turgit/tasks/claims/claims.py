"""Taking a task, keeping it, and losing it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Unpack

from turgit import text, times
from turgit.errors import (
    CapabilityError,
    FileClaimedError,
    LeaseLostError,
    NotHolderError,
    TaskClaimedError,
    TaskNotFoundError,
    TurError,
    ValidationError,
)
from turgit.git import path_patterns, working_tree
from turgit.model.task import BLOCKED, CLOSED, TASK, Override, Task, TaskLease, holder_id, open_packet
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import Caller, View
from turgit.tasks import describe, lookup, queries, transitions
from turgit.tasks.claims import edit_guards, leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.commits import branch_names
from turgit.tasks.dependencies import dependencies, epics
from turgit.tasks.fields import Fields, new_task, with_fields
from turgit.team import agents, conflicts, messages, sessions

if TYPE_CHECKING:
    from turgit.model.results import Heartbeat


@write("task.claim", Reach.FIRST, begins_work=True)
def claim(
    tx: Transaction,
    *,
    task_id: str | None = None,
    title: str | None = None,
    ttl_minutes: float | None = None,
    force: bool = False,
    if_version: int | None = None,
    apply: bool = False,
    **fields: Unpack[Fields],
) -> Task:
    existing = tx.get(TASK, task_id) if task_id is not None else _implied(tx, title)
    tx.require_version(existing, if_version, task_id or "the task")
    if task_id is None and existing and title not in (None, existing["title"]):
        name, title = existing["task_id"], None
        tx.warn(
            f"this branch is for {name}, which keeps its title. To change that: tur task update {name} --title TEXT"
        )
    task = take_up(tx, existing, task_id, title, fields, ttl_minutes, force)
    if apply:
        from turgit.tasks.handover import handover

        task = handover.accept_changes(tx, task)
    elif existing and (packet := open_packet(existing)) and packet.get("changes"):
        warn_of_carried_changes(tx, task["task_id"])
    if not (existing and tx.is_me(holder_id(existing))):
        warn_of_earlier_work(tx, task, with_step=not apply)
    warn_of_missing_work(tx, task)
    return task


def warn_of_earlier_work(view: View, task: Task, with_step: bool = True) -> None:
    if not task.get("earlier_work"):
        return
    from turgit.tasks.handover import takeover

    if (work := takeover.latest(task)) and not view.is_me(work["agent_id"]):
        step = takeover.next_step(view, task)
        step = step if with_step or "--apply" not in step else ""
        view.warn(f"before you, {describe.earlier_work(work)}. {step}".strip())


def take_up(
    tx: Transaction,
    existing: Task | None,
    task_id: str | None,
    title: str | None,
    fields: Fields,
    ttl: float | None = None,
    force: bool = False,
    branch: Callable[[Task], str] | None = None,
) -> Task:
    """Create the task if it is new, set its fields, and take its lease. Its branch is by default the caller's."""
    ttl = _checked_ttl(ttl)
    task = existing or _new(tx, task_id, title)
    is_renewal = tx.is_me(holder_id(task) or task["last_holder"])
    task = take(tx, with_fields(tx, task, title, fields), ttl, force)
    task = transitions.save(
        tx, task | {"branch": branch(task)} if branch else task, f"claims {task['task_id']}"
    )
    if tx.task_id is None:
        tx.did(f"renews {task['task_id']}", task["task_id"])
    if existing is None:
        dependencies.update_dependents(tx, task)
    begin_work(tx, task, is_renewal)
    return task


@procedure
def claim_or_wait(
    ws: WorkspaceProtocol,
    *,
    task_id: str | None = None,
    title: str | None = None,
    ttl_minutes: float | None = None,
    force: Annotated[bool, "Take it from its holder"] = False,
    if_version: int | None = None,
    wait: Annotated[float, "Seconds"] = 0,
    apply: Annotated[bool, "Restore the last holder's uncommitted work here"] = False,
    **fields: Unpack[Fields],
) -> Task:
    """Lease a task and its files before editing. With a title, a new task is created. Call again to add to it."""

    @working_tree.one_look()
    def attempt() -> Task:
        ws.run(look_ahead, task_id, fields)
        return ws.run(
            claim,
            task_id=task_id,
            title=title,
            ttl_minutes=ttl_minutes,
            force=force,
            if_version=if_version,
            apply=apply,
            **fields,
        )

    if not wait:
        return attempt()
    from turgit.tasks.claims import waiting

    known = ws.run(query(lambda view: view.get(TASK, task_id or "")))
    targets = [
        *(known["target_files"] if known else ()),
        *(path_patterns.target(ws.repo, each) for each in fields.get("target_files") or ()),
    ]
    return waiting.until_claimed(ws, wait, task_id or title or "", targets, attempt) or attempt()


@query
def look_ahead(view: View, task_id: str | None, fields: Fields) -> None:
    """Read the files that a claim will be judged by, so that no other writer has to wait for that."""
    if not any(
        path_patterns.is_glob(target) for target in fields.get("target_files") or ()
    ) and not view.last(TASK, has_glob="yes"):
        return
    with contextlib.suppress(TurError):  # the claim itself says what is wrong
        task = view.get(TASK, task_id or "") or TASK.fill({"task_id": ""})
        typed = [path_patterns.target(view.repo, each) for each in fields.get("target_files") or ()]
        leases.collisions(view, task | {"target_files": [*task["target_files"], *typed]}, view.me)


def warn_of_missing_work(view: View, task: Task) -> None:
    for warning in dependencies.warnings(view, task):
        view.warn(warning)


def warn_of_carried_changes(tx: Transaction, task_id: str) -> None:
    tx.warn(f"its handover carries uncommitted changes. To get them: tur task accept {task_id} --apply")


def _checked_ttl(ttl: float | None) -> float | None:
    if ttl is not None and not (math.isfinite(ttl) and ttl > 0):
        raise ValidationError(
            f"the lease's length must be a number of minutes above 0, not {ttl:g}", "try --ttl 60"
        )
    return int(ttl) if ttl and ttl == int(ttl) else ttl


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


def _implied(tx: Transaction, title: str | None) -> Task | None:
    named = branch_names.named_task(tx, tx.repo.branch)
    # Any word of a branch's name may be some task's id. Against a title, only the branch's own ticket counts.
    is_ticket = named and named["task_id"].lower() == (branch_names.id_from(tx.repo.branch) or "").lower()
    if named and (
        title is None or (named["status"] not in CLOSED and (is_ticket or named["title"] == title))
    ):
        return named
    active = lookup.active(tx)
    if title is None:
        return active or lookup.relay(tx)
    return active if active and active["title"] == title else None


def _new(tx: Transaction, task_id: str | None, title: str | None) -> Task:
    if title is None:
        if task_id is None:
            hint = "name a task, start one with --title TEXT, or take the best: tur task next --claim"
            raise TaskNotFoundError(f"no task is named, and {tx.me} has none to take up", hint)
        hint = lookup.suggestion(tx, task_id) or "to create it, add --title TEXT"
        raise TaskNotFoundError(f"there is no task {text.one_line(task_id, 130)}", hint, task_id=task_id)
    if (
        task_id is None
        and (from_branch := branch_names.id_from(tx.repo.branch))
        and not tx.get(TASK, from_branch)
    ):
        task_id = from_branch
    return new_task(tx, task_id, title)


@write("task.claim", Reach.FIRST, begins_work=True)
def claim_next(tx: Transaction, ttl: float | None = None, label: str | None = None) -> Task | None:
    """Claim the best ready task, if there is one."""
    _checked_ttl(ttl)
    agents.require_context(tx)
    task = queries.next_task(tx, label)
    return claim(tx, task_id=task["task_id"], ttl_minutes=ttl) if task else None


@write("agent.heartbeat")
def heartbeat(tx: Transaction) -> Heartbeat:
    """Renew your leases. Every other write does that too."""
    renewed = [task["task_id"] for task in leases.renew(tx)]
    tx.did(f"renews {text.some(renewed)}" if renewed else "is alive")
    for task in lookup.lapsed(tx):
        tx.warn(f"your lease on {task['task_id']} has ended, and a heartbeat doesn't revive it")
    return {**agents.save(tx, agents.current(tx) | {"last_heartbeat": tx.stamp}), "renewed": renewed}


def heal(tx: Transaction) -> None:
    """Open the tasks whose holders, or intended holders, have let their time pass."""
    for task in leases.claimed(tx):
        if leases.hold(task, tx.now) is None:
            transitions.evict(
                tx, task, "its lease ran out" if task["manifestation"] else "nobody accepted it in time"
            )


# Who may change a task, and what it takes to become its holder.


_MOST_OVERRIDES = 20


def naming_hint(view: View, other: Hold) -> str:
    """For a caller that may well be the holder, but did not say so."""
    if view.caller.is_named:
        return ""
    return f"if you are {other.agent_id}, say so with TUR_AGENT_ID={other.agent_id}; otherwise "


def to_change(
    tx: Transaction,
    task: Task,
    action: str,
    force: bool = False,
    if_version: int | None = None,
    resume: bool = True,
) -> Task:
    """The task, ready for the caller to change. With `resume`, one whose lease it let lapse is claimed again."""
    task_id = task["task_id"]
    tx.require_version(task, if_version, task_id)
    lost_in_sync = conflicts.remind(tx, task_id)
    if task["status"] in CLOSED:
        return task
    other = leases.hold(task, tx.now)
    if other is None:
        task = transitions.settled(tx, transitions.without_lease(task)) if task["manifestation"] else task
        if not (resume and is_lapsed(tx, task)):
            return task
        # To force a change to this task must not take files from the holder of another.
        return task if force and leases.collisions(tx, task, tx.me) else take(tx, task, force=force)
    if tx.is_me(other.agent_id):
        return (
            {**task, "branch": branch_names.on_work(task, tx.repo.branch)} if task["manifestation"] else task
        )
    if not task["manifestation"] and task["handover"] and tx.is_me(task["handover"]["from"]):
        return task  # until the recipient accepts, its author may still change it
    if tx.caller.in_charge:
        words = f"A person ({tx.me}) ran `{action}` on your task {task_id}. See: tur task show {task_id}"
        messages.notify(tx, other.agent_id, words, task_id, "warn")
        return task
    if force:
        return override(tx, task, other, action)
    if lost_in_sync:
        raise LeaseLostError(
            f"your claim on {task_id} lost in a sync: it is held by {other.describe(tx.now)}", **other.details
        )
    if tx.is_me(task["last_holder"]):
        raise LeaseLostError(
            f"your lease on {task_id} has ended, and it is now held by {other.describe(tx.now)}",
            **other.details,
        )
    hint = naming_hint(tx, other) + f'ask: tur message send {other.agent_id} "...", or override with --force'
    how = "held by" if task["manifestation"] else "kept for"
    raise NotHolderError(
        f"{task_id} is {how} {other.describe(tx.now)}, and {tx.me} may not change it", hint, **other.details
    )


def is_lapsed(view: View, task: Task) -> bool:
    """Whether the caller's lease on it ended, and nobody has it now."""
    return (
        task["status"] not in CLOSED and not leases.hold(task, view.now) and view.is_me(task["last_holder"])
    )


def require_lease(tx: Transaction, task: Task, force: bool = False) -> Task:
    """Call after `to_change`, for what only a holder does and what ends the lease. So it takes no files."""
    if task["manifestation"] or task["status"] in CLOSED:
        return task
    if force:
        return take(tx, task, force=True, with_files=False)
    task_id = task["task_id"]
    raise NotHolderError(
        f"{tx.me} does not hold {task_id}", f"claim it first: tur task claim {task_id}", task_id=task_id
    )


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
