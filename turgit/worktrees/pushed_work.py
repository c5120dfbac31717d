"""Brings a task's branch up to what was pushed for it: by a reviewer, by another clone, or as a backup."""

from __future__ import annotations

from turgit import git, text
from turgit.errors import LandingError
from turgit.git import Repo, transfers, working_tree
from turgit.model.task import Task, has_open_pull_request, holder_id
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.commits import own_commits
from turgit.tasks.commits.fetching import backup_ref
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS


@query
def fetch_backup(view: View, task: Task) -> str | None:
    """Fetch the task's backup, and return its commit. None if there is none."""
    ref = backup_ref(task)
    transfers.fetch_ref(own_commits.branches(view), ref, ref, view.setting("sync.timeout"))
    return view.repo.commit_of(ref)


def _was_begun_by_another(view: View, task: Task, before: Task | None) -> bool:
    """Return whether the task had its branch before this claim, in a repository with a remote."""
    is_resumed = before and before.get("branch") == task["branch"] and not view.is_me(holder_id(before))
    return bool(is_resumed and own_commits.branches(view).remote)


@query
def catch_up(view: View, task: Task, before: Task | None) -> None:
    """Move a task's existing local branch to the newest commits on the remote, where nothing is lost by that."""
    branch = task["branch"] or ""
    if not _was_begun_by_another(view, task, before):
        return
    refs = own_commits.branches(view)
    published = task.get("pull_request")
    if not refs.local(branch) or (published and published["state"] == "merged"):
        return
    transfers.fetch(refs, branch, view.setting("sync.timeout"))
    pushed = {f"{refs.remote}/{branch}": refs.again().on_remote(branch)}
    if view.context.is_shared():
        pushed[backup_ref(task)] = fetch_backup(view, task)
    for name, commit in pushed.items():
        step = _follow if name == backup_ref(task) else follow_branch
        problem = step(view.repo, task, branch, commit)
        if problem:
            view.warn(f"{name} has new commits, but {problem}: git merge {name}")


@query
def backed_up_commit(view: View, task: Task, before: Task | None) -> str | None:
    """Return the commit at which a new local branch continues another clone's backup, if that is the newest work."""
    if not (_was_begun_by_another(view, task, before) and view.context.is_shared()):
        return None
    backup = fetch_backup(view, task)
    if backup is None:
        return None
    refs = own_commits.branches(view)
    transfers.fetch(refs, task["branch"] or "", view.setting("sync.timeout"))
    handover = before["handover"] if before else None
    others = (refs.again().on_remote(task["branch"]), handover and handover.get("head"), *refs.trunk_tips)
    return None if any(view.repo.is_ancestor(backup, each) for each in others if each) else backup


def follow_branch(repo: Repo, task: Task, branch: str, pushed: str | None) -> str | None:
    """Move a local branch to the remote's, even back if somebody has removed commits from its pull request."""
    local = repo.commit_of(f"refs/heads/{branch}")
    was_published = has_open_pull_request(task) and local in task["pull_request"]["heads"]
    if local and pushed and was_published and not repo.is_ancestor(local, pushed):
        return _try_move(repo, branch, local, pushed)
    return _follow(repo, task, branch, pushed)


def _follow(repo: Repo, task: Task, branch: str, pushed: str | None) -> str | None:
    """Move a local branch to a pushed commit, unless it has work of its own. Return the reason if it stays behind."""
    local = repo.commit_of(f"refs/heads/{branch}")
    if not local or not pushed or has_contained(repo, branch, pushed):
        return None
    published = task.get("pull_request")
    if not (repo.is_ancestor(local, pushed) or (published and local in published["heads"])):
        return "so has this branch. Merge them"
    return _try_move(repo, branch, local, pushed)


def _try_move(repo: Repo, branch: str, local: str, pushed: str) -> str | None:
    try:
        move_branch(repo, branch, local, pushed)
    except LandingError:
        return "uncommitted changes are in their way. Commit those, and then"
    return None


def has_contained(repo: Repo, branch: str, commit: str) -> bool:
    """Return whether a local branch has a commit, or once had it. Whoever dropped it then meant to."""
    ref = f"refs/heads/{branch}"
    tips = [ref, *repo.run("rev-list", "--walk-reflogs", "-200", ref, "--").text.split()]
    missing = repo.run("rev-list", "-1", commit, "--not", *tips, "--")
    return missing.ok and not missing.text


def move_branch(repo: Repo, branch: str, old: str | None, new: str) -> None:
    """Move a local branch, with its worktree if it has one. Uncommitted changes are kept, or else nothing moves."""
    ref = f"refs/heads/{branch}"
    place = working_tree.open_for_branch(repo, branch)
    if place and repo.commit_of(ref) == old:
        place.run("update-index", "-q", "--refresh")
        done = place.run(*git.NO_HOOKS, "reset", "--quiet", "--keep", new, timeout=GIT_TIMEOUT_SECONDS)
    else:
        done = repo.run(*git.NO_HOOKS, "update-ref", "--create-reflog", ref, new, old or "")
    if not done.ok:
        raise LandingError(
            f"git can't move {branch}: {text.one_line(done.error, 300)}",
            "commit or discard the changes in its worktree, and try again",
        )
