"""Refuses to let a runner's agent complete a task that is only partly done.

Any other caller gets a warning, and can commit afterwards. Nobody reads a warning to an unattended agent.
"""

from __future__ import annotations

import shlex

from turgit import text
from turgit.errors import EvidenceError
from turgit.git import Repo, working_tree
from turgit.model.task import Task
from turgit.store.view import View
from turgit.tasks import tool_outputs
from turgit.tasks.dependencies import epics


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
        raise EvidenceError(
            f"{task_id} is not done while these files are uncommitted: {text.list_first(files, 10)}",
            "commit what belongs to the task, and delete or restore the rest; then: tur task complete",
            task_id=task_id,
            files=files[:200],
        )


def _uncommitted_work(repo: Repo) -> list[str]:
    """Return the changed and new files that git doesn't ignore, except what a set-up or a check has written."""
    changed = [each.path for each in working_tree.uncommitted(repo) if each.is_tracked]
    return [text.printable(path) for path in (*changed, *tool_outputs.new_files(repo))]
