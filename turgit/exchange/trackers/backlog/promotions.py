"""Follows a task whose id Backlog.md changed, by promoting a draft or by demoting a task."""

from __future__ import annotations

from turgit.exchange.batch import Record
from turgit.model.task import TASK, Task
from turgit.store.view import View


def _is_draft(task: Task) -> bool:
    return bool(task.get("source", {}).get("folder") == "drafts")


def find_renamed(view: View, records: list[Record]) -> dict[str, Task]:
    """Map the new id of each promoted draft or demoted task to the stored task that has its old id."""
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
