"""`tur task feedback`: reads a task's pull request from the forge, and records where it stands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from turgit import text
from turgit.errors import InvalidTransitionError
from turgit.forges.base import Forge, PullRequest
from turgit.landing.pull_requests import auto_merge, merged, remote
from turgit.model.landing import UNLANDED
from turgit.model.pull_request import FORGE, Comment, Failure, Feedback, Published, needs_work, summary_of
from turgit.model.review import Review
from turgit.model.task import (
    CANCELLED,
    COMPLETED,
    TASK,
    Task,
    completion_of,
    holder_id,
    is_published,
    landing_of,
)
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import describe, lookup, reviews
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import checkout, pushed_work, removal

_MAX_HEADS = 50
_MAX_FAILURES = 5
# More than this waits for the next attempt.
_MAX_COMMENT_CHARACTERS = 20_000


class Observation(NamedTuple):
    """One look at a pull request."""

    pull: PullRequest
    failures: list[Failure]
    comments: list[Comment]
    is_stale: bool
    """The forge has not yet noticed the latest push, so what it says about CI is about earlier commits."""
    has_lost_base: bool
    """The forge closed it only because the branch beneath was deleted."""


@procedure
def feedback(ws: WorkspaceProtocol, *, task_id: str | None = None) -> Feedback:
    """Fetch the state of a task's pull request: its CI, its reviews, and comments by people with write access."""
    ws.sync_briefly()
    task = ws.run(task_for, task_id)
    published = task.get("pull_request")
    if published is None:
        name = task["task_id"]
        raise InvalidTransitionError(
            f"{name} has no pull request", f"open one: tur task publish {name}", task_id=name
        )
    forge = ws.run(remote.connect)
    (pull,) = forge.pull_requests([published["number"]])
    seen = look(ws, forge, task, pull)
    task = store(ws, task["task_id"], seen)
    if auto_merge.withdraw_if_unwanted(ws, forge, task):
        ws.warn(f"the forge is no longer asked to merge {pull.url}")
    if forge.ignored_authors:
        authors = text.list_first(sorted(forge.ignored_authors))
        ws.warn(f"the comments of {authors} are left out, since only people with write access reach an agent")
    return {**summary_of(task["pull_request"]), "failures": seen.failures, "comments": seen.comments}


@query
def task_for(view: View, task_id: str | None) -> Task:
    """Return the named task, or else this branch's completed one, or else the caller's, with its current landing."""
    if task_id is None:
        unlanded = landing_state.unlanded(view)
        here = [task for task in unlanded if completion_of(task).get("branch") == view.repo.branch]
        if here and not lookup.held(view):
            return here[-1]
    return landing_state.current(view, [lookup.named_or_active(view, task_id)])[0]


def look(
    ws: WorkspaceProtocol, forge: Forge, task: Task, pull: PullRequest, comments: list[Comment] | None = None
) -> Observation:
    """Read a pull request's failures and comments, and fetch the commits that it has gained."""
    published = task["pull_request"]
    refs = ws.run(query(own_commits.branches))
    branch = published["branch"]
    is_stale = False
    if pull.state == "open" and pull.head != published["heads"][-1]:
        refs = remote.fetch(refs, branch)
        is_stale = refs.on_remote(branch) != pull.head
    if pull.state == "open" and not is_stale and is_published(task) and refs.local(branch) != pull.head:
        pushed_work.follow_branch(ws.repo, task, branch, remote.fetch(refs, branch).on_remote(branch))
    if pull.state != "open":
        refs = remote.fetch(refs, refs.require_trunk(), pull.base)
    if pull.state == "merged":
        pull = pull._replace(head=merged.head_of(refs, pull))
        if pull.head != published["heads"][-1]:
            remote.fetch(refs, branch)  # it shows whether the other commits were removed, or came too late
    has_lost_base = (
        pull.state == "closed" and published["state"] == "open" and refs.on_remote(pull.base) is None
    )
    failures = forge.failures(pull.head) if pull.ci == "failed" and not is_stale else []
    if comments is None:
        comments = forge.comments(pull.number) if pull.activity else []
    return Observation(pull, failures, comments, is_stale, has_lost_base)


def store(ws: WorkspaceProtocol, task_id: str, seen: Observation) -> Task:
    """Record an observation, and remove the worktrees of tasks that have landed."""
    task = ws.run(_record, task_id, seen)
    if seen.pull.state == "merged":
        removal.remove_landed(ws.elsewhere(checkout.home(ws.repo)), keep=ws.repo.root)
    return task


