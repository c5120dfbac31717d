"""The hook after a checkout: shows the active task, and warns about expired leases."""

from __future__ import annotations

import os
from collections.abc import Sequence

from turgit.hooks import activity
from turgit.landing import agent_warnings
from turgit.model.task import holder_id
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import describe, lookup
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names

_MAX_WARNINGS = 5


def post_checkout(ws: Workspace, args: Sequence[str]) -> None:
    """Show the state of the work after a branch was checked out, unless a rebase did that."""
    # The pre-commit framework passes git's arguments as variables.
    previous_head = args[0] if args else ws.env.get("PRE_COMMIT_FROM_REF", "1")
    branch_flag = args[2] if len(args) > 2 else ws.env.get("PRE_COMMIT_CHECKOUT_TYPE", "1")
    rebase_folders = [os.path.join(ws.repo.git_dir, name) for name in ("rebase-merge", "rebase-apply")]
    if branch_flag != "1" or any(map(os.path.isdir, rebase_folders)):
        return
    ws.run(_show_tasks)
    for warning in ws.run(agent_warnings.new_warnings):
        ws.warn(f"warning: {warning}")
    is_new_worktree = not previous_head.strip("0")  # nobody works there yet
    if not is_new_worktree and ws.identity.caller and ws.identity.caller.resolved_by != "new":
        activity.record(ws)


@query
def _show_tasks(view: View) -> None:
    """Show the active task, and warn about expired leases and about another agent's task on this branch."""
    active = lookup.active(view)
    if active:
        view.warn(f"active task: {describe.line(active, view.now)}")
    for task in lookup.lapsed(view)[:_MAX_WARNINGS]:
        task_id = task["task_id"]
        hold = leases.hold(task, view.now)
        if hold:
            view.warn(f"warning: your lease on {task_id} expired or was taken: {hold.describe(view.now)}")
        else:
            view.warn(f"warning: your lease on {task_id} has expired; to go on: tur task claim {task_id}")
    for task in leases.expired(view)[:_MAX_WARNINGS]:
        holder = holder_id(task)
        if not view.is_me(holder):
            view.warn(f"warning: the lease of {holder} on {task['task_id']} has expired")
    for hold in leases.holds(view):
        if branch_names.belongs(hold.task, view.repo.branch) and not view.is_me(hold.agent_id):
            view.warn(f"warning: the task of branch {view.repo.branch} is held by {hold.describe(view.now)}")
