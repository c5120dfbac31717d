"""One task in full."""

from __future__ import annotations

from collections.abc import Iterable

from turgit import times
from turgit.git import working_tree
from turgit.model.run import ATTEMPT
from turgit.model.task import CLOSED, TASK, Task, expiry, forced_actions
from turgit.model.team import NOTE
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.supervise import operation_log, runs
from turgit.tasks import describe, lookup, queries
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import epics
from turgit.ui.views import PageData, cards, remedies, timeline

PAGE = 100


@history_query
@working_tree.caching()
def detail(view: View, task_id: str, limit: int = PAGE) -> PageData:
    """Return a task as `task show` gives it, with its actions, related tasks, notes, attempts and history.

    Each list has at most `limit` entries, and `more` says which were cut.
    """
    task = queries.as_shown(view, lookup.get(view, task_id))
    task_id = task["task_id"]
    lease = task["manifestation"]

    def cards_of(others: Iterable[Task | None]) -> list[PageData]:
        return [cards.card(view, other) for other in others if other]

    history = operation_log.operations(view, task_id=task_id, limit=limit + 1)
    return {
        "task": task,
        "card": cards.from_refreshed(view, task),
        "actions": remedies.for_task(view, task),
        "held_back": None if task["status"] in CLOSED else epics.why_held_back(view, task),
        "forcings": [{"at": at, "by": by, "what": what} for at, by, what in forced_actions(task)],
        "earlier_work": [describe.earlier_work(each) for each in task.get("earlier_work", ())],
        "parts": cards_of(view.find(TASK, limit=limit, parent=task_id)),
        "needs": cards_of(view.get(TASK, other) for other in task["depends_on"]),
        "needed_by": cards_of(view.find(TASK, limit=limit, depends_on=task_id)),
        "notes": view.find(NOTE, limit=limit, reverse=True, task=task_id),
        "history": timeline.with_consequences(view, history[:limit], task_id),
        "attempts": runs.list_attempts(view, task_id=task_id, limit=limit),
        "missing": [other for other in task["depends_on"] if view.get(TASK, other) is None],
        "more": {
            "parts": view.count(TASK, parent=task_id) > limit,
            "needed_by": view.count(TASK, depends_on=task_id) > limit,
            "notes": view.count(NOTE, task=task_id) > limit,
            "attempts": view.count(ATTEMPT, task=task_id) > limit,
            "history": len(history) > limit,
        },
        # A lease runs out without any operation, so history has no row for that until one records it.
        "ran_out_at": times.stamp(expiry(lease)) if lease and leases.is_expired(task, view.now) else None,
    }
