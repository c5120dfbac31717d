"""`tur task publish`: pushes a task's branch, and opens or updates its pull request."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from turgit import text
from turgit.errors import ForgeError, InvalidTransitionError, LandingError
from turgit.forges.base import Forge, PullRequest
from turgit.git import Repo, merging
from turgit.git.branches import Branches
from turgit.landing.pull_requests import (
    auto_merge,
    backup,
    description,
    feedback,
    kept_versions,
    remote,
    stack,
    withdrawn,
)
from turgit.model.pull_request import Published, needs_work
from turgit.model.review import Concern, Review
from turgit.model.task import (
    CANCELLED,
    COMPLETED,
    TASK,
    Task,
    completion_of,
    has_open_pull_request,
    holder_id,
    is_published,
    landing_of,
)
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup, reviews
from turgit.tasks.commits import fetching, landing_state, own_commits
from turgit.tasks.dependencies import epics
from turgit.worktrees import pushed_work, task_branch
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

_MAX_HANDLED = 2000


@procedure
def publish(ws: WorkspaceProtocol, *, task_id: str | None = None, draft: bool = False) -> Task:
    """Push a task's branch, and open or update its pull request. Safe to repeat.

    A task that is not completed gets a draft.
    """
    ws.sync_briefly()
    task_id = ws.run(feedback.task_for, task_id)["task_id"]
    forge = ws.run(remote.connect)
    forge.require_access()
    return publish_to(ws, forge, task_id, draft)


class _Plan(NamedTuple):
    """What publishing a task would push, and where."""

    task: Task
    refs: Branches
    branch: str
    base: str
    given: str
    """The task's newest commit, with what others have pushed to its branch."""
    head: str
    """The same work on top of its base."""
    concerns: Sequence[Concern]
    """Has one if `head` has withdrawn work that could not be taken out."""


def publish_to(
    ws: WorkspaceProtocol,
    forge: Forge,
    task_id: str,
    draft: bool = False,
    onto_latest: bool = False,
    checked: str | None = None,
) -> Task:
    """Publish a task. With `onto_latest`, it is moved onto its base's latest commit even where it need not be.

    With `checked`, raise `LandingError` unless the task's work still ends at that commit.
    """
    with ws.store.local.lock("publishing", GIT_TIMEOUT_SECONDS):
        plan = _plan(ws, forge, task_id, onto_latest)
        if plan is None:
            ws.warn(f"{task_id} has landed, so there is nothing to publish")
            return ws.run(feedback.task_for, task_id)
        if checked and reviews.head_of(plan.task) != checked:
            raise LandingError(f"{task_id} has changed since its checks", "check it again", task_id=task_id)
        withdrawn.require_approval(ws, plan.task, plan.concerns)
        if plan.refs.on_remote(plan.branch) != plan.head:
            auto_merge.withdraw(ws, forge, plan.task)
        _push(ws, plan)
        pull = _open_or_update(forge, plan.task, plan.branch, plan.base, draft)
        task = ws.run(_record, plan, pull, draft)
        backup.drop(ws, task)
        kept_versions.release(ws)
        return task


def prepare(ws: WorkspaceProtocol, forge: Forge, task_id: str) -> None:
    """Make a completed task's local branch what publishing would push, so that exactly this can be checked."""
    with ws.store.local.lock("publishing", GIT_TIMEOUT_SECONDS):
        plan = _plan(ws, forge, task_id, onto_latest=False)
        if plan and plan.refs.local(plan.branch) is None:
            pushed_work.move_branch(ws.repo, plan.branch, None, plan.given)
        if plan and _move_local_branch(ws, plan):
            ws.run(_record_move, plan)


def _plan(ws: WorkspaceProtocol, forge: Forge, task_id: str, onto_latest: bool) -> _Plan | None:
    """Fetch what the remote has, and work out what to push. Return None if the remote's trunk has the task."""
    task = ws.run(feedback.task_for, task_id)
    branch = ws.run(_branch_of, task)
    refs = ws.run(query(own_commits.branches))
    refs = remote.fetch(refs, refs.require_trunk(), branch)
    if refs.on_remote(refs.trunk) is None:
        raise LandingError(
            f"{refs.remote} has no branch {refs.trunk}", f"git push {refs.remote} {refs.trunk}"
        )
    _refresh(ws, forge, task)
    task = ws.run(feedback.task_for, task_id)
    refs = refs.again()
    work = landing_of(task)
    if work and work["commit"] and ws.repo.is_ancestor(work["commit"], refs.on_remote(refs.trunk) or ""):
        return None
    _require_no_rejection(task)

    may_rewrite = ws.run(task_branch.is_own_name, task, branch)
    given = _with_pushed_commits(ws, refs, task, branch, may_rewrite)
    base = ws.run(stack.base_branch, task, given)
    if base != refs.trunk:
        remote.fetch(refs, base)
    head, concerns = _move_onto(ws, refs, task, given, base, may_rewrite, onto_latest)
    return _Plan(task, refs, branch, base, given, head, concerns)


