"""The commit gate: refuses a commit that changes a file which another agent has claimed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from turgit import log
from turgit.errors import TurError
from turgit.git import commit_changes, working_tree
from turgit.hooks import activity
from turgit.hooks.git_hooks import role_gate
from turgit.landing import agent_warnings
from turgit.model.landing import UNLANDED
from turgit.model.task import TASK, Task
from turgit.privacy import outgoing
from turgit.runtime.workspace import Workspace
from turgit.store.operation import Reach, query, write
from turgit.store.view import View
from turgit.tasks import transitions
from turgit.tasks.claims import acquire, guard, leases, renames

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction


@working_tree.caching()
def pre_commit(ws: Workspace, args: Sequence[str]) -> None:
    """Check the staged files against the claims."""

    def prepare_warnings() -> None:
        with log.ignoring(TurError):  # the check reports any error
            ws.run(agent_warnings.start_reading_worktree)

    _check(ws, commit_changes.staged(ws.repo, meanwhile=prepare_warnings))


def pre_merge_commit(ws: Workspace, args: Sequence[str]) -> None:
    """Check the files that a merge changes beyond git's automatic result."""
    # MERGE_HEAD doesn't exist yet, but git names what it merges in the environment.
    heads = [name.removeprefix("GITHEAD_") for name in ws.env if name.startswith("GITHEAD_")]
    heads = [head for head in heads if head != ws.repo.head]
    _check(ws, commit_changes.staged(ws.repo, heads) if heads else {})


def _check(ws: Workspace, staged: dict[str, str]) -> None:
    """Raise if the caller may not commit these files. `staged` maps each path to git's status letter."""
    role_gate.require_may_change(ws, ws.repo.branch, "commit to")
    paths = list(staged)
    try:
        _check_or_override(ws, paths)
        with log.ignoring(TurError):  # nothing after the check may hold a commit up
            task = unlanded_task_of_commit(ws, paths)
            if task:
                ws.run(agent_warnings.tell_holders, task["task_id"], paths)
            deleted = [path for path in staged if staged[path] == "D"]
            if deleted and "A" in staged.values():
                renames.follow(ws, deleted)
    finally:
        activity.record(ws, committing=True)  # an agent whose commit is refused is still at work
    # This comes last, to give the `git status` in the background the most time.
    with log.ignoring(TurError):
        for warning in ws.run(agent_warnings.new_warnings):
            ws.warn(f"warning: {warning}")


def _check_or_override(ws: Workspace, paths: list[str]) -> None:
    """Check the paths against the claims. If the caller has given a reason to override them, record that instead."""
    reason = override_reason(ws)
    if not (reason and ws.run(_record_overrides, paths, reason)):
        ws.run(guard.check_paths, paths, guard.COMMIT_ADVICE)


def override_reason(ws: Workspace) -> str:
    """Return why the caller commits in spite of claims, or an empty string. A runner's agent can't do that."""
    reason = ws.env.get(guard.OVERRIDE_VARIABLE)
    if not reason or ws.identity.assignment:
        return ""
    return outgoing.one_line(reason, 200).strip()


@write("task.override", Reach.SOON, work=False)
def _record_overrides(tx: Transaction, paths: list[str], reason: str) -> bool:
    """Record the override on each task that has claimed one of the paths, and return whether there was any."""
    guards = leases.guards(tx, paths)
    owners = filter(None, map(guards.owner, paths))
    holds = {hold.task["task_id"]: hold for hold in owners if not tx.is_me(hold.agent_id)}
    for task_id, hold in holds.items():
        task = acquire.override(tx, hold.task, hold, f"commit ({reason})")
        transitions.save(tx, task, f"commits over the claim of {task_id}: {reason}")
    return bool(holds)


def unlanded_task_of_commit(ws: Workspace, paths: list[str] | None = None) -> Task | None:
    """Return the caller's completed but unlanded task that a commit of these paths, or the staged ones, fixes."""
    if not ws.run(_has_unlanded_tasks):
        return None
    if paths is None:
        paths = list(commit_changes.staged(ws.repo))
    return ws.run(agent_warnings.task_being_fixed, paths)


@query
def _has_unlanded_tasks(view: View) -> bool:
    return bool(view.last(TASK, landing=UNLANDED) or view.last(TASK, landing="awaited"))
