"""The snapshots that hooks and checkpoints take automatically, and their expiry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import TurError
from turgit.git import Repo, working_tree
from turgit.model.landing import UNLANDED
from turgit.model.task import CLOSED, TASK, Task, author_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import edit_guards, edit_records, leases
from turgit.tasks.claims.edit_records import Edit
from turgit.tasks.commits import branch_names
from turgit.tasks.snapshots import limits, storage
from turgit.tasks.snapshots.database import Sighting
from turgit.tasks.snapshots.storage import Report

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

ID_LENGTH = 12


def own_edits(repo: Repo, agent_id: str) -> list[str]:
    """Return the files that hooks saw an agent edit in this worktree."""
    return [
        each.path
        for each in edit_records.recorded(repo)
        if (each.agent_id, each.worktree) == (agent_id, repo.root)
    ]


def _take_or_warn(
    view: View,
    repo: Repo,
    agent_id: str,
    task_id: str | None,
    named: Sequence[str] = (),
    report: Report = "new",
) -> None:
    """Take a snapshot. A failure, such as a full disk, is only a warning, so that the agent can continue."""
    if repo.worktree is None:
        return
    own = own_edits(repo, agent_id)
    try:
        warnings = storage.take(repo, agent_id, task_id, view.now, own, named, report).warnings
    except (TurError, OSError) as error:
        warnings = [f"no snapshot of the uncommitted work could be taken: {text.one_line(str(error), 300)}"]
    for warning in warnings:
        view.warn(warning)


def _unfinished_tasks(view: View) -> list[Task]:
    """Return the tasks that the caller holds, or has completed but not landed."""
    unlanded = [task for task in view.scan(TASK, landing=UNLANDED) if view.is_me(author_of(task))]
    return [*leases.held_tasks(view), *unlanded]


@query
def task_branches(view: View) -> set[str | None]:
    """Return the topic branches of the caller's unfinished tasks."""
    return {
        task.get("branch") for task in _unfinished_tasks(view) if branch_names.is_topic(task.get("branch"))
    }


@query
def task_worktree(view: View) -> str | None:
    """Return the worktree that has the branch of the caller's task, if that is not the current one."""
    task = lookup.active(view)
    if not (task and branch_names.is_topic(task.get("branch")) and task.get("branch") != view.repo.branch):
        return None
    place = working_tree.open_for_branch(view.repo, task.get("branch"))
    return place.worktree if place else None


def task_id_here(view: View) -> str | None:
    """Return the id of the caller's task that is worked on in this worktree."""
    task = None if task_worktree(view) else lookup.active(view)
    if task is None and branch_names.is_topic(view.repo.branch):
        task = next(
            (each for each in _unfinished_tasks(view) if each.get("branch") == view.repo.branch), None
        )
    return task and task["task_id"]


@query
def take_snapshot(view: View, report: Report = "new") -> None:
    """Snapshot this worktree as the caller's work on its task."""
    _take_or_warn(view, view.repo, view.me, task_id_here(view), report=report)


@query
def snapshot_without_task(view: View) -> None:
    """Snapshot this worktree without a task, because the work in it may not be the caller's."""
    _take_or_warn(view, view.repo, view.me, None, report="none")


@query
def snapshot_worktrees(view: View, folders: Sequence[str]) -> None:
    """Snapshot other worktrees, without a task."""
    for folder in folders:
        repo = working_tree.open_worktree(view.repo, folder)
        if repo:
            _take_or_warn(view, repo, view.me, None, report="none")


def snapshot_afterwards(tx: Transaction, task_id: str | None = None) -> None:
    """Take a snapshot once the transaction has committed and released its lock."""
    if tx.caller.in_charge:
        return  # the uncommitted files where the panel runs are not that person's work on the task
    agent_id = tx.me
    active = lookup.active(tx)
    other = None if task_id else working_tree.open_worktree(tx.repo, task_worktree(tx))
    task_id = task_id or (active and active["task_id"])
    repo = other or tx.repo
    working_tree.start_status(repo)
    tx.afterwards.append(lambda: _take_or_warn(tx, repo, agent_id, task_id))


@query
def after_tool(view: View, named: Sequence[str], since: int | None) -> None:
    """Record the caller's edits after a tool has run, and take a snapshot.

    `named` are the files that an edit tool wrote. For any other tool, the files that changed after `since` (in
    nanoseconds) count as the caller's, unless they are another agent's.
    """
    repo = view.repo
    task_id = task_id_here(view)

    def with_own(known: list[Edit]) -> list[Edit]:
        guards = leases.guards(view, [each.path for each in changes]) if since is not None else None
        taken = {
            each.path for each in known if view.is_me(each.agent_id) or view.caller.is_at_work(each.agent_id)
        }

        def is_ours(path: str) -> bool:
            if path in named or guards is None or since is None:
                return path in named
            holder = guards.owner(path)
            return (
                path not in taken
                and (not holder or view.is_me(holder.agent_id))
                and edit_records.changed_since(repo, path, since)
            )

        ours = {
            each.path: Edit(each.path, view.me, task_id, each.base, repo.root)
            for each in changes
            if is_ours(each.path)
        }
        # A file that several agents may change holds the edits of them all.
        staying = [
            each
            for each in known
            if each.path not in ours or (not view.is_me(each.agent_id) and edit_guards.is_shared(view, each))
        ]
        return [*staying, *ours.values()]

    with working_tree.caching():
        uncommitted = working_tree.uncommitted(repo)
        changes, _ = limits.without_crowded_folders(uncommitted, named)
        edit_records.update(repo, uncommitted, with_own)
        _take_or_warn(view, repo, view.me, task_id, named)


def drop_old(view: View, dry_run: bool = False) -> list[str]:
    """Drop the snapshots that are past `janitor.retention`, except each open task's latest. Return their ids."""
    cutoff = view.now - times.duration(view.setting("janitor.retention"))
    tasks_with_snapshot = set()

    def should_keep(sighting: Sighting) -> bool:
        task_id = sighting["task_id"]
        task = view.get(TASK, task_id) if task_id and task_id not in tasks_with_snapshot else None
        if sighting["snapshot_id"]:
            tasks_with_snapshot.add(task_id)
        is_open = task is not None and task["status"] not in CLOSED
        return is_open or times.seconds(sighting["timestamp"]) >= cutoff

    return [each[:ID_LENGTH] for each in storage.thin_out(view.repo, should_keep, dry_run)]
