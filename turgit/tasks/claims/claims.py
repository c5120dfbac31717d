"""The commands that claim a task and renew its lease, and the clean-up of expired leases."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Unpack

from turgit import log, text
from turgit.errors import TaskNotFoundError, TurError, ValidationError
from turgit.git import path_patterns, working_tree
from turgit.model.landing import UNLANDED
from turgit.model.task import CLOSED, TASK, Task, holder_id, open_handover
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup, readiness, transitions
from turgit.tasks.claims import acquire, leases, waiting
from turgit.tasks.commits import branch_names, landing_state
from turgit.tasks.dependencies import dependencies
from turgit.tasks.fields import Fields, new_task, with_fields
from turgit.tasks.handover import receive
from turgit.team import agents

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
    """Take or renew the lease on a task. With a title, create the task if it does not exist."""
    existing = tx.get(TASK, task_id) if task_id is not None else _implied_task(tx, title)
    tx.require_version(existing, if_version, task_id or "the task")
    if task_id is None and existing and title not in (None, existing["title"]):
        name = existing["task_id"]
        title = None
        tx.warn(
            f"this branch is for {name}, which keeps its title. To change that: tur task update {name} --title TEXT"
        )
    task = create_or_claim(tx, existing, task_id, title, fields, ttl_minutes, force)
    inherits_work = task.get("earlier_work") and not tx.is_me(holder_id(existing))
    if apply or inherits_work or (existing and open_handover(existing)):
        task = receive.after_claim(tx, existing, task, apply)
    dependencies.warn_of_missing_work(tx, task)
    return task


def create_or_claim(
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
    ttl = _validated_ttl(ttl)
    task = existing or _new_task(tx, task_id, title)
    is_renewal = tx.is_me(holder_id(task) or task["last_holder"])
    task = acquire.take(tx, with_fields(tx, task, title, fields), ttl, force)
    if branch:
        task = task | {"branch": branch(task)}
    given = landing_state.earlier_work(tx, task) if tx.last(TASK, landing=UNLANDED) else []
    if not branch:  # the caller chose its own branch, which need not have that work
        given = [each for each in given if landing_state.is_needed_or_checked_out(tx, task, each)]
    task = landing_state.with_started_on(tx, task, given)
    task = transitions.save(tx, task, f"claims {task['task_id']}")
    if tx.task_id is None:
        tx.did(f"renews {task['task_id']}", task["task_id"])
    if existing is None:
        dependencies.update_dependents(tx, task)
    acquire.begin_work(tx, task, is_renewal)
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

    @working_tree.caching()
    def attempt() -> Task:
        ws.run(prefetch_files, task_id, fields)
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
    known = ws.run(query(lambda view: view.get(TASK, task_id or "")))
    targets = [
        *(known["target_files"] if known else ()),
        *(path_patterns.target(ws.repo, each) for each in fields.get("target_files") or ()),
    ]
    return waiting.until_claimed(ws, wait, task_id or title or "", targets, attempt) or attempt()


@query
def prefetch_files(view: View, task_id: str | None, fields: Fields) -> None:
    """Cache the file listing that a claim with globs needs, before the write lock is taken."""
    targets = fields.get("target_files") or ()
    if not any(map(path_patterns.is_glob, targets)) and not view.last(TASK, has_glob="yes"):
        return
    with log.ignoring(TurError):  # the claim itself reports the error
        task = view.get(TASK, task_id or "") or TASK.fill({"task_id": ""})
        added = [path_patterns.target(view.repo, each) for each in targets]
        leases.collisions(view, task | {"target_files": [*task["target_files"], *added]}, view.me)


def _validated_ttl(ttl: float | None) -> float | None:
    """Return the lease's length in minutes, as an int if it is whole. Raise unless it is positive and finite."""
    if ttl is not None and not (math.isfinite(ttl) and ttl > 0):
        raise ValidationError(
            f"the lease's length must be a number of minutes above 0, not {ttl:g}", "try --ttl 60"
        )
    return int(ttl) if ttl and ttl == int(ttl) else ttl


def _implied_task(tx: Transaction, title: str | None) -> Task | None:
    """Return the existing task that a claim without an id refers to, or None if the claim creates one."""
    named = branch_names.named_task(tx, tx.repo.branch)
    if title is None:
        return named or lookup.active(tx) or lookup.best_handover(tx)
    if named and named["status"] not in CLOSED:
        # Any word of a branch's name may be some task's id. Only the branch's own ticket overrules a title.
        is_ticket = named["task_id"].lower() == (branch_names.id_from(tx.repo.branch) or "").lower()
        if is_ticket or named["title"] == title:
            return named
    active = lookup.active(tx)
    return active if active and active["title"] == title else None


def _new_task(tx: Transaction, task_id: str | None, title: str | None) -> Task:
    """Return a new task, named after the branch if no id is given. Without a title, raise TaskNotFoundError."""
    if title is None:
        if task_id is None:
            hint = "name a task, start one with --title TEXT, or take the best: tur task next --claim"
            raise TaskNotFoundError(f"no task is named, and {tx.me} has none to take up", hint)
        hint = lookup.suggestion(tx, task_id) or "to create it, add --title TEXT"
        raise TaskNotFoundError(f"there is no task {text.one_line(task_id, 130)}", hint, task_id=task_id)
    from_branch = branch_names.id_from(tx.repo.branch) if task_id is None else None
    if from_branch and not tx.get(TASK, from_branch):
        task_id = from_branch
    return new_task(tx, task_id, title)


@write("task.claim", Reach.FIRST, begins_work=True)
def claim_next(tx: Transaction, ttl: float | None = None, label: str | None = None) -> Task | None:
    """Claim the best ready task, if there is one."""
    _validated_ttl(ttl)
    agents.require_context(tx)
    task = readiness.next_task(tx, label)
    return claim(tx, task_id=task["task_id"], ttl_minutes=ttl) if task else None


@write("agent.heartbeat")
def heartbeat(tx: Transaction) -> Heartbeat:
    """Renew your leases. Every other write does that too."""
    renewed = [task["task_id"] for task in leases.renew(tx)]
    tx.did(f"renews {text.list_first(renewed)}" if renewed else "is alive")
    for task in lookup.lapsed(tx):
        tx.warn(f"your lease on {task['task_id']} has ended, and a heartbeat doesn't revive it")
    return {**agents.save(tx, agents.current(tx) | {"last_heartbeat": tx.stamp}), "renewed": renewed}


def end_expired_leases(tx: Transaction) -> None:
    """End every expired lease and handover reservation, so that those tasks are open to all."""
    live = {each.task["task_id"] for each in leases.holds(tx)}
    for task in leases.claimed(tx):
        if task["task_id"] not in live:
            reason = "its lease ran out" if task["manifestation"] else "nobody accepted it in time"
            transitions.evict(tx, task, reason)


def claim_next_or_wait(
    ws: WorkspaceProtocol, label: str | None, ttl: float | None, wait: float
) -> Task | None:
    """Claim the best ready task, waiting up to `wait` seconds for one."""

    @working_tree.caching()
    def attempt() -> Task | None:
        ws.run(readiness.prefetch_files, 1, label)
        return ws.run(claim_next, ttl, label)

    if not wait:
        return attempt()
    return waiting.until_claimed(ws, wait, label and f"label {label}", [], attempt)