def _as_observed(view: View, task: Task, seen: Observation) -> Published:
    """Return the task's record with what the forge shows."""
    old = task["pull_request"]
    pull = seen.pull
    new = old | {"url": pull.url, "state": pull.state, "base": pull.base, "review": pull.review}
    if pull.state == "merged":
        new["merge_commit"] = pull.merge_commit
    if not seen.is_stale:
        new |= {"ci": pull.ci, "heads": with_head(old["heads"], pull.head)}
        if pull.ci:
            new["has_had_ci"] = True
        if pull.ci == "passed":
            new["failed_rounds"] = 0
    if _may_take_feedback(view, task):
        new["comments"] = _unhandled(seen.comments, old["handled"])
        if not seen.is_stale:
            new["failures"] = seen.failures[:_MAX_FAILURES]
    return new


@query
def is_recorded(view: View, task: Task, seen: Observation) -> bool:
    """Return whether the task's record already has everything in an observation."""
    return _as_observed(view, task, seen) == task["pull_request"]


@write("task.feedback", Reach.SOON, work=False)
def _record(tx: Transaction, task_id: str, seen: Observation) -> Task:
    task = lookup.get(tx, task_id)
    old = task["pull_request"]
    pull = seen.pull
    if old["number"] != pull.number:
        return task
    new = _as_observed(tx, task, seen)
    if seen.has_lost_base:
        new["completed_at"] = None  # so that it is published again
    elif pull.state == "closed":
        if old["state"] != "closed" and task["status"] != CANCELLED:
            task = _with_rejection(tx, task, new)
            new["completed_at"] = completion_of(task).get("at")
    elif pull.review == "approved" or pull.state == "merged":
        task = _without_rejection(tx, task, new)
    if pull.state != "closed" and not seen.is_stale:
        task = _without_dropped_commits(tx, task, pull.head)
    if task | {"pull_request": new} != lookup.get(tx, task_id):
        tx.did(f"reads the pull request of {task_id}: {describe.pull_request(new)}", task_id)
        task = tx.put(TASK, task | {"pull_request": new | {"at": tx.stamp}})
    if pull.state == "merged":
        merged.record_landing(tx, task)
    landing_state.record(tx)
    if pull.state != "open":
        merged.settle_stacks(tx)
    return lookup.get(tx, task_id)


def with_head(heads: Sequence[str], *latest: str) -> list[str]:
    """Return a list of heads that ends with these."""
    newest_first = dict.fromkeys(filter(None, reversed([*heads, *latest])))
    return list(newest_first)[:_MAX_HEADS][::-1]


def _may_take_feedback(view: View, task: Task) -> bool:
    """Return whether the agent that makes the next commits will still see new feedback."""
    if task["status"] == COMPLETED:
        return is_published(task)
    return holder_id(task) is None or view.is_me(holder_id(task))


def _unhandled(comments: list[Comment], handled: list[str]) -> list[Comment]:
    """Return as many unanswered comments as one attempt gets, preferring those that need work."""
    waiting = [each for each in comments if each["id"] not in handled]
    chosen = set()
    room = _MAX_COMMENT_CHARACTERS
    for comment in sorted(waiting, key=lambda each: not needs_work(each)):
        room -= len(comment["body"]) + 100
        if room >= 0:
            chosen.add(comment["id"])
    return [each for each in waiting if each["id"] in chosen]


def _without_dropped_commits(view: View, task: Task, head: str) -> Task:
    """Return the task with its landing at `head`, if somebody has removed the later commits from its branch."""
    work = landing_of(task)
    if not (work and work["state"] == UNLANDED and is_published(task) and work["head"] != head):
        return task
    if work["head"] not in task["pull_request"]["heads"] or not view.repo.is_ancestor(head, work["head"]):
        return task
    if merged.is_on_branch(own_commits.branches(view), task, work["head"]):
        return task  # they were pushed too late for the merge
    moved = landing_state.moved(view, task, work, work.get("base", head), head)
    return task | {"landing": moved | {"checks": []}}


def _with_rejection(tx: Transaction, task: Task, published: Published) -> Task:
    note = f"its pull request was closed without a merge: {published['url']}"
    head = reviews.head_of(task) or published["heads"][-1]
    return reviews.with_review(task, Review(verdict="rejected", by=FORGE, at=tx.stamp, head=head, note=note))


def _without_rejection(tx: Transaction, task: Task, published: Published) -> Task:
    """Lift the rejection of an earlier, closed pull request, now that a reviewer has approved this one."""
    if reviews.own_rejection(task) or not reviews.rejection(task):
        return task
    head = published["heads"][-1]
    return reviews.with_review(
        task, Review(verdict="approved", by=FORGE, at=tx.stamp, head=head, note=published["url"])
    )