@query
def _branch_of(view: View, task: Task) -> str:
    task_id = task["task_id"]
    work = landing_of(task)
    branch = work["branch"] if work else task.get("branch")
    if task["status"] == CANCELLED or (task["status"] == COMPLETED and not (work and work["files"])):
        why = "is cancelled" if task["status"] == CANCELLED else "has no commits of its own"
        raise InvalidTransitionError(
            f"{task_id} {why}", "see what waits: tur task list --unlanded", task_id=task_id
        )
    if branch is None or branch == own_commits.branches(view).trunk:
        hint = f"work on a branch: tur task start {task_id}"
        raise LandingError(f"{task_id} has no branch of its own", hint, task_id=task_id)
    return branch


def _refresh(ws: WorkspaceProtocol, forge: Forge, task: Task) -> None:
    """Record whether the task's pull request, or one beneath it, has been merged or closed meanwhile."""
    tasks = ws.run(_with_tasks_beneath, task)
    for each, pull in zip(
        tasks, forge.pull_requests([each["pull_request"]["number"] for each in tasks]), strict=True
    ):
        if pull.state != "open":
            feedback.store(ws, each["task_id"], feedback.look(ws, forge, each, pull))


@query
def _with_tasks_beneath(view: View, task: Task) -> list[Task]:
    """Return those of the task and the tasks that it needs or is stacked on which have an open pull request."""
    branches = set(stack.lower_branches(view, task))
    found = [
        other
        for other in view.scan(TASK, pull_request="open")
        if other["pull_request"]["branch"] in branches or epics.needs(view, task, other)
    ]
    return [*found, task] if has_open_pull_request(task) else found


def rejection_of(task: Task) -> Review | None:
    """Return the rejection that keeps a task from being published.

    Work that was redone after its pull request was closed gets a new one, where its reviewers decide again.
    """
    if is_published(task) and task["pull_request"]["state"] == "closed":
        return reviews.rejection(task)
    return reviews.own_rejection(task)


def _require_no_rejection(task: Task) -> None:
    rejection = rejection_of(task)
    if rejection:
        task_id = task["task_id"]
        hint = f"have it approved: tur task review {task_id} --approve"
        if rejection["head"] == reviews.head_of(task):
            hint = f'have it redone: tur task reopen {task_id} -n "WHAT TO CHANGE"'
        raise LandingError(
            f"{task_id} was rejected: {text.one_line(rejection['note'], 300)}", hint, task_id=task_id
        )


def _with_pushed_commits(
    ws: WorkspaceProtocol, refs: Branches, task: Task, branch: str, may_rewrite: bool
) -> str:
    """Return the task's newest commit, together with whatever others have pushed to its branch."""
    repo = ws.repo
    task_id = task["task_id"]
    work = landing_of(task)
    pushed = refs.on_remote(branch)
    published = task.get("pull_request")
    head = work["head"] if work else refs.newest(branch)
    if head:
        ws.run(query(fetching.fetch_commit), task, head, branch, GIT_TIMEOUT_SECONDS)
    if pushed and published and is_published(task) and head in published["heads"]:
        return pushed
    if head is None or not repo.commit_of(head):
        hint = f"run this in the clone that has them: tur task publish {task_id}"
        raise LandingError(f"the commits of {task_id} are not in this clone", hint, task_id=task_id)
    if pushed and has_open_pull_request(task):
        head = _without_dropped_commits(ws, refs, task, head, pushed, may_rewrite)
    if pushed is None or repo.is_ancestor(pushed, head):
        return head
    is_merged = published and published["state"] == "merged" and pushed in published["heads"]
    if may_rewrite and (is_merged or pushed_work.has_contained(repo, branch, pushed)):
        return head
    if repo.is_ancestor(head, pushed):
        return pushed
    if not published and repo.is_ancestor(
        repo.run("merge-base", head, pushed).text, refs.on_remote(refs.trunk) or ""
    ):
        raise LandingError(
            f"{refs.remote} has a branch {branch} with other work than that of {task_id}",
            f"merge it, or delete it: git push {refs.remote} --delete {branch}",
            task_id=task_id,
        )
    merged = merging.merge(repo, head, pushed)
    if merged.conflicts:
        raise stack.conflict_error(repo, task, branch, merged.conflicts)
    return merging.commit(repo, merged.tree, [head, pushed], f"Merge {refs.remote}/{branch}\n", ws.run(_me))


