"""The ways in which work on a task ends, and begins again."""

from __future__ import annotations

from turgit import text
from turgit.model.task import CANCELLED, COMPLETED, PENDING, TASK, Completion, Task, open_packet
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction, require_version
from turgit.tasks import claims, dependencies, evidence, lookup, transitions


@write("task.complete", Reach.SOON)
def complete(
    tx: Transaction, *, task_id: str | None = None, force: bool = False, if_version: int | None = None
) -> Task:
    """Finish your task. If it has a baseline, verify_task must have passed on the files as they are now."""
    task = claims.to_change(tx, lookup.to_write(tx, task_id), "complete", force, if_version)
    task = claims.require_lease(tx, task, force)
    transitions.require(tx, task, "complete")
    if not force:
        evidence.require(tx, task)
    if still_open := [str(item["id"]) for item in task["work_items"] if not item["done"]]:
        tx.warn(
            f"{task['task_id']} has {text.plural(len(still_open), 'open item')}: {text.some(still_open, 10)}"
        )
    completion: Completion = {
        "agent_id": tx.me,
        "at": tx.stamp,
        "branch": tx.repo.branch,
        "head": tx.repo.head,
    }
    if force:
        completion["forced"] = True
    return _store(
        tx, {**task, "status": COMPLETED, "completion": completion, "last_holder": None}, "completes"
    )


@write("task.release", Reach.SOON)
def release(
    tx: Transaction, *, task_id: str | None = None, force: bool = False, if_version: int | None = None
) -> Task:
    """Give a task back, so that anyone may claim it."""
    task = lookup.to_write(tx, task_id)
    was_mine = any(other["task_id"] == task["task_id"] for other in lookup.lapsed(tx))
    task = claims.to_change(tx, task, "release", force, if_version, resume=False)
    if not was_mine:
        transitions.require(tx, task, "release")
        if not ((packet := open_packet(task)) and (force or tx.is_me(packet["from"]))):
            claims.require_lease(tx, task)
    return _store(tx, _let_go(tx, task), "releases")


@write("task.cancel", Reach.SOON)
def cancel(
    tx: Transaction, *, task_id: str | None = None, force: bool = False, if_version: int | None = None
) -> Task:
    """Drop a task. It no longer blocks others."""
    task = claims.to_change(tx, lookup.to_write(tx, task_id), "cancel", force, if_version, resume=False)
    transitions.require(tx, task, "cancel")
    return _store(tx, {**_let_go(tx, task), "status": CANCELLED}, "cancels")


@write("task.reopen", Reach.SOON)
def reopen(tx: Transaction, *, task_id: str | None = None, if_version: int | None = None) -> Task:
    """Make a completed or cancelled task pending. With no id, the one that you completed last."""
    finished = tx.scan(TASK, finished_by=tx.me) if task_id is None else ()
    task = max(
        finished, key=lambda each: (each.get("completion") or Completion()).get("at", ""), default=None
    )
    task = task or lookup.to_write(tx, task_id)
    require_version(task, if_version, task["task_id"])
    transitions.require(tx, task, "reopen")
    return _store(tx, {**_let_go(tx, task), "status": PENDING, "completion": None}, "reopens")


def _let_go(tx: Transaction, task: Task) -> Task:
    return {
        **transitions.with_packet_closed(tx, task, "withdrawn"),
        "manifestation": None,
        "last_holder": None,
    }


def _store(tx: Transaction, task: Task, verb: str) -> Task:
    task = transitions.save(tx, task, f"{verb} {task['task_id']}")
    dependencies.update_dependents(tx, task)
    return task
