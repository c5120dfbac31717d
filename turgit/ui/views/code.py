"""A task's code: its diff, what it will collide with, and its snapshots."""

from __future__ import annotations

from turgit.errors import LandingError
from turgit.git import working_tree
from turgit.landing import forecast, review
from turgit.model.task import gaps_of, landing_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.commits import landing_state
from turgit.tasks.snapshots import commands
from turgit.ui.views import PageData

_MAX_LINES = 3000
_MAX_CHARACTERS = 300_000
_MAX_SNAPSHOTS = 20


@query
@working_tree.caching()
def of_task(view: View, task_id: str) -> PageData:
    """Return a task's landing state, the start of its diff, its forecast conflicts and its snapshots."""
    (task,) = landing_state.current(view, [lookup.get(view, task_id)])
    work = landing_of(task)
    task_id = task["task_id"]
    missing = None
    try:
        whole = review.diff(view, task_id=task_id)["diff"]
    except LandingError as error:  # the rest is worth showing without it
        whole = ""
        missing = error.envelope()
    shown = "\n".join(whole[:_MAX_CHARACTERS].split("\n")[:_MAX_LINES])
    return {
        "landing": work and work | {"unchecked": gaps_of(work)},
        "diff": shown,
        "cut": len(shown) < len(whole),
        "missing": missing,
        "forecast": forecast.forecast(view, task_id=task_id),
        "snapshots": commands.list_snapshots(view, task_id=task_id, limit=_MAX_SNAPSHOTS),
    }
