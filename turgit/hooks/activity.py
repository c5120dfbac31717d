"""Renews an agent's leases when a hook shows that the agent is at work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import log
from turgit.errors import TurError
from turgit.model.task import Task
from turgit.model.team import AGENT
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query, write
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

LOCK_TIMEOUT_SECONDS = 2.0


def record(ws: Workspace, committing: bool = False) -> None:
    """Record that the caller is at work, and renew its leases once a third of one is spent.

    At a commit, also record the branch that the work has moved to. Errors are ignored, so the agent is never held up.
    """
    ws.store.patience = LOCK_TIMEOUT_SECONDS
    with log.ignoring(TurError):
        needs_write, is_registered = ws.run(_caller_state, committing)
        if needs_write:
            ws.run(_renew, committing)
        # An id that has only ever run git is in no list of agents, so it must not count as being at work.
        elif ws.identity.harness or (ws.identity.is_agent() and is_registered):
            ws.note_work()


@query
def _caller_state(view: View, committing: bool) -> tuple[bool, bool]:
    """Return whether a lease or a branch has to be written, and whether the caller is a registered agent."""
    needs_write = not view.caller.harness_at_work and (
        leases.any_renewal_due(view) or (committing and _task_on_new_branch(view) is not None)
    )
    return needs_write, view.get(AGENT, view.me) is not None


@write("agent.heartbeat")
def _renew(tx: Transaction, committing: bool) -> None:
    """Renew the caller's leases that are due, and at a commit save its task's new branch."""
    moved = _task_on_new_branch(tx) if committing else None
    if moved:
        transitions.save(tx, moved, f"works on {moved['task_id']} in {moved['branch']}")
    renewed = leases.renew(tx)
    if renewed:
        tx.did(f"renews {', '.join(task['task_id'] for task in renewed)}")


def _task_on_new_branch(view: View) -> Task | None:
    """Return the caller's task with its branch updated, if the work has moved to the current branch."""
    task = lookup.held(view)
    if task is None:
        return None
    branch = branch_names.branch_after_work(task, view.repo.branch)
    if branch == task.get("branch"):
        return None
    return {**task, "branch": branch}
