"""What a hook does for the agent whose activity fired it."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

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

_PATIENCE = 2.0


def _moved(view: View) -> Task | None:
    """The active task with its new branch, if the work has moved there."""
    task = lookup.held(view)
    branch = task and branch_names.on_work(task, view.repo.branch)
    return {**task, "branch": branch} if task and branch != task.get("branch") else None


@query
def _standing(view: View, committing: bool) -> tuple[bool, bool]:
    """Whether a write is due, and whether the caller is registered.

    An id that has only ever run git is in no list of agents, so it must not count as one at work.
    """
    is_due = not view.caller.harness_at_work and (
        leases.any_due(view) or (committing and _moved(view) is not None)
    )
    return is_due, view.get(AGENT, view.me) is not None


@write("agent.heartbeat")
def _renew(tx: Transaction, committing: bool) -> None:
    if committing and (task := _moved(tx)):
        transitions.save(tx, task, f"works on {task['task_id']} in {task['branch']}")
    if renewed := leases.renew(tx):
        tx.did(f"renews {', '.join(task['task_id'] for task in renewed)}")


def note(ws: Workspace, committing: bool = False) -> None:
    """Renew the caller's leases once a third is spent. It must never hold up or fail what the agent is doing."""
    ws.store.patience = _PATIENCE
    with contextlib.suppress(TurError):
        is_due, is_registered = ws.run(_standing, committing)
        if is_due:
            ws.run(_renew, committing)
        elif ws.identity.harness or (ws.identity.is_agent() and is_registered):
            ws.note_work()
