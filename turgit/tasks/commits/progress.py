"""What git shows of an open task: its worktree, its commits and its uncommitted files."""

from __future__ import annotations

from turgit import text
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import TASK, Task, files_named_by, holder_id
from turgit.privacy import outgoing
from turgit.store.view import View
from turgit.tasks.claims import edit_records
from turgit.tasks.commits import branch_names, own_commits, task_worktree


def is_own_branch(view: View, task: Task, branch: str | None) -> bool:
    """Return whether the branch is used for this task alone."""
    if branch_names.contains_task_id(branch, task["task_id"]):
        return True
    is_dedicated = branch_names.is_topic(branch) and branch != view.setting("landing.trunk")
    return is_dedicated and all(
        each["task_id"] == task["task_id"] for each in view.scan(TASK, branch=branch, limit=2)
    )


def worktree_of(view: View, task: Task) -> Repo | None:
    """Return the worktree in which the task is worked on, if this clone has it."""
    branch = task.get("branch")
    is_mine = view.is_me(holder_id(task) or task["last_holder"])
    if is_mine and not branch_names.is_topic(branch):
        return working_tree.open_worktree(view.repo, view.repo.worktree)
    if not (is_mine or branch_names.is_topic(branch)) and view.context.is_shared():
        return None  # every clone has the trunk, so the work may be in another clone
    return working_tree.open_for_branch(view.repo, branch) or task_worktree.made_for(view, task)


def commits(view: View, task: Task, tip: str | None, limit: int = 20) -> list[str]:
    """Return the task's commits up to `tip` as one line each, newest first.

    Those are the commits with its trailer and, on a branch of its own, those without any.
    """
    if tip is None:
        return []
    is_dedicated = is_own_branch(view, task, task.get("branch")) and own_commits.branches(view).trunk_tips
    # The date bounds the walk, with a day to spare for clocks that differ.
    since = f"--since={task.get('created_at', '2000-01-01')[:10]} 00:00 +1400"
    bounds = [f"^{each}" for each in own_commits.branches(view).trunk_tips] if is_dedicated else [since]
    shape = "--format=%(trailers:key=Tur-Task,valueonly,separator=%x20)|%h %s"
    command = ("log", "--no-merges", "--no-show-signature", "-z", "-500", shape, *bounds, tip, "--")
    log = working_tree.cached(command, lambda: view.repo.run(*command))
    names = {task["task_id"].lower(), *([""] if is_dedicated else [])}
    rows = (each.partition("|") for each in log.fields())
    return [
        text.printable(outgoing.one_line(line, 120)) for named, _, line in rows if named.lower() in names
    ][:limit]


def reads_whole_worktree(view: View, task: Task, place: Repo) -> bool:
    """Return whether every uncommitted file in a worktree counts as the task's."""
    return not files_named_by(task) or is_own_branch(view, task, place.branch)


def uncommitted(view: View, task: Task, place: Repo) -> list[str]:
    """Return the task's uncommitted files in a worktree, with new and deleted ones marked as such."""
    if not reads_whole_worktree(view, task, place):
        named = files_named_by(task)
        edited = {each.path for each in edit_records.recorded(place) if each.task_id == task["task_id"]}
        changes = working_tree.uncommitted(place, [*named, *sorted(edited)])
        changes = [
            each for each in changes if each.path in edited or path_patterns.any_covers(named, each.path)
        ]
    else:
        changes = working_tree.uncommitted(place)
    return [_labelled(each) for each in changes]


def _labelled(change: working_tree.Change) -> str:
    if not change.base:
        return f"{change.path} (new)"
    return change.path if change.mode else f"{change.path} (deleted)"
