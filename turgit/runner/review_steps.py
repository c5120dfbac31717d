"""One reviewer's attempt: how it runs, and what its verdict does to the task."""

from __future__ import annotations

from typing import NamedTuple

from turgit import log, text
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.landing import review
from turgit.model.landing import has_no_commits
from turgit.model.review import CheckResult, Review
from turgit.model.run import ATTEMPT, RUNNER, Attempt
from turgit.model.task import (
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    author_of,
    completion_of,
    landing_of,
    reviews_of,
)
from turgit.runner import adoption, reviewer_prompt, steps, triage
from turgit.runner import attempt as attempts
from turgit.runner.agent_process import Ending
from turgit.runner.context import Context
from turgit.runtime.workspace import Workspace
from turgit.store.operation import Reach, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import finish, readiness, reviews
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import start, throwaway

_MAX_REJECTIONS = 2


class Reviewed(NamedTuple):
    """How a reviewer's process ended."""

    ending: Ending
    has_edited: bool = False


class Judged(NamedTuple):
    attempt: Attempt
    """With its outcome and summary."""
    is_interrupted: bool = False
    """Something outside the review ended it, such as a limit, so it is to be repeated."""


@query
def current(view: View, task_id: str) -> Task | None:
    """Return a task with the commits that its branch has now."""
    task = view.get(TASK, task_id)
    return task and landing_state.current(view, [task])[0]


@write("run.state", Reach.SOON, work=False)
def require_review(tx: Transaction, task_id: str) -> None:
    """Record that a task needs an approval from now on, whoever lands it."""
    task = tx.get(TASK, task_id)
    if task and not task.get("review_required"):
        tx.did(f"has {task_id} reviewed before it lands", task_id)
        tx.put(TASK, task | {"review_required": True})


@query
def left_unreviewed(view: View, label: str | None, adopter: adoption.Adoption) -> list[Task]:
    """Return the completed tasks that were to be reviewed, and whose present commits have no verdict.

    They are this clone's, or were left behind by a run on another machine.
    """
    completed = [*landing_state.possibly_unlanded(view), *view.scan(TASK, unreviewed="yes")]
    required = {each["task_id"]: each for each in completed if each.get("review_required")}
    return [
        task
        for task in landing_state.current(view, list(required.values()))
        if reviews.lacks_verdict(task) and readiness.has_label(task, label)
        if not ("pull_request" in task and reviews.since_completion(task))  # publishing may move its commits
        if own_commits.branches(view).local(completion_of(task).get("branch"))
        or (adoption.is_left_behind(view, task) and adopter.has_commits(view, task))
    ]


@write("run.state", Reach.SOON, work=False)
def begin(tx: Transaction, attempt: Attempt) -> None:
    """Record a reviewer's attempt. From now on, `task review` leaves that agent's verdict there."""
    tx.did(f"begins to review {attempt['task_id']}", attempt["task_id"])
    tx.put(ATTEMPT, attempt)


def work(context: Context, turn: attempts.Turn, task: Task, refusal: str | None) -> Reviewed:
    """Run the reviewer in a throwaway worktree at the task's last commit."""
    ws = context.workspace(turn.agent_id)
    landing = landing_of(task)
    commit = completion_of(task).get("head") if landing and has_no_commits(landing) else reviews.head_of(task)
    try:
        with throwaway.worktree(ws, "review", commit or "HEAD") as folder:
            start.set_up(ws, folder, context.orders.trust)
            there = context.workspace(turn.agent_id, folder)
            is_installed = attempts.enter_environment(context, there, turn.task_id)
            prompt = ws.run(reviewer_prompt.build, task, refusal, _is_rejection_final(task), is_installed)
            before = _tracked_state(there)
            ending = turn.run_agent(context, there, prompt, [each["command"] for each in _checks(task)])
            return Reviewed(ending, before is None or _tracked_state(there) != before)
    except TurError as error:
        return Reviewed(Ending(None, f"could not be started: {error.message}", cost_usd=0))


