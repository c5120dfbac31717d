"""What git knows of the work on a task: its commits, its uncommitted files, and whether its evidence still holds."""

from __future__ import annotations

from turgit import text
from turgit.git import Repo
from turgit.model.task import TASK, Task, files_named_by, holder_id
from turgit.privacy import outgoing
from turgit.store.view import View
from turgit.tasks.commits import branch_names


def is_own_branch(view: View, task: Task, branch: str | None) -> bool:
    """Whether all that is done on the branch is this task's."""
    if branch_names.names(branch, task["task_id"]):
        return True
    is_apart = branch_names.is_topic(branch) and branch != view.setting("landing.trunk")
    return is_apart and all(
        each["task_id"] == task["task_id"] for each in view.scan(TASK, branch=branch, limit=2)
    )


def place_of(view: View, task: Task) -> Repo | None:
    """The worktree in which it is worked on, if this clone has that."""
    from turgit.git import working_tree

    branch, is_mine = task.get("branch"), view.is_me(holder_id(task) or task["last_holder"])
    if is_mine and not branch_names.is_topic(branch):
        return working_tree.other(view.repo, view.repo.worktree)
    if not (is_mine or branch_names.is_topic(branch)) and view.context.is_shared():
        return None  # every clone has that branch
    return working_tree.of_branch(view.repo, branch)


def commits(view: View, task: Task, tip: str | None, limit: int = 20) -> list[str]:
    """Its commits up to a tip, newest first: those with its trailer, and on a branch of its own those with none."""
    from turgit.git import working_tree
    from turgit.tasks.commits import own_commits

    if tip is None:
        return []
    is_apart = is_own_branch(view, task, task.get("branch")) and own_commits.branches(view).trunk_tips
    # The date bounds the walk, with a day to spare for clocks that differ.
    since = f"--since={task.get('created_at', '2000-01-01')[:10]} 00:00 +1400"
    bounds = [f"^{each}" for each in own_commits.branches(view).trunk_tips] if is_apart else [since]
    shape = "--format=%(trailers:key=Tur-Task,valueonly,separator=%x20)|%h %s"
    question = ("log", "--no-merges", "--no-show-signature", "-z", "-500", shape, *bounds, tip, "--")
    log = working_tree.remembered(question, lambda: view.repo.run(*question))
    names = {task["task_id"].lower(), *([""] if is_apart else [])}
    rows = (each.partition("|") for each in log.fields())
    return [
        text.printable(outgoing.one_line(line, 120)) for named, _, line in rows if named.lower() in names
    ][:limit]


def uncommitted(view: View, task: Task, place: Repo) -> list[str]:
    """Its uncommitted files, each with what was done to it."""
    from turgit.git import path_patterns, working_tree
    from turgit.tasks.claims import edit_records

    if (named := files_named_by(task)) and not is_own_branch(view, task, place.branch):
        edited = {each.path for each in edit_records.recorded(place) if each.task_id == task["task_id"]}
        changes = working_tree.uncommitted(place, [*named, *sorted(edited)])
        changes = [
            each for each in changes if each.path in edited or path_patterns.any_covers(named, each.path)
        ]
    else:
        changes = working_tree.uncommitted(place)
    return [
        each.path + ("" if each.base and each.mode else " (deleted)" if each.base else " (new)")
        for each in changes
    ]
