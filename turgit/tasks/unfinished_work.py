"""Refuses to let a runner's agent complete a task that is only partly done.

Any other caller gets a warning, and can commit afterwards. Nobody reads a warning to an unattended agent.
"""

from __future__ import annotations

import shlex

from turgit import text
from turgit.errors import EvidenceError
from turgit.git import Repo, merging, working_tree
from turgit.model.task import Task, baseline_of
from turgit.store import worktree_records
from turgit.store.view import View
from turgit.tasks import tool_outputs
from turgit.tasks.commits import own_commits, task_worktree
from turgit.tasks.dependencies import epics

_FEW_BRANCHES = 12  # up to here, asking the index about each branch is quicker than starting git


def require_none(view: View, task: Task) -> None:
    """Raise EvidenceError if the task has open parts or uncommitted work, or the caller has left its worktree."""
    task_id = task["task_id"]
    parts = epics.open_parts(view, task)
    if parts:
        raise EvidenceError(
            f"{task_id} is not done while it has open parts: {text.list_first(parts, 10)}",
            'leave them to other agents, and the task goes on after them: tur task handover -n "WHAT IS LEFT"',
            task_id=task_id,
        )
    repo = working_tree.open_for_branch(view.repo, task.get("branch")) or view.repo
    if repo.root != view.repo.root:  # what it changed here would be left behind
        raise EvidenceError(
            f"{task_id} is worked on in {repo.root}, and changes in {view.repo.root} are no part of it",
            f"move any changes of yours there and commit them; then: tur -C {shlex.quote(repo.root)} task complete",
            task_id=task_id,
        )
    files = _uncommitted_work(repo) if repo.worktree else []
    if files:
        # Deleting a file makes the baseline's result stale. What the baseline then builds again doesn't count.
        verify = "tur task verify && " if baseline_of(task).get("command") else ""
        raise EvidenceError(
            f"{task_id} is not done while these files are uncommitted: {text.list_first(files, 10)}",
            "commit what belongs to the task, and delete or restore the rest, such as build output; "
            f"then: {verify}tur task complete",
            task_id=task_id,
            files=files[:200],
        )


def check_other_branches(view: View, task: Task, branch: str | None, head: str) -> None:
    """Refuse, or warn, if the caller has committed work for the task on a branch that won't land with `head`."""
    repo, task_id = view.repo, task["task_id"]
    started = worktree_records.read_all(view.local).values()
    of_other_tasks = {each.get("branch") for each in started if each.get("task_id") not in (None, task_id)}
    others = set(own_commits.branches(view).local_names()) - {branch, task.get("branch"), *of_other_tasks}
    if len(others) <= _FEW_BRANCHES and not any(task_worktree.is_free(view, task, name) for name in others):
        return
    trailers = "%(trailers:key=Tur-Task,key=Tur-Agent,valueonly,separator=%x20)"
    shape = f"--format=%(refname:lstrip=2) %(objectname) {trailers}"
    listed = repo.run("for-each-ref", shape, "refs/heads").text
    left = [
        name
        for name, tip, *owners in map(str.split, listed.splitlines())
        if {task_id.lower(), view.me.lower()} <= set(map(str.lower, owners))
        if tip != head and name not in (branch, task.get("branch"))
        if task_worktree.is_free(view, task, name) and _adds_to(repo, head, tip)
    ]
    if not left:
        return
    message = f"{task_id} has commits on {text.list_first(left)}, which won't land with {branch or head[:10]}"
    name = shlex.quote(left[0])
    hint = f"if they belong to it: git merge {name}; if they are abandoned: git branch -D {name}"
    if view.caller.assignment:
        raise EvidenceError(message, f"{hint}; then: tur task complete", task_id=task_id)
    view.warn(f"{message}; {hint}")


def _adds_to(repo: Repo, head: str, tip: str) -> bool:
    """Return whether merging `tip` would change `head`. A branch that was squashed or copied into it would not."""
    if not repo.run("merge-base", head, tip).ok:
        return True
    merged = merging.merge(repo, head, tip)
    return bool(merged.conflicts) or merged.tree != repo.tree_of(head)


def _uncommitted_work(repo: Repo) -> list[str]:
    """Return the changed and new files that git doesn't ignore, except what a set-up or a check has written."""
    changed = [each.path for each in working_tree.uncommitted(repo) if each.is_tracked]
    return [text.printable(path) for path in (*changed, *tool_outputs.new_files(repo))]
