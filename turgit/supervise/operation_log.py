"""`tur log`: the operations that were done, by task or by agent."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from turgit.model.task import TASK
from turgit.store import history
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.tasks import lookup

if TYPE_CHECKING:
    from turgit.model.results import LogRow


@history_query
def operations(
    view: View, *, task_id: str | None = None, agent: str | None = None, limit: int | None = None
) -> list[LogRow]:
    """Operations, newest first."""

    task = view.get(TASK, task_id) if task_id else None
    path = TASK.path(task["task_id"]) if task else None

    def touches_task(commit: str) -> bool:
        """Return whether the task's file in a commit differs from that in each of its parents."""
        objects = view.objects()
        blobs = [objects.find(parent, path or "") for parent in objects.parents(commit)] or [None]
        return objects.find(commit, path or "") not in blobs

    rows = (
        row | {"task_id": task["task_id"]} if task else row
        for row, certain in history.entries(view.index, task_id, agent)
        if certain or touches_task(row["commit"])
    )
    found = list(islice(rows, limit))
    if task_id and not task and not found:
        lookup.get(view, task_id)  # raises the usual error for an unknown task
    return found
