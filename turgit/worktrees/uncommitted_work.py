"""Brings a task's uncommitted work into its worktree: from a handover, the caller's checkout, or a snapshot."""

from __future__ import annotations

from turgit import text
from turgit.errors import ValidationError
from turgit.git import path_patterns, working_tree
from turgit.model.task import Task, files_named_by
from turgit.store import worktree_records
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks.handover import receive, takeover
from turgit.tasks.snapshots import automatic, file_copies, storage


def bring(caller: WorkspaceProtocol, there: WorkspaceProtocol, task: Task, before: Task | None) -> None:
    """Put the task's uncommitted work in the worktree `there`. `before` is the task as it was before the claim."""
    is_new_worktree = worktree_records.get(caller.store.local, there.repo.root).get("unused", False)
    carried = task["handover"].get("changes") if task["handover"] else None
    if carried and not carried.get("applied"):
        there.run(receive.accept, task_id=task["task_id"], apply=True)
    elif before:
        was_begun_by_caller = before.get("branch") == caller.repo.branch != task["branch"]
        if was_begun_by_caller and caller.repo.worktree and is_new_worktree and not carried:
            _copy_from_checkout(caller, there, task)
        if before.get("branch") or task.get("earlier_work"):
            there.run(_restore_snapshot, task, is_new_worktree)
    if is_new_worktree:
        worktree_records.update(caller.store.local, there.repo.root, unused=False)


def _copy_from_checkout(caller: WorkspaceProtocol, there: WorkspaceProtocol, task: Task) -> None:
    """Copy the uncommitted changes to the task's files from the caller's checkout."""
    copies = [
        file_copies.read(caller.repo, change)
        for change in working_tree.uncommitted(caller.repo)
        if path_patterns.any_covers(files_named_by(task), change.path) and not change.is_submodule
    ]
    if copies:
        hint = f"commit or discard those in {caller.repo.root}, and run this again"
        file_copies.apply(there.repo, file_copies.to_apply(there.repo, copies, hint), hint)
        caller.warn(
            f"copied the uncommitted {text.list_first([each.path for each in copies])} to the new worktree. "
            "Discard them here, or they will be in the way of the landing"
        )


@query
def _restore_snapshot(view: View, task: Task, is_new_worktree: bool) -> None:
    """Restore what the last holder left uncommitted, or the caller's own last snapshot if it lost its worktree."""
    task_id = task["task_id"]
    work = takeover.latest(task)
    own = storage.sightings(view.repo, 1, agent_id=view.me, task_id=task_id)
    is_latest = bool(own) and own == storage.sightings(view.repo, 1, task_id=task_id)
    if work and not (is_latest and own[0]["branch"] == task["branch"]):
        if not work["uncommitted"]:
            return  # whatever its snapshot holds has been committed or deleted since
        agent_id, branch = work["agent_id"], work["branch"]
    elif is_new_worktree:
        agent_id, branch = view.me, task["branch"]
    else:
        return
    try:
        missing = file_copies.to_apply(
            view.repo, takeover.uncommitted_work(view, task, agent_id, branch)[1], ""
        )
    except ValidationError as error:
        view.warn(
            f"the uncommitted work of {agent_id} is not restored: "
            f"{error.message}. See: tur snapshot list --task {task_id}"
        )
        return
    file_copies.apply(view.repo, missing, "fix that, and run this again")
    if missing:
        view.warn(
            f"restored the uncommitted work of {agent_id}: {text.list_first([each.path for each in missing], 10)}"
        )
    automatic.take_snapshot(view)
