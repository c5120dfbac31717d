"""Stores another tracker's task, which may have been imported before.

Such a task has no version that tells which side changed, so it carries a digest of what the import wrote. If the
source gives another digest, the source changed. If the stored task does, it was worked on here. That works in
every clone, and after an export.
"""

from __future__ import annotations

import hashlib
import json

from turgit.exchange.batch import UNCHANGED, UPDATED, Record
from turgit.exchange.writer import Writer
from turgit.model.task import CANCELLED, CLOSED, TASK, Task
from turgit.store import codec
from turgit.store.transaction import Transaction
from turgit.store.view import View

_SORTED_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False)
_NOT_IN_DIGEST = ("version", "imported", "created_at", "task_id")


def _digest(task: Task) -> str:
    """Return a hash of the task's fields that change only when somebody edits it or works on it."""
    fields = {name: value for name, value in task.items() if name not in _NOT_IN_DIGEST}
    for name in ("shared_files", "landing"):  # digests stored by earlier releases lack these
        if not fields[name]:
            del fields[name]
    deferral = task.get("deferred")
    if deferral:  # without who imported it, and when
        fields["deferred"] = [deferral.get("until"), deferral.get("reason")]
    if task["status"] not in CLOSED:
        del fields["status"]  # it follows from other tasks, so a change is nobody's work on this one
    return hashlib.sha256(_SORTED_ENCODER.encode(fields).encode()).hexdigest()[:16]


def as_imported(tx: Transaction, given: Task, tracker: str, created_at: str | None = None) -> Task:
    """Check an already masked task against the schema, and return it with the record of its import."""
    task = codec.completed(TASK, {"created_at": created_at or tx.stamp, **given})
    task["imported"] = {"from": tracker, "digest": _digest(task)}
    deferral = task.get("deferred")
    if deferral:
        task["deferred"] = deferral | {"by": tx.me, "at": tx.stamp}
    return task


def update_task(writer: Writer, given: Task, current: Task, tracker: str) -> str:
    """Update the stored task from an already masked one. Return UPDATED, UNCHANGED or the reason for skipping it."""
    task = as_imported(writer.tx, given, tracker, current.get("created_at"))
    if current.get("imported") == task["imported"]:
        return UNCHANGED
    if current.get("imported", {}).get("from") != tracker:
        return "another task here has that id, and stays"
    urls = filter(None, (each.get("source", {}).get("url") for each in (current, task)))
    if tracker == "github" and len(set(map(str, urls))) > 1:
        return "an issue of another repository has that id here; give these their own with --prefix"
    if current["imported"].get("digest") != _digest(current):
        return "it changed in the source, and was also worked on here; the one here stays"
    if current["status"] not in CLOSED and task["status"] not in CLOSED:
        task["status"] = current["status"]  # so that its unblocking is noticed
    writer.replace(TASK, task)
    return UPDATED


def cancel_renamed(writer: Writer, old: Task, new_id: str, warnings: list[str]) -> str | None:
    """Cancel a task that now has another id in its source. If it was worked on, return why to skip the new id
    instead.
    """
    if old["imported"].get("digest") != _digest(old):
        if writer.tx.get(TASK, new_id):
            return None
        return f"it is {old['task_id']} here, which was worked on"
    task = old | {
        "status": CANCELLED,
        "context_breadcrumbs": [*old["context_breadcrumbs"], f"It is {new_id} now."],
    }
    # It still counts as untouched, since the source may give its id to another task.
    writer.replace(TASK, task | {"imported": old["imported"] | {"digest": _digest(task)}})
    warnings.append(f"{old['task_id']} is {new_id} in the source now, so it is cancelled here")
    return None


def _is_draft(task: Task) -> bool:
    return bool(task.get("source", {}).get("folder") == "drafts")


def find_renamed(view: View, records: list[Record]) -> dict[str, Task]:
    """Map the new id of each draft or task that Backlog.md promoted or demoted to the task with its old id."""
    arriving = [record.of(TASK) for record in records]
    names = {task["task_id"].lower() for task in arriving}
    gone = {
        (task["title"], _is_draft(task)): task
        for task in view.scan(TASK, imported_from="backlog")
        if task["task_id"].lower() not in names
    }
    renamed = {}
    for task in arriving:
        old = gone.get((task["title"], not _is_draft(task)))
        if old and task.get("created_at") in (None, old.get("created_at")):
            renamed[task["task_id"]] = old
    return renamed
