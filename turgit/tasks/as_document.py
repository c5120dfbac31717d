"""Writes a whole task from JSON, for the board and the editor. It uses the ordinary operations, so their rules hold."""

from __future__ import annotations

from typing import cast

from turgit import times
from turgit.errors import InvalidTransitionError, NotHolderError, ValidationError
from turgit.model.task import (
    BLOCKED,
    CANCELLED,
    CLOSED,
    COMPLETED,
    HANDOVER,
    IN_PROGRESS,
    PENDING,
    TASK,
    Baseline,
    Task,
    TaskLease,
    baseline_of,
    expiry,
    holder_id,
)
from turgit.store import codec, trust
from turgit.store.transaction import Transaction
from turgit.tasks import edit, evidence, finish, items, lookup, transitions
from turgit.tasks.claims import acquire, claims, permissions
from turgit.tasks.dependencies import dependencies
from turgit.tasks.fields import new_task
from turgit.tasks.handover import handover
from turgit.team import agents, messages

# These are never copied from the given document, because only operations may set them.
_READ_ONLY = (
    *("confirmed", "warnings", "parts"),  # a result's, and no part of the task
    *("version", "status", "manifestation", "last_holder", "branch", "handover", "completion"),
    *("reviews", "review_required", "reopenings", "former_heads", "started_on", "pull_request"),
    *("overrides", "landing", "earlier_work", "target_since", "questions", "worktree"),
    *("added_files", "given_baseline", "proposed"),
    *("created_by", "created_at", "next_item_id", "work_items", "verification_baseline", "task_id"),
)


def put(tx: Transaction, task_id: str | None, value: object, force: bool, if_version: int | None) -> Task:
    """Create or update a task from the given fields. Without an id anywhere, update the caller's active task."""
    if not isinstance(value, dict):
        raise ValidationError(
            "a task must be a JSON object", 'the least is {"task_id": "T-1", "title": "..."}'
        )
    named = value.get("task_id", task_id)
    if task_id and str(named).lower() != task_id.lower():
        raise ValidationError(f"task_id: the key names {task_id}, and the value {named}")
    old = None
    if named is None:
        old = lookup.active(tx)
    elif isinstance(named, str):
        old = tx.get(TASK, named)
    known = {"task_id": named} if named else {}
    if old:
        known = {"task_id": old["task_id"], "title": old["title"]}
    codec.checked(TASK, {**known, **value})
    given = cast(Task, {**known, **value})  # valid, though any field but these two may be missing
    tx.require_version(old, if_version, given["task_id"])
    tx.did(f"writes task {given['task_id']}", given["task_id"])
    task = _update(tx, old, given, force) if old else _create(tx, given, force)
    if old and given.get("status") == COMPLETED and old["status"] not in CLOSED and not force:
        evidence.require(tx, old)  # or one write could drop the baseline and complete the task
    return (
        _change_status(tx, task, given, force, old is None) if _changes_status(tx, old, task, given) else task
    )


def _named_holder(given: Task) -> str | None:
    return holder_id(TASK.fill(given))


def _changes_status(tx: Transaction, old: Task | None, task: Task, given: Task) -> bool:
    """Return whether the given document asks for a change of status or for a claim."""
    wanted = given.get("status")
    if wanted == IN_PROGRESS and tx.is_me(_named_holder(given) or tx.me):
        return not tx.is_me(holder_id(task))  # a claim, though another had it before
    # A document that was read, edited and written back asks for no move, whatever the edit did to its status.
    return wanted not in (None, task["status"], old and old["status"])