def _without_dropped_commits(
    ws: WorkspaceProtocol, refs: Branches, task: Task, head: str, pushed: str, may_rewrite: bool
) -> str:
    """Return `head`, or its new commits on top of `pushed` if a forced push has replaced those beneath them."""
    published = task["pull_request"]
    trunk_tip = refs.on_remote(refs.trunk) or ""
    unpushed = stack.commits_outside(ws.repo, head, pushed, trunk_tip)
    dropped = [each for each in unpushed if each in published["heads"]]
    if not dropped:
        return head
    task_id = task["task_id"]
    theirs = f"{refs.remote}/{published['branch']}"
    cause = f"a forced push has taken {dropped[0][:10]} off {theirs}"
    hint = f"on its branch, run `git rebase --onto {theirs} {dropped[0][:12]}`, and settle any conflicts"
    error = LandingError(f"{cause}, and {task_id} still builds on it", hint, task_id=task_id)
    if not may_rewrite:
        raise error
    placement = stack.Placement(published["branch"], pushed, trunk_tip, dropped[:1], needs_move=True)
    try:
        moved = (
            pushed if head == dropped[0] else stack.move(ws.repo, task, placement, head, ws.run(_me), True)
        )
    except LandingError as conflict:
        error.details |= conflict.details
        raise error from None
    ws.warn(f"{cause}, so only the later commits of {task_id} are published")
    return moved


@query
def _me(view: View) -> str:
    return view.me


def _move_onto(
    ws: WorkspaceProtocol,
    refs: Branches,
    task: Task,
    head: str,
    base: str,
    may_rewrite: bool,
    onto_latest: bool,
) -> tuple[str, Sequence[Concern]]:
    """Return the commit to push, which is `head` or the same work moved onto its base, and its new concerns."""
    task_id = task["task_id"]
    placement = ws.run(stack.place, task, head, base)
    unpushed = _shares_unpushed_commits(ws.repo, refs, head)
    if unpushed and not may_rewrite:
        raise LandingError(
            f"the branch of {task_id} has commits of your {refs.trunk} that {refs.remote} lacks",
            f"push those first, or leave them out: git rebase --onto {refs.remote}/{refs.trunk} {refs.trunk}",
            task_id=task_id,
        )
    cleaned = ws.run(withdrawn.take_out, task, placement, head, may_rewrite)
    if cleaned.head:
        head = cleaned.head
        if not cleaned.concerns:
            ws.warn(f"{task_id} is published without withdrawn code of {cleaned.owners}")
    elif placement.needs_move or onto_latest:
        head = stack.move(ws.repo, task, placement, head, ws.run(_me), may_rewrite)
    if unpushed:
        ws.warn(f"{task_id} is published without the commits of your {refs.trunk} that {refs.remote} lacks")
    if ws.repo.is_ancestor(head, placement.base_tip):
        hint = f"if its work is on the trunk: tur task land {task_id} --mark"
        raise LandingError(f"{task_id} has no commits that {base} lacks", hint, task_id=task_id)
    return head, cleaned.concerns


def _shares_unpushed_commits(repo: Repo, refs: Branches, head: str) -> bool:
    """Return whether `head` has commits of the local trunk that the remote's trunk lacks."""
    local = refs.local(refs.trunk)
    fork = repo.run("merge-base", head, local).text if local else ""
    return bool(fork) and not repo.is_ancestor(fork, refs.on_remote(refs.trunk) or "")


def _move_local_branch(ws: WorkspaceProtocol, plan: _Plan) -> bool:
    """Move the local branch to the planned commit, unless it has a later task's work. Return whether it moved."""
    repo = ws.repo
    task = plan.task
    local = repo.commit_of(f"refs/heads/{plan.branch}")
    if local is None or local == plan.head:
        return False
    if not (local in stack.heads_of(task) or repo.is_ancestor(local, plan.given)):
        return False
    if task["status"] != COMPLETED and holder_id(task) not in (None, ws.run(_me)):
        message = f"{holder_id(task)} is at work on {plan.branch}, which would have to move"
        raise LandingError(message, "publish it once it is completed", task_id=task["task_id"])
    # The step in between puts the remote's commits in the reflog, which later allows a forced push over them.
    for old, new in itertools.pairwise(dict.fromkeys((local, plan.given, plan.head))):
        pushed_work.move_branch(repo, plan.branch, old, new)
    return True


