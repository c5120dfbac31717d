"""The coordinator's role. Any agent may take it, and it is a lease like a task's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import times
from turgit.errors import NotHolderError, TaskClaimedError
from turgit.model.task import expiry
from turgit.model.team import ROLE, Role
from turgit.store import clock
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, write
from turgit.store.view import View
from turgit.team import messages

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_ID = "coordinator"


def lease(view: View) -> Role | None:
    """Return the coordinator's unexpired lease, if there is one."""
    role = view.get(ROLE, _ID)
    return role if role and clock.corrected_end(expiry(role), view.now) > view.now else None


def current(view: View) -> str | None:
    """Return the coordinator's agent id, if there is one."""
    role = lease(view)
    return role["agent_id"] if role else None


def renew(tx: Transaction) -> None:
    """Renew the coordinator's lease, if the caller holds it."""
    role = lease(tx)
    if role and tx.is_me(role["agent_id"]):
        tx.put(ROLE, role | {"renewed_at": tx.stamp})


def alert(tx: Transaction, content: str, task_id: str | None = None, kind: str = "warn") -> None:
    """Send a message to the coordinator, unless there is none or it is the caller."""
    agent_id = current(tx)
    if agent_id and not tx.is_me(agent_id):
        messages.notify(tx, agent_id, content, task_id, kind)


@write("agent.coordinate", Reach.FIRST)
def take(tx: Transaction, force: bool = False) -> Role:
    """Make the caller the coordinator. Raise if another agent is, unless `force` is set."""
    role = lease(tx)
    if role and not tx.is_me(role["agent_id"]):
        if not force:
            left = times.span(clock.corrected_end(expiry(role), tx.now) - tx.now)
            hint = f'ask: tur message send {role["agent_id"]} "...", or override with --force'
            raise TaskClaimedError(
                f"{role['agent_id']} is the coordinator ({left} left)", hint, holder=role["agent_id"]
            )
        alert(tx, f"{tx.me} took the coordinator's role from you.")
        role = None
    role = role or ROLE.blank | {"id": _ID, "agent_id": tx.me, "claimed_at": tx.stamp}
    tx.did("coordinates")
    minutes: float = tx.setting("claims.ttl_minutes")
    return tx.put(ROLE, role | {"renewed_at": tx.stamp, "lease_ttl_minutes": minutes})


@write("agent.coordinate", Reach.SOON)
def give_up(tx: Transaction) -> None:
    """End the caller's role as the coordinator."""
    role = tx.get(ROLE, _ID)
    if role is None or not tx.is_me(role["agent_id"]):
        raise NotHolderError(f"{tx.me} is not the coordinator", "see who is: tur status")
    tx.did("stops coordinating")
    tx.delete(ROLE, role)


@procedure
def coordinate(ws: WorkspaceProtocol, *, release: bool = False, force: bool = False) -> Role | None:
    """Take the coordinator's role, or give it up. The coordinator gets alerts, and may hand over any task."""
    return ws.run(give_up) if release else ws.run(take, force)
