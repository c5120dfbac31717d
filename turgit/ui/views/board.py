"""Tasks in a column for each stage: their statuses, and completed work that has yet to land."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, islice

from turgit.git import working_tree
from turgit.model.landing import UNLANDED
from turgit.model.task import CLOSED, COMPLETED, OPEN, TASK, Task
from turgit.store import history
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.tasks import queries
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state
from turgit.ui.views import PageData, cards

STAGES = (*OPEN, UNLANDED, *CLOSED)
PAGE = 25
_RECENT_OPERATIONS = 500


@history_query
@working_tree.caching()
def columns(
    view: View, search: str = "", agent_id: str = "", limits: Mapping[str, int] = {}
) -> list[PageData]:
    """Return a column for each stage, with the number of matching tasks and the cards of the first ones."""
    waiting = {task["task_id"]: task for task in landing_state.unlanded(view)}
    recent = _recently_closed(view)
    wanted = search.strip().casefold()
    matches = _matching(view, search, agent_id) if wanted or agent_id else None

    def stage_of(task: Task) -> str:
        return UNLANDED if task["task_id"] in waiting else task["status"]

    def rank(task: Task) -> tuple[bool, bool]:
        name = task["task_id"].casefold()
        return name != wanted, wanted not in name

    found: list[PageData] = []
    for stage in STAGES:
        tasks: Iterable[Task]
        if matches is not None:
            own = [task for task in matches if stage_of(task) == stage]
            count = len(own)
            tasks = sorted(own, key=lambda task: (rank(task), task["task_id"] not in recent))
        elif stage == UNLANDED:
            count = len(waiting)
            tasks = waiting.values()
        else:
            count = view.count(TASK, status=stage)
            if stage == COMPLETED:
                count -= len(waiting)
            rest = (task for task in view.scan(TASK, status=stage) if task["task_id"] not in recent)
            tasks = (task for task in chain(recent.values(), rest) if stage_of(task) == stage)
        shown = list(islice(tasks, limits.get(stage, PAGE)))
        column: PageData = {
            "status": stage,
            "count": count,
            "cards": [cards.card(view, task) for task in shown],
        }
        if shown and shown[0]["task_id"].casefold() == wanted:
            found.insert(0, column)  # a task that is searched for by its id is the first card of all
        else:
            found.append(column)
    return found


def _matching(view: View, search: str, agent_id: str) -> list[Task]:
    """Return the tasks that match the search, and that the agent holds or held if one is given."""
    found = []
    for task in queries.list_tasks(view, search=search):
        holder = leases.holder(task, view.now)
        if not agent_id or (holder and holder["agent_id"].lower() == agent_id.lower()):
            found.append(task)
    return found


def _recently_closed(view: View) -> dict[str, Task]:
    """Return the tasks that recent operations closed, newest first. The index has closed tasks oldest first."""
    rows = islice(history.entries(view.index, None, None), _RECENT_OPERATIONS)
    ids = dict.fromkeys(row["task_id"] for row, _ in rows if row["op"] in ("task.complete", "task.cancel"))
    tasks = (view.index.get(TASK, task_id) for task_id in ids if task_id)
    return {task["task_id"]: task for task in tasks if task and task["status"] in CLOSED}
