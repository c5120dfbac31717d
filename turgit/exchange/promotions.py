"""Backlog.md gives a draft a new id when it is promoted, and a task when it is demoted. It stays one piece of work."""

from __future__ import annotations

from turgit.exchange.batch import Record
from turgit.model.task import TASK, Task
from turgit.store.view import View


def _is_draft(task: Task) -> bool:
    return bool(task.get("source", {}).get("folder") == "drafts")


def former_selves(view: View, records: list[Record]) -> dict[str, Task]:
    """For each task that has crossed between the drafts and the rest, the one here that has its old id."""
    arriving = [record.of(TASK) for record in records]
    names = {task["task_id"].lower() for task in arriving}
    gone = {
        (task["title"], _is_draft(task)): task
        for task in view.scan(TASK, imported_from="backlog")
        if task["task_id"].lower() not in names
    }
    return {
        task["task_id"]: old
        for task in arriving
        if (old := gone.get((task["title"], not _is_draft(task))))
        and task.get("created_at") in (None, old.get("created_at"))
    }
