"""Follows a task's code when its agent leaves the task's branch: to another branch, or to a detached HEAD."""

from __future__ import annotations

import os
from typing import NamedTuple

from turgit import git, text
from turgit.errors import InvalidTransitionError
from turgit.git import Repo, working_tree
from turgit.model.task import TASK, Task
from turgit.store import worktree_records
from turgit.store.view import View
from turgit.tasks.commits import branch_names, own_commits

# Files in a worktree's git folder that exist while a command is unfinished there.
_COMMANDS_BY_FILE = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Location(NamedTuple):
    """Where a task's commits are."""

    branch: str | None
    """None on a detached HEAD in the user's own checkout, which is left as it is."""
    head: str
    detached_in: Repo | None = None
    """The worktree that is at `head` on no branch, until `attach` puts it on `branch`."""


def made_for(view: View, task: Task) -> Repo | None:
    """Return the worktree that `task start` gave the task in this clone, whatever is checked out there now."""
    return view.once(f"worktree of {task['task_id']}", lambda: _open_worktree_of(view, task))


def _open_worktree_of(view: View, task: Task) -> Repo | None:
    for path, record in worktree_records.read_all(view.local).items():
        if record.get("task_id") == task["task_id"] and record.get("stage") == "ready":
            there = working_tree.open_worktree(view.repo, path)
            if there:
                return there
    return None


def unfinished_command(there: Repo) -> str | None:
    """Return the git command, such as "rebase", that has stopped in a worktree and waits to be continued."""
    found = (
        what for name, what in _COMMANDS_BY_FILE.items() if os.path.exists(os.path.join(there.git_dir, name))
    )
    return next(found, None)


def require_finished(view: View, task: Task) -> None:
    """Refuse while a rebase, a merge or a cherry-pick has left only a part of the task's commits in its worktree."""
    there = made_for(view, task)
    command = there and unfinished_command(there)
    if there and command:
        raise InvalidTransitionError(
            f"`git {command}` is unfinished in the worktree of {task['task_id']}",
            f"in {there.root}, {how_to_finish(command)}",
            task_id=task["task_id"],
        )


def how_to_finish(command: str) -> str:
    """Return the two ways out of an unfinished git command."""
    return f"settle its conflicts and run `git {command} --continue`, or run `git {command} --abort`"


def locate(view: View, task: Task) -> Location | None:
    """Return where a task's commits are, if that is no longer the topic branch which the task names."""
    recorded = task.get("branch")
    if not recorded or recorded == view.repo.branch or not branch_names.is_topic(recorded):
        return None
    refs = own_commits.branches(view)
    tip = refs.local(recorded)
    there = made_for(view, task)
    is_managed = there is not None
    if not is_managed and _is_tasks_commit(view, task, view.repo.head):
        there = view.repo
    if there is None:
        return None if tip else _renamed(view, task)
    head, branch = there.head, there.branch
    if not head or branch == recorded or unfinished_command(there):
        return None
    if branch and not is_free(view, task, branch):
        return None
    is_ahead = tip is None or view.repo.is_ancestor(tip, head)
    if tip and not is_ahead and own_commits.own_work(view, task, tip):
        if not is_managed or view.repo.is_ancestor(head, tip) or not own_commits.own_work(view, task, head):
            return None  # the agent is looking at another commit, or doing other work
        left = view.repo.run("log", "--cherry-pick", "--right-only", "--format=%h", f"{head}...{tip}", "--")
        if left.text:
            view.warn(
                f"{task['task_id']} goes on from {branch or head[:10]}, without these commits of {recorded}: "
                f"{text.list_first(left.text.split())}"
            )
    if branch or not is_managed:
        return Location(branch, head)
    is_movable = is_ahead and working_tree.open_for_branch(view.repo, recorded) is None
    return Location(recorded if is_movable else f"{recorded}-{head[:7]}", head, there)


def attach(location: Location) -> None:
    """Put a detached worktree on the location's branch. Its files don't change."""
    if location.detached_in:
        ref = f"refs/heads/{location.branch}"
        location.detached_in.must(*git.NO_HOOKS, "update-ref", "-m", "tur: follow HEAD", ref, location.head)
        location.detached_in.must(*git.NO_HOOKS, "symbolic-ref", "HEAD", ref)
        location.detached_in.refresh()


def is_free(view: View, task: Task, branch: str) -> bool:
    """Return whether a branch is neither the trunk nor another task's."""
    if not branch_names.is_topic(branch) or branch == own_commits.branches(view).trunk:
        return False
    users = [*view.scan(TASK, branch=branch), branch_names.named_task(view, branch)]
    if branch_names.contains_task_id(branch, task["task_id"]):
        users.pop()
    return all(each is None or each["task_id"] == task["task_id"] for each in users)


def _is_tasks_commit(view: View, task: Task, commit: str | None) -> bool:
    """Return whether a commit has the task's trailer, and is not on the trunk."""
    listed = own_commits.log(view, commit, own_commits.branches(view).trunk_tips, "-1") if commit else []
    return any(each.task_id == task["task_id"].lower() for each in listed)


def _renamed(view: View, task: Task) -> Location | None:
    """Return the branch that the task's branch was renamed to, as git's reflogs tell."""
    renamed = ("--fixed-strings", f"--grep-reflog=renamed refs/heads/{task.get('branch')} to ")
    found = view.repo.run("log", "--walk-reflogs", "--branches", *renamed, "-1", "--format=%gD", "--").text
    branch = found.rpartition("@{")[0].removeprefix("refs/heads/")
    head = own_commits.branches(view).local(branch)
    return Location(branch, head) if head and is_free(view, task, branch) else None
