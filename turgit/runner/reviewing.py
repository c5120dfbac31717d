"""The scheduler of `tur run --review-with`, which puts checks and a reviewer between completion and delivery.

A task is marked before its worker starts, so from then on it lands only with an approval, whatever becomes of this
run. A reviewer's verdict stays on its attempt until the reviewer has ended, and counts only if that went well.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from turgit.landing import lander
from turgit.landing.queue import Outcome
from turgit.model.run import ATTEMPT, Attempt
from turgit.model.task import COMPLETED, TASK, Task, author_of, completion_of, landing_of
from turgit.runner import adoption, events, review_steps
from turgit.runner.attempt import Turn
from turgit.runner.context import Context
from turgit.runner.delivery import Delivery, Report
from turgit.runner.review_steps import Reviewed
from turgit.runner.roster import Roster
from turgit.runner.scheduler import Scheduler, T, new_agent_id
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import reviews
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics


class _Checked(NamedTuple):
    """A task that waits for a reviewer."""

    task_id: str
    refusal: str | None
    """Why its checks gave no result, if they didn't."""


class ReviewingScheduler(Scheduler):
    """Has each completed task checked and reviewed. Until it is approved, it stays in `delivering`."""

    def __init__(self, context: Context, new_delivery: Callable[[Context, Report], Delivery]) -> None:
        super().__init__(context, new_delivery)
        self._reviewers = Roster(context.orders.reviewers)
        self._keepers: dict[str, str] = {}
        """For each task in review, the agent on this clone's record that keeps other runners from it."""
        self._adoption = adoption.Adoption()
        self._checking: set[str] = set()
        self._one_check = threading.Lock()
        self._checked: list[_Checked] = []
        self._offered: dict[str, object] = {}
        """For each task, the work that this run has offered for review. It does so only once."""

    # What the run asks.

    def is_busy(self) -> bool:
        return bool(self._checking) or super().is_busy()

    def has_work(self, ws: Workspace) -> bool:
        return bool(self._checked) or super().has_work(ws)

    def needed_roster(self) -> Roster:
        return self._reviewers if self._checked else self.roster

    def may_start(self, view: View, task: Task) -> bool:
        """Return whether the work that a task builds on has been approved, and delivered far enough."""
        unchanged = [each for each in view.scan(TASK, unreviewed="yes") if epics.needs(view, task, each)]
        earlier = (*unchanged, *landing_state.earlier_work(view, task))
        return not any(map(reviews.awaits_required_review, earlier)) and super().may_start(view, task)

    def release_reserved(self) -> None:
        super().release_reserved()
        for task_id in list(self._keepers):  # the next run with a reviewer finds them
            self._leave_undelivered(task_id)

    # Into review.

    def plan(self, ws: Workspace, stop: threading.Event) -> None:
        """Also take up the reviews that earlier runs left. Reviewers get free slots before workers do."""
        busy = self._context.records.tasks() | self.delivering.keys()
        for task in ws.run(review_steps.left_unreviewed, self._orders.label, self._adoption):
            if task["task_id"] not in busy:
                self._deliver(task["task_id"], None)
        while self._checked and not stop.is_set() and self._may_launch(self._reviewers):
            self._start_review(self._checked.pop(0))
        super().plan(ws, stop)

    def launch(self, turn: Turn, work: Callable[[], T], then: Callable[[T], None]) -> None:
        if turn.attempt["role"] == "worker":
            self._context.workspace().run(review_steps.require_review, turn.task_id)
        super().launch(turn, work, then)

    def _takes(self, task: Task) -> bool:
        return True

    def _deliver(self, task_id: str, attempt: Attempt | None) -> None:
        """Begin a completed task's checks, unless it has its verdict already."""
        context = self._context
        ws = context.workspace()
        task = ws.run(review_steps.current, task_id)
        offer = task and (completion_of(task).get("at"), reviews.head_of(task))
        has_passed = task and _has_passed(task)
        is_new = (
            task and not has_passed and reviews.lacks_verdict(task) and self._offered.get(task_id) != offer
        )
        if task_id in self._keepers or not (attempt or is_new or has_passed):
            return
        self.delivering[task_id] = attempt
        self._keepers[task_id] = attempt["agent_id"] if attempt else new_agent_id()
        context.records.add_agent(self._keepers[task_id], task_id)
        if not is_new:
            self._pass_on_reviewed(task_id)
            return
        self._offered[task_id] = offer
        ws.run(review_steps.require_review, task_id)
        self._checking.add(task_id)
        has_landing = bool(task and landing_of(task))
        threading.Thread(target=self._check, args=(task_id, has_landing), daemon=True).start()

    def _check(self, task_id: str, has_landing: bool) -> None:
        """Run a task's checks, in a thread of its own, so that the reviewer gets their results and concerns."""
        context = self._context
        outcome = None
        try:
            with self._one_check:
                if has_landing and not context.error:
                    trust = self._orders.trust
                    outcome = lander.check_only(context.workspace(), task_id, trust, self.delivery.will_push)
        except Exception as error:
            context.fail(error)
        context.inbox.put(partial(self._after_check, task_id, outcome))

    def _after_check(self, task_id: str, outcome: Outcome | None) -> None:
        """Queue a checked task for a reviewer. One that fails goes back to a worker without a review."""
        self._checking.discard(task_id)
        if outcome is None or outcome["kind"] != "faulty":
            is_unchecked = outcome and "concerns" not in outcome["details"]
            self._checked.append(_Checked(task_id, outcome["message"] if outcome and is_unchecked else None))
            return
        attempt = self.delivering[task_id] or self._context.workspace().run(_completing_attempt, task_id)
        if attempt and self.give_back(attempt, "it did not pass its checks", outcome):
            self._leave_review(task_id)
        else:
            self._context.emit(events.Delivered(task_id, outcome))
            self._leave_undelivered(task_id)

    def _start_review(self, checked: _Checked) -> None:
        context = self._context
        task_id = checked.task_id
        task = context.workspace().run(review_steps.current, task_id)
        if not (task and reviews.lacks_verdict(task)):  # a person was quicker
            self._pass_on_reviewed(task_id)
            return
        worker = self.delivering[task_id]
        available = self._reviewers.available(context.clock())
        others = [each for each in available if not worker or each.name != worker["agent"]]
        turn = self.new_turn("reviewer", (others or available)[0], new_agent_id(), task_id)
        context.records.add_agent(turn.agent_id, task_id)
        context.workspace(turn.agent_id).run(review_steps.begin, turn.attempt)
        work = partial(review_steps.work, context, turn, task, checked.refusal)
        self.launch(turn, work, partial(self._after_review, turn, checked, task))

    # Out of review.

    def _after_review(self, turn: Turn, checked: _Checked, shown: Task, reviewed: Reviewed) -> None:
        context = self._context
        task_id = turn.task_id
        attempt = self.finished(turn, reviewed.ending)
        # A run that took over the worker's record after a rejection would think that it had lost its task.
        context.records.remove_agent(self._keepers[task_id])
        judged = context.workspace(turn.agent_id).run(review_steps.conclude, attempt, shown, reviewed)
        attempt = judged.attempt
        context.records.add_agent(self._keepers[task_id], task_id)
        context.records.remove_agent(turn.agent_id)
        if judged.is_interrupted:
            context.emit(events.AttemptEnded(attempt, "It still waits for its review."))
            self._checked.insert(0, checked)
            if attempt["outcome"] != "stopped":
                self.rest(self._reviewers, attempt, reviewed.ending)
            return
        self._reviewers.note_work(attempt["agent"])
        task = context.workspace().run(review_steps.current, task_id)
        then = ""
        if task and task["status"] != COMPLETED:
            then = "It is open again."
        elif task and not _has_passed(task):
            then = "It waits for you."
        context.emit(events.AttemptEnded(attempt, then))
        self._pass_on_reviewed(task_id)

    def _pass_on_reviewed(self, task_id: str) -> None:
        """Deliver a task if it is approved. Otherwise leave it to a person or, if it is open, to its next worker."""
        task = self._context.workspace().run(review_steps.current, task_id)
        attempt = self.delivering[task_id]
        if not task or task["status"] != COMPLETED:
            self._leave_review(task_id)
            for ids in (self.tally.completed, self.tally.undelivered):
                ids.pop(task_id, None)
        elif not _has_passed(task):
            self._leave_undelivered(task_id)
        elif super()._takes(task):
            keeper = self._keepers.pop(task_id)
            if not attempt:  # a worker stays on record until its task is delivered
                self._context.records.remove_agent(keeper)
            super()._deliver(task_id, attempt)
        else:
            self._keep_on_branch(self._keepers[task_id], task)
            self._leave_review(task_id)

    def _leave_review(self, task_id: str) -> Attempt | None:
        """Forget a task that was in review, and return the attempt that completed it, if that was this run's."""
        self._context.records.remove_agent(self._keepers.pop(task_id))
        return self.delivering.pop(task_id)

    def _leave_undelivered(self, task_id: str) -> None:
        if self._leave_review(task_id):
            self.tally.completed[task_id] = None
        self.tally.undelivered[task_id] = None


def _has_passed(task: Task) -> bool:
    """Return whether a completed task is approved. Publishing it may have moved the approved commits."""
    given = reviews.since_completion(task)
    was_moved = "pull_request" in task and given and not reviews.own_rejection(task)
    return reviews.is_approved(task) or bool(was_moved)


@query
def _completing_attempt(view: View, task_id: str) -> Attempt | None:
    task = view.get(TASK, task_id)
    author = task and author_of(task)
    return view.last(ATTEMPT, agent=author) if author else None
