"""Keeps track of the tasks that start on top of prerequisites which are still in the landing queue.

That saves a check's time for each link of a chain. The queue never lands a task before its prerequisites, so an early
start can't put bad work on the trunk. But if a prerequisite turns out to be faulty, the tasks on top of it must not pay
for that: their agents may finish, and a failure that the prerequisite may have caused costs them no attempt.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from turgit import times
from turgit.landing.queue import Outcome
from turgit.model.run import ATTEMPT, Attempt
from turgit.model.task import TASK, author_of, landing_of
from turgit.store.operation import Reach, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.commits import landing_state, own_commits
from turgit.team import messages


class EarlyStarts:
    def __init__(self) -> None:
        self.must_wait: set[str] = set()
        """The tasks whose early start failed, as when two prerequisites conflict."""
        self._beneath: dict[str, set[str]] = defaultdict(set)
        """For each task, the unlanded tasks that it was started on.

        The stored `started_on` won't do, since it also keeps landed tasks and those that only changed the same files.
        """
        self._refused: dict[str, Outcome] = {}
        """The faulty tasks that are not reopened yet, since that would keep an agent from completing its task."""

    def note_start(self, task_id: str, beneath: Iterable[str]) -> None:
        """Record the unlanded work that an attempt starts on."""
        self._beneath[task_id].update(beneath)

    def note_failed_start(self, task_id: str) -> bool:
        """Return whether a start that failed was an early one. If so, the task now waits for its prerequisites."""
        was_early = bool(self._beneath.pop(task_id, None))
        if was_early:
            self.must_wait.add(task_id)
        return was_early

    def on_top_of(self, task_id: str, at_work: Iterable[str]) -> list[str]:
        """Return those of these tasks that were started on this one before it had landed."""
        return [each for each in at_work if task_id in self._beneath.get(each, ())]

    def postpone(self, task_id: str, outcome: Outcome) -> None:
        """Keep a task's refusal until no agent works on top of that task."""
        self._refused[task_id] = outcome

    def has_faulty_base(self, task_id: str) -> bool:
        """Return whether a task was started on work that has been refused since."""
        return not self._refused.keys().isdisjoint(self._beneath.get(task_id, ()))

    def pop_due(self, at_work: Collection[str]) -> dict[str, Outcome]:
        """Return the postponed refusals that no task at work holds up any more."""
        due = [each for each in self._refused if not self.on_top_of(each, at_work)]
        return {each: self._refused.pop(each) for each in due}


unlanded_beneath = query(landing_state.unlanded_beneath)


@write("message.send", Reach.SOON, work=False)
def warn_agent(tx: Transaction, agent_id: str, task_id: str, faulty_id: str) -> None:
    """Tell an agent that the work beneath its task is faulty."""
    content = (
        f"{task_id} builds on {faulty_id}, which did not land; see: tur task show {faulty_id}. Another agent will fix "
        "that when you are done, so leave it alone, and finish your own task. Hand it over if you can't."
    )
    messages.notify(tx, agent_id, content, task_id, "warn")


@query
def early_attempt(view: View, task_id: str) -> Attempt | None:
    """Return the attempt that completed a task, if it began before all of the task's prerequisites had landed."""
    task = view.get(TASK, task_id)
    author = author_of(task) if task else None
    attempt = view.last(ATTEMPT, agent=author) if author else None
    if not (task and attempt):
        return None
    began = times.seconds(attempt["started_at"])
    works = filter(None, map(landing_of, own_commits.prerequisites(view, task)))
    is_early = any(times.seconds(work.get("landed_at")) >= began for work in works)
    return attempt if is_early or redone_base(view, attempt) else None


@query
def redone_base(view: View, attempt: Attempt) -> str | None:
    """Return a task beneath an attempt's task whose work was withdrawn after the attempt began, if there is one.

    The task's next attempt begins later, so each withdrawal excuses only one failure.
    """
    began = times.seconds(attempt["started_at"])
    task = view.get(TASK, attempt["task_id"] or "")
    for other, head in landing_state.withdrawn_beneath(view, task) if task else ():
        work = landing_of(other)
        reopened_at = [each["at"] for each in other.get("reopenings", ()) if each.get("head") == head]
        # Work that was amended without a reopening has no date of its own.
        dates = reopened_at or [work.get("landed_at", "") if work else ""]
        if any(date and times.seconds(date) >= began for date in dates):
            return other["task_id"]
    return None
