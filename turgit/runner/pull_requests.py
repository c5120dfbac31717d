"""The delivery of `--pr`. One thread checks and publishes completed tasks, and watches their pull requests."""

from __future__ import annotations

import threading
import time

from turgit import times
from turgit.errors import ForgeError, InvalidTransitionError, LandingError, RunError, TurError
from turgit.forges.base import Forge
from turgit.landing import lander, queue, review, stages
from turgit.landing.pull_requests import feedback, publish, remote, stack, watcher
from turgit.landing.queue import Outcome
from turgit.model.landing import LANDED, open_concerns, waits_for_trunk
from turgit.model.task import (
    COMPLETED,
    PENDING,
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    author_of,
    completion_of,
    has_open_pull_request,
    is_published,
    landing_of,
    open_questions,
)
from turgit.runner import adoption
from turgit.runner.context import Context
from turgit.runner.delivery import Delivery, Report
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks import readiness, reviews
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import removal

_PUBLISHED: Outcome = {"kind": "published", "message": "", "hint": "", "details": {}}
_FIRST_RETRY_SECONDS = 2
_LONGEST_RETRY_SECONDS = 120
_OUTAGE_SECONDS = 10 * times.MINUTE
"""Without `--watch`, a run ends once the forge has been down for this long."""


class PullRequests(Delivery):
    takes_work = True
    will_push = True

    def __init__(self, context: Context, report: Report) -> None:
        self._context = context
        self._on_outcome = report
        self._waiting: list[str] = []
        """The tasks to publish. The first stays here until it has an outcome."""
        self._held: dict[str, tuple[Outcome, str | None]] = {}
        """The tasks that wait for a fix of the trunk, each with the trunk's commit that failed."""
        self._offered: dict[str, object] = {}
        """For each task that had an outcome, what that depended on. It is tried again once that changes."""
        self._unlanded: set[str] = set()
        """The tasks that had a pull request and had not landed, at the last poll."""
        self._given_up: list[str] = []
        self._expects_news = True
        self._poll_at = 0.0
        self._has_news = threading.Event()
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self) -> None:
        orders = self._context.orders
        self._forge: Forge = self._context.workspace().run(remote.connect)
        self._forge.require_access()
        self._watcher = watcher.Watcher(
            self._forge, orders.label, orders.attempts, orders.auto_merge, self._tell, orders.trust
        )
        self._thread.start()

    def close(self, wait: bool) -> None:
        self._is_closed.set()
        self._has_news.set()
        if wait:
            self._thread.join()

    def add(self, task_id: str) -> None:
        self._waiting.append(task_id)
        self._has_news.set()

    def is_busy(self) -> bool:
        until = self._context.orders.until
        is_over = self._context.error or (until and self._context.clock() >= until)
        return self._thread.is_alive() and bool(self._waiting or (self._expects_news and not is_over))

    def may_start(self, view: View, task: Task) -> bool:
        """Return whether the unmerged work that a task builds on is one stack of open pull requests.

        Work that waits for the trunk doesn't count, since this task may fix the trunk.
        """
        if "pull_request" in task:
            return True
        earlier = [each for each in landing_state.earlier_work(view, task) if not _waits_for_trunk(each)]
        is_open = all(is_published(each) and has_open_pull_request(each) for each in earlier)
        return is_open and len(stack.tops(view, earlier)) <= 1

    def leftovers(self, view: View) -> list[str]:
        """Return the unpublished work that runners did, that has had a pull request, or that pending tasks need."""
        label = self._context.orders.label
        busy = {*self._waiting, *self._held, *self._context.records.tasks()}
        if all(
            task["task_id"] in busy or is_published(task) for task in landing_state.possibly_unlanded(view)
        ):
            return []
        candidates = [
            task
            for task in landing_state.deliverable(view)
            if task["task_id"] not in busy and _may_be_published(view, task)
            if self._offered.get(task["task_id"]) != _circumstances(view, task)
        ]
        pending = view.scan(TASK, label=label, status=PENDING, limit=500 if candidates else 0)
        needed = {other["task_id"] for task in pending for other in landing_state.earlier_work(view, task)}
        found = []
        for task in candidates:
            is_ours = "pull_request" in task or (author_of(task) or "").startswith(RUNNER_AGENT_PREFIX)
            if task["task_id"] in needed or (is_ours and readiness.has_label(task, label)):
                found.append(task["task_id"])
        return found

    def obstacle(self) -> TurError | None:
        for outcome, _ in list(self._held.values()):
            return RunError(f"nothing more can be published, since {outcome['message']}", outcome["hint"])
        return None

    def given_up(self) -> list[str]:
        return list(self._given_up)

    def _tell(self, task: Task, words: str) -> None:
        if open_questions(task):
            self._given_up.append(task["task_id"])
        self._context.say(f"{task['task_id']}: #{task['pull_request']['number']} {words}")

    def _serve(self) -> None:
        try:
            while not self._is_closed.is_set():
                self._step_patiently()
                self._context.wake()
                if not self._waiting:
                    self._has_news.wait(max(0, self._poll_at - time.monotonic()))
                    self._has_news.clear()
        except Exception as error:
            self._context.fail(error)

    def _step_patiently(self) -> None:
        """Take one step, waiting out a rate limit or an outage."""
        pause = _FIRST_RETRY_SECONDS
        down_seconds = 0
        while not self._is_closed.is_set():
            try:
                return self._step(self._context.workspace())
            except ForgeError as error:
                limit_seconds = error.details.get("retry_seconds")
                if limit_seconds is None or (
                    down_seconds > _OUTAGE_SECONDS and not self._context.orders.watch
                ):
                    raise
                seconds = max(limit_seconds, pause)
                until = self._context.orders.until
                if until and self._context.clock() + seconds > until:
                    raise
                self._context.say(f"Waiting {times.span(seconds)}: {error.message}")
                self._is_closed.wait(seconds)
                down_seconds += 0 if limit_seconds else pause
                pause = min(pause * 2, _LONGEST_RETRY_SECONDS)

    def _step(self, ws: WorkspaceProtocol) -> None:
        """Read the pull requests if that is due, and then publish one task."""
        if time.monotonic() >= self._poll_at:
            self._poll(ws)
        if self._waiting:
            task_id = self._waiting[0]
            outcome = self._publish(ws, task_id)
            if outcome is None:
                return  # it stays first, and the next step checks its new commits
            self._offered[task_id] = ws.run(
                query(lambda view: _circumstances(view, feedback.task_for(view, task_id)))
            )
            if outcome["kind"] == "held":
                self._held[task_id] = (outcome, _remote_trunk(ws))
            self._on_outcome(task_id, outcome)
            self._waiting.pop(0)
        for warning in ws.warnings:
            ws.progress(warning)

    def _poll(self, ws: WorkspaceProtocol) -> None:
        before = self._unlanded | ws.run(_unlanded_with_pull_request)
        expects_news = self._watcher.poll(ws)
        self._unlanded = ws.run(_unlanded_with_pull_request)
        if before - self._unlanded or not self._poll_at:
            removal.remove_landed(ws)  # another clone may have seen the merge first
        for task_id in before - self._unlanded:
            work = landing_of(ws.run(feedback.task_for, task_id))
            if work and work["state"] == LANDED:
                self._on_outcome(task_id, queue.LANDED)
        if self._held:
            refs = ws.run(query(own_commits.branches))
            trunk = remote.fetch(refs, refs.require_trunk()).on_remote(refs.trunk)
            for task_id in [name for name, (_, failing) in self._held.items() if failing != trunk]:
                self._waiting.append(task_id)
                del self._held[task_id]
        self._poll_at = time.monotonic() + self._watcher.poll_seconds(ws)
        self._context.wake()  # before the run may end, the scheduler must look at what was reopened
        self._expects_news = expects_news

    def _publish(self, ws: WorkspaceProtocol, task_id: str) -> Outcome | None:
        """Check a completed task, and publish it if it passes. Return None if its commits have changed meanwhile."""
        head = ws.run(_head_of, task_id)
        try:
            unreviewed = ws.run(_missing_review, task_id)
            if unreviewed:
                return unreviewed
            if ws.run(_ignores_requested_changes, task_id):
                hint = 'commit the changes, or if none is needed: tur task ask "WHY NOT"'
                unchanged = LandingError(
                    "changes were requested in its pull request, and it has no new commit", hint
                )
                return _refuse(ws, task_id, head, queue.outcome_of("faulty", unchanged))
            if ws.run(_has_files, task_id):
                publish.prepare(ws, self._forge, task_id)
                head = ws.run(_head_of, task_id)
            refusal = lander.check_only(ws, task_id, self._context.orders.trust, push=True)
            if refusal:
                return refusal if ws.run(_head_of, task_id) == head else None
            task = ws.run(feedback.task_for, task_id)
            if task["status"] != COMPLETED:
                reopened = LandingError(
                    "it was reopened meanwhile", "it is published once it is completed again"
                )
                return queue.outcome_of("waiting", reopened)
            if not ws.run(_has_files, task_id):
                return queue.LANDED
            if reviews.head_of(task) != head:
                return None
            self._watcher.checked.add(head or "")
            task = publish.publish_to(ws, self._forge, task_id, checked=head)
        except (ForgeError, LandingError, InvalidTransitionError) as error:
            if watcher.concerns_every_task(error):
                raise
            if ws.run(_head_of, task_id) != head:
                return None
            if "files" in error.details or "check" in error.details:
                return queue.outcome_of("faulty", error)
            if "concerns" in error.details:
                return queue.outcome_of("waiting", error)
            outcome = queue.outcome_of("waiting" if "other" in error.details else "blocked", error)
            return _refuse(ws, task_id, head, outcome)
        if not has_open_pull_request(task):
            return queue.LANDED
        self._watcher.expect_news(ws, task)
        self._expects_news = True
        self._context.say(f"{task_id} is published: {task['pull_request']['url']}")
        return _PUBLISHED