def _push(ws: WorkspaceProtocol, plan: _Plan) -> None:
    """Move the local branch and then the remote's. After a crash in between, the next push follows the local one."""
    has_moved = _move_local_branch(ws, plan)
    pushed = plan.refs.on_remote(plan.branch)
    if pushed == plan.head:
        return
    is_forced = pushed and not ws.repo.is_ancestor(pushed, plan.head)
    if is_forced:
        kept_versions.keep(ws, plan.task)
    try:
        remote.push(plan.refs, plan.head, plan.branch, replaces=pushed if is_forced else None)
    except ForgeError:
        if has_moved:
            pushed_work.move_branch(ws.repo, plan.branch, plan.head, plan.given)
        raise


def _open_or_update(forge: Forge, task: Task, branch: str, base: str, draft: bool) -> PullRequest:
    body = description.generate(task, forge)
    is_unfinished = task["status"] != COMPLETED
    pull = forge.find_open(branch)
    if pull is None:
        try:
            return forge.open(branch, base, description.title(task), body, draft or is_unfinished)
        except ForgeError as error:
            pull = None if "retry_seconds" in error.details else forge.find_open(branch)
            if pull is None:  # otherwise another clone was quicker
                raise
    new_base = None if pull.base == base else base
    new_body = description.updated(pull.body, body)
    if new_base or new_body:
        forge.edit(pull.number, new_base, new_body)
    published = task.get("pull_request")
    if pull.is_draft and not (draft or is_unfinished) and published and published["draft"]:
        forge.mark_ready(pull.number)
    return pull


@write("task.publish", Reach.SOON)
def _record(tx: Transaction, plan: _Plan, pull: PullRequest, draft: bool) -> Task:
    before = plan.task
    task_id = before["task_id"]
    task = lookup.get(tx, task_id)
    old = task.get("pull_request")
    completed_at = completion_of(before).get("at")
    work = landing_of(before)
    new: Published = {
        "number": pull.number,
        "url": pull.url,
        "state": "open",
        "ci": None,
        "review": pull.review,
        "failures": [],
        "comments": [],
        "branch": plan.branch,
        "base": plan.base,
        "draft": draft or before["status"] != COMPLETED,
        "heads": feedback.with_head(
            old["heads"] if old else [], work["head"] if work else "", plan.given, plan.head
        ),
        "completed_at": completed_at,
        "merge_commit": None,
        "at": tx.stamp,
        "handled": [],
        "failed_rounds": 0,
        "problem": None,
    }
    if old and old["number"] == pull.number:
        new |= {"handled": old["handled"], "comments": old["comments"], "failed_rounds": old["failed_rounds"]}
        if old.get("has_had_ci"):
            new["has_had_ci"] = True
        if "merge_asked" in old:
            new["merge_asked"] = old["merge_asked"]
        if old["heads"][-1] == plan.head:
            new |= {"ci": old["ci"], "failures": old["failures"]}
            if old.get("is_unchanged"):
                new["is_unchanged"] = True
        if completed_at and old["completed_at"] != completed_at:
            if plan.given == old["heads"][-1] and any(map(needs_work, old["comments"])):
                new["is_unchanged"] = True
            answered = [each["id"] for each in old["comments"]]
            new |= {"handled": [*old["handled"], *answered][-_MAX_HANDLED:], "comments": []}
    if old and new | {"at": old["at"]} == old:
        return landing_state.current(tx, [task])[0]
    tx.did(f"publishes {task_id} as {pull.url}", task_id)
    return tx.put(TASK, _with_moved_landing(tx, task, plan) | {"pull_request": new})


@write("task.publish")
def _record_move(tx: Transaction, plan: _Plan) -> None:
    task_id = plan.task["task_id"]
    tx.did(f"moves {task_id} onto {plan.base}", task_id)
    tx.put(TASK, _with_moved_landing(tx, lookup.get(tx, task_id), plan))


def _with_moved_landing(view: View, task: Task, plan: _Plan) -> Task:
    """Return the task with its landing at the planned commit, unless it has been reopened meanwhile."""
    work = landing_of(plan.task)
    if work is None or completion_of(task) != completion_of(plan.task):
        return task
    fork = view.repo.must("merge-base", plan.head, own_commits.branches(view).on_remote(plan.base) or "").text
    moved = landing_state.moved(view, task, work, fork, plan.head)
    return task | {"landing": moved | {"stage": None, "error": None}}