def _edited(tx: Transaction, task: Task, given: Task) -> Task:
    """Return the task with the given editable fields applied and validated."""
    after = cast(Task, {**task, **{name: value for name, value in given.items() if name not in _READ_ONLY}})
    task_id = task["task_id"]
    links = [
        other if other in task["depends_on"] else dependencies.checked_link(tx, task_id, other, "depends_on")
        for other in after["depends_on"]
    ]
    after["depends_on"] = list(dict.fromkeys(links))
    if after["parent"] and after["parent"] != task["parent"]:
        after["parent"] = dependencies.checked_link(tx, task_id, after["parent"], "parent")
    if given.get("work_items", task["work_items"]) != task["work_items"]:
        after = items.with_items(after, given["work_items"])
    if "verification_baseline" in given:
        old = baseline_of(task)
        runs = ("first_run", "last_run")
        new = {name: value for name, value in baseline_of(given).items() if name not in (*runs, "stale")}
        if new and (command := baseline_of(given).get("command", "")) != old.get("command", ""):
            trust.grant(tx, command)
        elif new:
            new |= {name: value for name, value in old.items() if name in (*runs, "last_run_exit_code")}
        after["verification_baseline"] = given["verification_baseline"] and cast(Baseline, new)
    return after


def _create(tx: Transaction, given: Task, force: bool) -> Task:
    task = _edited(tx, new_task(tx, given["task_id"], given["title"]), given)
    if (lease := given.get("manifestation")) and given.get("status") != PENDING:
        task["manifestation"] = _checked_lease(tx, task["task_id"], lease)
    task = transitions.with_derived_status(tx, task)
    acquire.require_free_files(tx, task, force)
    task = transitions.save(tx, task, "it is new", follows=True)
    dependencies.update_dependents(tx, task)
    return task


def _checked_lease(tx: Transaction, task_id: str, lease: TaskLease) -> TaskLease:
    """Validate the lease that comes with a new task, and notify its holder if that is another agent."""
    for field, stamp in {"claimed_at": lease["claimed_at"], "renewed_at": lease.get("renewed_at")}.items():
        if times.seconds(stamp) > tx.now + 5 * times.MINUTE:
            raise ValidationError(f"manifestation.{field} lies in the future", f"it is now {tx.stamp}")
    if tx.is_me(lease["agent_id"]):
        agents.require_context(tx)
    elif expiry(lease) > tx.now:
        messages.notify(
            tx, lease["agent_id"], f"{tx.me} created {task_id} with a lease for you.", task_id, "delegate"
        )
    return lease


def _update(tx: Transaction, old: Task, given: Task, force: bool) -> Task:
    task = permissions.authorize_change(tx, old, "update", force)
    holder = _named_holder(given)
    if holder and not tx.is_me(holder) and holder != holder_id(old):
        hint = f"hand it over instead: tur task handover {old['task_id']} --to {holder}"
        raise NotHolderError(
            f"manifestation: {tx.me} can't claim {old['task_id']} for {holder}", hint, task_id=old["task_id"]
        )
    return edit.store_edit(tx, task, _edited(tx, task, given), force)


def _change_status(tx: Transaction, task: Task, given: Task, force: bool, is_new: bool) -> Task:
    """Run the operation that gives the task the requested status."""
    task_id, wanted = task["task_id"], given["status"]
    lease, packet = given.get("manifestation"), given.get("handover")
    if wanted == BLOCKED or (wanted == PENDING and task["status"] == BLOCKED and not task["manifestation"]):
        if is_new and wanted == PENDING:
            return task
        hint = f"add or remove a dependency instead: tur task update {task_id} --help"
        message = (
            f"can't make {task_id} {wanted}: a task is blocked exactly while one that it depends on is open"
        )
        raise InvalidTransitionError(message, hint, task_id=task_id, status=task["status"])
    if wanted == PENDING and task["status"] in CLOSED:
        return finish.reopen(tx, task_id=task_id)
    if wanted == PENDING:
        return finish.release(tx, task_id=task_id, force=force)
    if wanted == CANCELLED:
        return finish.cancel(tx, task_id=task_id, force=force)
    if wanted == IN_PROGRESS or (is_new and not task["manifestation"]):
        task = claims.claim(
            tx, task_id=task_id, ttl_minutes=lease and lease.get("lease_ttl_minutes"), force=force
        )
    if wanted == COMPLETED:
        return finish.complete(tx, task_id=task_id, force=force)
    if wanted == HANDOVER:
        return handover.hand_over(tx, task_id=task_id, note=packet and packet.get("note"), force=force)
    return task