def _refuse(ws: WorkspaceProtocol, task_id: str, head: str | None, outcome: Outcome) -> Outcome | None:
    """Record and return why a task's commits up to `head` are not published. None if it has others by now."""
    ws.run(stages.record_refusals, {task_id: outcome}, (), {task_id: head})
    return outcome if ws.run(_head_of, task_id) == head else None


@query
def _head_of(view: View, task_id: str) -> str | None:
    return reviews.head_of(feedback.task_for(view, task_id))


def _remote_trunk(ws: WorkspaceProtocol) -> str | None:
    refs = ws.run(query(own_commits.branches))
    return refs.on_remote(refs.trunk)


def _waits_for_trunk(task: Task) -> bool:
    work = landing_of(task)
    return bool(work and waits_for_trunk(work))


@query
def _missing_review(view: View, task_id: str) -> Outcome | None:
    """Return why a task that a run was to review may not be published yet."""
    task = feedback.task_for(view, task_id)
    return review.obstacle(view, task) if reviews.awaits_required_review(task) else None


@query
def _ignores_requested_changes(view: View, task_id: str) -> bool:
    """Return whether a task was completed again without a commit, though a reviewer has requested changes."""
    task = feedback.task_for(view, task_id)
    if not has_open_pull_request(task) or is_published(task):
        return False
    published = task["pull_request"]
    is_requested = any(each["requests_changes"] for each in published["comments"])
    return is_requested and reviews.head_of(task) == published["heads"][-1]


