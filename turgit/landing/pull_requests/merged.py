"""Decides what a merged pull request means for its task.

The forge only says where to look. A task is recorded as landed if git shows that the remote's trunk has its work.
"""

from __future__ import annotations

from turgit.errors import LandingError
from turgit.forges.base import PullRequest
from turgit.git import Repo, merge_detection, merging, revert_detection
from turgit.git.branches import Branches
from turgit.git.revert_detection import Change
from turgit.landing import stages
from turgit.landing.pull_requests import remote, stack
from turgit.model.landing import LANDED, UNLANDED, Landing
from turgit.model.task import COMPLETED, TASK, Task, is_published, landing_of
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.commits import landing_state, on_trunk, own_commits


def head_of(refs: Branches, pull: PullRequest) -> str:
    """Return the last commit that a pull request merged, and fetch it.

    Gitea goes on reporting the branch's tip as the head, although later commits were never merged.
    """
    if merge_detection.contains_work(refs.repo, pull.merge_commit, pull.head):
        return pull.head
    return remote.fetch_pull_head(refs, pull.number) or pull.head


def record_landing(tx: Transaction, task: Task) -> None:
    """Record a task as landed if its pull request's merge has put its work on the trunk."""
    published = task["pull_request"]
    commit = published["merge_commit"]
    if commit and merge_detection.contains_work(tx.repo, commit, published["heads"][-1]):
        _land(tx, task, commit)


def settle_stacks(tx: Transaction) -> None:
    """Decide about each task that was merged into another task's branch, once that branch is merged too."""
    trunk = own_commits.branches(tx).trunk
    for task in tx.find(TASK, landing=UNLANDED):
        branch = stack.merged_into(task, trunk)
        lower = tx.last(TASK, published_on=branch) if branch else None
        if lower and _settle(tx, task, lower):
            settle_stacks(tx)  # other tasks may have been merged into this one's branch
            return


def _settle(tx: Transaction, task: Task, lower: Task) -> bool:
    """Land a task with the one beneath, or have it published again. Return False if it still has to wait."""
    repo = tx.repo
    state = lower["pull_request"]["state"]
    below = landing_of(lower)
    commit = below["commit"] if below and below["state"] == LANDED else None
    if state == "open" or not (commit or state == "merged"):
        return False
    if not commit and lower["status"] == COMPLETED and not is_published(lower):
        return False  # the branch gets another pull request, which carries this task too
    lower_head = lower["pull_request"]["heads"][-1]
    merge_commit = task["pull_request"]["merge_commit"] or ""
    target = commit or lower_head
    # Later commits on the lower branch may have changed the task's lines, so the history counts too.
    is_carried = (
        state == "merged"
        and repo.is_ancestor(merge_commit, lower_head)
        and not _is_undone(repo, task, merge_commit, lower_head, target)
    )
    if not (is_carried or _has_changes_of(tx, target, task)):
        _publish_again(tx, task)
        return True
    return bool(commit and _land(tx, task, commit))


def _is_undone(repo: Repo, task: Task, merge_commit: str, lower_head: str, target: str) -> bool:
    """Return whether a task's merge was reverted on the lower branch, or `target` has none of its changes."""
    change = Change(f"{merge_commit}^", merge_commit, [merge_commit])
    if revert_detection.find_revert(repo, lower_head, merge_commit, change, task["task_id"]):
        return True
    return bool(repo.commit_of(target)) and revert_detection.lacks_all_of(repo, target, change)


def _has_changes_of(view: View, commit: str, task: Task) -> bool:
    """Return whether a commit has all of a task's own published changes, whatever its history is."""
    repo = view.repo
    work = landing_of(task)
    head = task["pull_request"]["heads"][-1]
    base = work.get("base") if work else None
    if not (base and all(map(repo.commit_of, (commit, base, head)))):
        return False
    try:
        return bool(merging.has_change(repo, commit, own_commits.net_base(view, base, head), head))
    except LandingError:
        return False


def _land(tx: Transaction, task: Task, commit: str) -> bool:
    """Record the commit that has a task's merged work, if the trunk has it. Return whether the task has changed."""
    refs = own_commits.branches(tx)
    work = landing_of(task)
    if not (work and is_published(task) and tx.repo.is_ancestor(commit, refs.on_remote(refs.trunk) or "")):
        return False
    if work["state"] == UNLANDED:
        work = _without_late_merges(tx, task, work)
        if _has_unmerged_commits(refs, task, work):
            _publish_again(tx, task)
            return True
    now = on_trunk.with_true_state(tx, task, work | {"commit": commit}, refs.trunk_tips)
    if now["state"] == LANDED:
        stages.record_landed(tx, task["task_id"], work, commit)
    elif now != work:
        tx.did(f"sees that {task['task_id']} was merged and then reverted", task["task_id"])
        tx.put(TASK, task | {"landing": now | {"changed_at": tx.stamp}})
    return True


def _without_late_merges(view: View, task: Task, work: Landing) -> Landing:
    """Return the landing at the merged commit, if other tasks were merged into its branch after that."""
    published = task["pull_request"]
    head = published["heads"][-1]
    if work["head"] == head or not view.repo.is_ancestor(head, work["head"]):
        return work
    for other in view.find(TASK, landing=UNLANDED):
        is_stacked = "pull_request" in other and other["pull_request"]["base"] == published["branch"]
        if (
            is_stacked
            and _has_changes_of(view, work["head"], other)
            and not _has_changes_of(view, head, other)
        ):
            return landing_state.moved(view, task, work, work.get("base", head), head)
    return work


def _has_unmerged_commits(refs: Branches, task: Task, work: Landing) -> bool:
    """Return whether a task has work that its pull request lacked when it was merged."""
    published = task["pull_request"]
    heads = published["heads"]
    for commit in {work["head"], refs.local(published["branch"]) or work["head"]}:
        # A commit that was published, and is no longer on the remote's branch, was replaced on purpose.
        is_replaced = commit in heads and not is_on_branch(refs, task, commit)
        if not (is_replaced or merge_detection.contains_work(refs.repo, heads[-1], commit)):
            return True
    return False


def is_on_branch(refs: Branches, task: Task, commit: str) -> bool:
    """Return whether the remote's branch of a task's pull request has a commit."""
    return refs.repo.is_ancestor(commit, refs.on_remote(task["pull_request"]["branch"]) or "")


def _publish_again(tx: Transaction, task: Task) -> None:
    tx.did(f"sees that {task['task_id']} needs another pull request", task["task_id"])
    tx.put(TASK, task | {"pull_request": task["pull_request"] | {"completed_at": None, "at": tx.stamp}})
