"""`tur log`."""

from __future__ import annotations

from itertools import islice

from turgit.errors import TaskNotFoundError
from turgit.kinds import TASK, Doc
from turgit.store import history
from turgit.store.operation import query
from turgit.store.view import View


@query("log", history=True)
def operations(
    view: View, task_id: str | None = None, agent_id: str | None = None, limit: int | None = None
) -> list[Doc]:
    """Operations, newest first."""
    task = view.get(TASK, task_id) if task_id else None
    path = TASK.path(task["task_id"]) if task else None

    def touches_task(commit: str) -> bool:
        objects = view.objects()
        blobs = [objects.find(parent, path or "") for parent in objects.parents(commit)] or [None]
        return objects.find(commit, path or "") not in blobs

    rows = (
        {**row, "task_id": task["task_id"]} if task else row
        for row, certain in history.entries(view.index, task_id, agent_id)
        if certain or touches_task(row["commit"])
    )
    found = list(islice(rows, limit))
    if task_id and not task and not found:
        near = view.similar_ids(TASK, task_id)
        raise TaskNotFoundError(f"there is no task {task_id}", f"did you mean {near[0]}?" if near else None)
    return found
