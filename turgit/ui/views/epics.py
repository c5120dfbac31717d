"""The view of epics: tasks that have parts, or the label "epic"."""

from __future__ import annotations

from turgit.git import working_tree
from turgit.model.task import CLOSED, TASK
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.dependencies import epics
from turgit.ui.views import PageData, cards

_MAX_EPICS = 100
_MAX_PARTS = 12


@query
@working_tree.caching()
def open_epics(view: View) -> PageData:
    """Return the epics that are open or have open parts, each with the cards of its first parts."""
    tasks = view.find(TASK)
    parents = {task["parent"].lower() for task in tasks if task["parent"]}
    found = [
        task
        for task in tasks
        if task["task_id"].lower() in parents or "epic" in task["labels"]
        if task["status"] not in CLOSED or epics.open_parts(view, task, 1)
    ]
    shown = [
        {
            "card": cards.card(view, task),
            "parts": [
                cards.card(view, part) for part in view.find(TASK, limit=_MAX_PARTS, parent=task["task_id"])
            ],
            "action": "reopen" if task["status"] in CLOSED else "cancel",
            "count": view.count(TASK, parent=task["task_id"]),
        }
        for task in found[:_MAX_EPICS]
    ]
    return {"epics": shown, "total": len(found)}
