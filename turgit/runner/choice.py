"""Picks the next task for a runner: by priority, and then the one with the longest chain of tasks behind it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter

from turgit import log
from turgit.model.task import BLOCKED, CLOSED, OPEN, PENDING, TASK, Task
from turgit.plans.sequence import Sequences, with_predecessor
from turgit.store.view import View
from turgit.tasks import readiness
from turgit.tasks.handover import takeover

_CACHE_SECONDS = 10


class Chooser:
    """Picks tasks for one run. It caches the shape of the plan briefly, since reading that takes long."""

    def __init__(self, label: str | None) -> None:
        self._label = label
        self._read_at = -float("inf")
        self._chain_starts: list[str] = []
        self.sequences = Sequences(label)

    def best(self, view: View, is_wanted: Callable[[View, Task], bool]) -> Task | None:
        """Return the best ready task that is wanted, and whose uncommitted work is not in another clone."""
        if time.monotonic() - self._read_at > _CACHE_SECONDS:
            self._chain_starts = _by_remaining_chain(view)
            self.sequences = Sequences(self._label)
            self._read_at = time.monotonic()
        for task in readiness.ready_tasks(view, self._label, self._pending_chain_starts(view)):
            previous = self.sequences.predecessor(view, task)
            if previous and previous["status"] not in CLOSED:
                continue
            if is_wanted(view, with_predecessor(task, previous)) and not takeover.is_in_another_clone(
                view, task
            ):
                return task
        return None

    def _pending_chain_starts(self, view: View) -> Iterator[Task]:
        for task_id in self._chain_starts:
            task = view.get(TASK, task_id)
            if task and task["status"] == PENDING:
                yield task


def _by_remaining_chain(view: View) -> list[str]:
    """Return the ids of the open tasks that others wait for, by priority and then with the longest chain first."""
    tasks: dict[str, Task] = {}
    followers: dict[str, set[str]] = defaultdict(set)
    """For each task, those that wait for it: its dependants and its parent."""
    unvisited = view.find(TASK, status=BLOCKED)
    while unvisited:
        task = unvisited.pop()
        if task["task_id"] in tasks:
            continue
        tasks[task["task_id"]] = task
        needed = [view.get(TASK, name) for name in task["depends_on"]]
        for other in (*needed, *view.scan(TASK, open_part_of=task["task_id"])):
            if other and other["status"] in OPEN:
                followers[other["task_id"]].add(task["task_id"])
                unvisited.append(other)

    length: dict[str, int] = defaultdict(int)
    with log.ignoring(CycleError):  # a part may depend on its parent; the plan's own order then decides
        for task_id in TopologicalSorter(followers).static_order():
            is_epic = bool(view.last(TASK, open_part_of=task_id))
            length[task_id] = (not is_epic) + max(
                (length[each] for each in followers.get(task_id, ())), default=0
            )
    chained = [task for task in tasks.values() if length[task["task_id"]] > 1]
    chained.sort(key=lambda task: (task["priority"], -length[task["task_id"]], task.get("created_at", "")))
    return [task["task_id"] for task in chained]
