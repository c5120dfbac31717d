"""`tur log`: the operations that were done, by task or by agent."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from turgit.model.task import TASK
from turgit.store import bulk_reads, history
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
    entries = history.entries(view.index, task_id, agent)
    if not task_id:
        return [row for row, _ in islice(entries, limit)]
    task = view.get(TASK, task_id)
    if task is None:
        rows = [row for row, certain in entries if certain]
        if not rows:
            lookup.get(view, task_id)  # raises the usual error for an unknown task
        return rows[:limit]

    # An operation on many tasks, such as an import, doesn't name them, so git is asked whether it changed this one.
    candidates = list(entries)
    uncertain = [row["commit"] for row, certain in candidates if not certain]
    changing = bulk_reads.commits_changing(view.repo, uncertain, TASK.path(task["task_id"]))
    rows = [row for row, certain in candidates if certain or row["commit"] in changing]
    return [row | {"task_id": task["task_id"]} for row in rows[:limit]]