def _checks(task: Task) -> list[CheckResult]:
    landing = landing_of(task)
    return landing.get("checks", []) if landing else []


def _tracked_state(there: Workspace) -> str | None:
    """Return a text that changes with a worktree's commit or tracked files. None if that can't be read."""
    with log.ignoring(TurError, OSError):
        there.repo.refresh()
        changed = [each.path for each in working_tree.uncommitted(there.repo) if each.is_tracked]
        return f"{there.repo.head} {changed} {working_tree.blob_ids(there.repo, changed)}"
    return None


def _is_rejection_final(task: Task) -> bool:
    """Return whether one more rejection goes to a person, and not to a new attempt."""
    earlier = [
        each
        for each in reviews_of(task)
        if each["verdict"] == "rejected" and each["by"].startswith(RUNNER_AGENT_PREFIX)
    ]
    is_runners = (author_of(task) or "").startswith(RUNNER_AGENT_PREFIX)
    return len(earlier) + 1 >= _MAX_REJECTIONS or not is_runners


@write("attempt.end", Reach.AROUND, work=False)
def conclude(tx: Transaction, attempt: Attempt, shown: Task, reviewed: Reviewed) -> Judged:
    """Move the caller's verdict to the task if it counts, record its attempt, and retire it.

    `shown` is the task as the reviewer got it. A first rejection reopens the task in the same write.
    """
    judged = _judge(tx, attempt, shown, reviewed)
    steps.close(tx, judged.attempt, shown["task_id"], steps.Closing(), 0)
    return judged


def _judge(tx: Transaction, attempt: Attempt, shown: Task, reviewed: Reviewed) -> Judged:
    name = attempt["agent"]
    ending = reviewed.ending
    task = current(tx, shown["task_id"])
    verdict = (tx.get(ATTEMPT, attempt["id"]) or attempt).get("verdict")

    def failed(words: str) -> Judged:
        is_late = ending.cause in ("timed_out", "stalled")
        return Judged(attempt | {"outcome": "timed_out" if is_late else "failed", "summary": words})

    is_same_completion = task and completion_of(task).get("at") == completion_of(shown).get("at")
    if not (task and is_same_completion and reviews.is_reviewable(task)) or reviews_of(task) != reviews_of(
        shown
    ):
        summary = "somebody else decided about the task during the review"
        return Judged(attempt | {"outcome": "stopped", "summary": summary})
    head = reviews.head_of(task) or ""
    if head != reviews.head_of(shown):
        # This stands until a person has looked, so that no later reviewer approves a reviewer's commits.
        note = f"its branch moved from {(reviews.head_of(shown) or '')[:10]} while {name} reviewed it"
        review.record(tx, task, Review(verdict="rejected", by=RUNNER, at=tx.stamp, head=head, note=note))
        return failed(note)

    outside = triage.outside_cause(attempt, ending, task)
    is_rejection = verdict is not None and verdict["verdict"] == "rejected"
    if outside and not is_rejection:
        return Judged(attempt | {"outcome": outside.outcome, "summary": outside.summary}, is_interrupted=True)
    if verdict is None:
        last_words = text.one_line(ending.final_text or ending.output[-300:], 400)
        return failed(f"{name} gave no verdict, and {ending.summary}{last_words and f': {last_words}'}")
    if not is_rejection and (ending.cause or ending.exit_code != 0):
        return failed(f"{name} {ending.summary}, so its approval does not count")
    if not is_rejection and (reviewed.has_edited or verdict["head"] != head):
        return failed(f"{name} changed the code that it reviewed, so its approval does not count")

    given = Review(verdict=verdict["verdict"], by=tx.me, at=tx.stamp, head=head, note=verdict["note"])
    review.record(tx, task, given)
    if is_rejection and not _is_rejection_final(task):
        finish.reopen(tx, task_id=task["task_id"])
    summary = f"{name} {verdict['verdict']} it{verdict['note'] and ': ' + verdict['note']}"
    return Judged(attempt | {"outcome": "completed", "summary": summary})
