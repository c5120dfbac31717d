"""The order of a plan that gives neither files nor dependencies. A runner takes its tasks one after another."""

from __future__ import annotations

from turgit.model.task import CLOSED, PENDING, TASK, Task, is_deferred, open_questions
from turgit.plans import origin
from turgit.store.view import View
from turgit.tasks import readiness
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics


class Sequences:
    """Finds each task's predecessor, for a run with this label. It caches the order of each plan that it has read."""

    def __init__(self, label: str | None) -> None:
        self._label = label
        self._sequences: dict[str, list[str]] = {}

    def predecessor(self, view: View, task: Task) -> Task | None:
        """In a plan that gives neither files nor order, return the task that comes before this one.

        That is the nearest earlier task that is open, or else the nearest one whose work has not landed.
        """
        plan = origin.source_of(task).get("plan")
        if not isinstance(plan, str) or task["status"] != PENDING or _is_specified(task):
            return None
        if plan not in self._sequences:
            self._sequences[plan] = _sequence_of(view, plan)
        sequence = self._sequences[plan]
        position = sequence.index(task["task_id"]) if task["task_id"] in sequence else 0
        unlanded = None
        for task_id in reversed(sequence[:position]):
            other = view.get(TASK, task_id)
            if other is None or self._is_skipped(view, other) or epics.needs(view, other, task):
                continue
            if other["status"] not in CLOSED:
                return other
            if unlanded is None and not landing_state.is_final(other):
                unlanded = other
        return unlanded

    def _is_skipped(self, view: View, task: Task) -> bool:
        """Return whether a task of a sequence holds nothing up, since this run won't do it."""
        if task["status"] in CLOSED:
            return False
        is_put_off = any(is_deferred(each, view.now) for each in (task, *epics.ancestors(view, task)))
        return is_put_off or bool(open_questions(task)) or not readiness.has_label(task, self._label)


def with_predecessor(task: Task, previous: Task | None) -> Task:
    """Return a task that depends on its predecessor, so that it starts from that one's code."""
    if previous is None or previous["task_id"] in task["depends_on"]:
        return task
    return task | {"depends_on": [*task["depends_on"], previous["task_id"]]}


def _is_specified(task: Task) -> bool:
    """Return whether its plan gave a task files or prerequisites."""
    return bool(origin.fingerprints_of(task).keys() & {"target_files", "depends_on"})


def _sequence_of(view: View, plan: str) -> list[str]:
    """Return the ids of a plan's tasks in their order, without headings. Empty if the plan gives files or order."""
    tasks = [
        task
        for task in view.scan(TASK, imported_from=origin.PLAN)
        if origin.source_of(task).get("plan") == plan
    ]
    if any(map(_is_specified, tasks)):
        return []
    parents = {task["parent"] for task in tasks}
    tasks.sort(key=lambda task: (task["priority"], task.get("created_at", "")))
    return [task["task_id"] for task in tasks if task["task_id"] not in parents]