@query
def _has_files(view: View, task_id: str) -> bool:
    work = landing_of(feedback.task_for(view, task_id))
    return bool(work and work["files"])


@query
def _unlanded_with_pull_request(view: View) -> set[str]:
    """Return the tasks whose pull request is open, or was merged into a branch that has not landed."""
    waiting = (*view.scan(TASK, pull_request="open"), *landing_state.possibly_unlanded(view))
    return {task["task_id"] for task in waiting if "pull_request" in task}


def _may_be_published(view: View, task: Task) -> bool:
    """Return whether completed work lacks a pull request, needs no person, and is not another clone's to publish."""
    work = landing_of(task)
    if work is None or is_published(task) or open_concerns(work) or publish.rejection_of(task):
        return False
    if reviews.awaits_required_review(task):
        return False
    needs_another = "pull_request" in task and task["pull_request"]["completed_at"] is None
    if needs_another or own_commits.branches(view).local(work["branch"]) == work["head"]:
        return True
    if adoption.is_left_behind(view, task):
        return True
    age = view.now - times.seconds(completion_of(task).get("at"))
    return bool(age > view.setting("claims.ttl_minutes") * times.MINUTE)


def _circumstances(view: View, task: Task) -> object:
    """Return what an unpublished task may wait for: new commits, a review, or the pull requests of other tasks."""
    work = landing_of(task)
    others = [
        (each["task_id"], is_published(each) and each["pull_request"]["state"])
        for each in landing_state.earlier_work(view, task)
    ]
    published = task.get("pull_request")
    return work and (work["head"], work["review"], others, published and published["state"])
