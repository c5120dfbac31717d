"""Lets a run take up completed work that another machine has left behind."""

from __future__ import annotations

import time

from turgit.model.run import ATTEMPT, RUN
from turgit.model.task import Task, author_of, landing_of
from turgit.store.view import View
from turgit.supervise import runs
from turgit.tasks.commits import fetching

_RETRY_SECONDS = 60


def state_of_its_run(view: View, task: Task) -> str | None:
    """Return the state of the run whose agent completed a task. None if no such run is on record."""
    author = author_of(task)
    attempt = view.last(ATTEMPT, agent=author) if author else None
    run = view.get(RUN, attempt["run_id"]) if attempt and attempt["run_id"] else None
    return runs.state_of(view, run) if run else None


def is_left_behind(view: View, task: Task) -> bool:
    """Return whether the run that completed a task has ended or died."""
    return state_of_its_run(view, task) in ("ended", "died")


class Adoption:
    """Fetches the commits of completed tasks, without asking the remote for the same ones again and again."""

    def __init__(self) -> None:
        self._retry_at: dict[str, float] = {}

    def has_commits(self, view: View, task: Task) -> bool:
        """Return whether this clone has a task's commits. Fetch them, unless the task's own run still sees to it."""
        work = landing_of(task)
        if work is None:
            return False
        head = work["head"]
        if view.repo.commit_of(head):
            return True
        is_attended = state_of_its_run(view, task) in ("running", "waiting")
        if is_attended or time.monotonic() < self._retry_at.get(head, 0):
            return False
        self._retry_at[head] = time.monotonic() + _RETRY_SECONDS
        return fetching.fetch_commit(view, task, head)
