"""Tasks in a column for each stage: their statuses, and completed work that has yet to land."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, islice

from turgit.git import working_tree
from turgit.model.kind import Doc
from turgit.model.task import CLOSED, COMPLETED, OPEN, TASK, UNLANDED, Task
from turgit.store import history
from turgit.store.operation import history_query
from turgit.store.view import View
from turgit.tasks import queries
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state
from turgit.ui.views import cards

STAGES = (*OPEN, UNLANDED, *CLOSED)
PAGE = 25
_RECENT_OPERATIONS = 500


@history_query
@working_tree.one_look()
def columns(view: View, search: str = "", agent_id: str = "", limits: Mapping[str, int] = {}) -> list[Doc]:
    """For each stage, how many tasks match and the first of them. With no filter it reads only those."""
    waiting = {task["task_id"]: task for task in landing_state.unlanded(view)}
    lately, wanted = _lately_closed(view), search.strip().casefold()
    matches = _matching(view, search, agent_id) if wanted or agent_id else None

    def stage_of(task: Task) -> str:
        return UNLANDED if task["task_id"] in waiting else task["status"]

    def rank(task: Task) -> tuple[bool, bool]:
        name = task["task_id"].casefold()
        return name != wanted, wanted not in name

    found: list[Doc] = []
    for stage in STAGES:
        tasks: Iterable[Task]
        if matches is not None:
            own = [task for task in matches if stage_of(task) == stage]
            count, tasks = (
                len(own),
                sorted(sorted(own, key=lambda task: task["task_id"] not in lately), key=rank),
            )
        elif stage == UNLANDED:
            count, tasks = len(waiting), waiting.values()
        else:
            count = view.count(TASK, status=stage) - len(waiting) * (stage == COMPLETED)
            rest = (task for task in view.scan(TASK, status=stage) if task["task_id"] not in lately)
            tasks = (task for task in chain(lately.values(), rest) if stage_of(task) == stage)
        shown = [cards.card(view, task) for task in islice(tasks, limits.get(stage, PAGE))]
        found.append({"status": stage, "count": count, "cards": shown})
    # A task that is asked for by its id is the first card of all.
    return sorted(found, key=lambda each: not (each["cards"] and not rank(each["cards"][0])[0]))


def _matching(view: View, search: str, agent_id: str) -> list[Task]:
    return [
        task
        for task in queries.list_tasks(view, search=search)
        if not agent_id
        or ((held := leases.holder(task, view.now)) and held["agent_id"].lower() == agent_id.lower())
    ]


def _lately_closed(view: View) -> dict[str, Task]:
    """The index has closed tasks oldest first, which would bury what was finished a minute ago."""
    rows = islice(history.entries(view.index, None, None), _RECENT_OPERATIONS)
    ids = dict.fromkeys(row["task_id"] for row, _ in rows if row["op"] in ("task.complete", "task.cancel"))
    tasks = (view.index.get(TASK, task_id) for task_id in ids if task_id)
    return {task["task_id"]: task for task in tasks if task and task["status"] in CLOSED}
