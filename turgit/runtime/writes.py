"""Runs a write operation: adds the caller's heartbeat and warnings, and syncs as far as its reach asks."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from turgit import text
from turgit.errors import LeaseLostError
from turgit.git import working_tree
from turgit.model.task import TASK
from turgit.model.team import CONFLICT
from turgit.runtime import inbox, remote_writes, roles, sharing, task_scope
from turgit.runtime.identity import Identity
from turgit.store.local import INIT
from turgit.store.operation import Operation, Reach
from turgit.store.store import Store
from turgit.store.transaction import Transaction
from turgit.sync import record, remote_config
from turgit.tasks.claims import leases
from turgit.team import agents

if TYPE_CHECKING:
    from turgit.sync.remote import Remote

R = TypeVar("R")
# An agent's next claim mostly follows at once, and can take these along.
_PUSH_MAY_WAIT = ("task.complete",)


def run(
    store: Store, identity: Identity, operation: Operation[..., R], change: Callable[[Transaction], R]
) -> R:
    """Commit `change`, which calls the operation, and return its result."""
    roles.require_write(identity.assignment, operation.name)

    def change_with_heartbeat(tx: Transaction) -> R:
        result = change(tx)
        if identity.assignment:
            task_scope.require(tx, identity.assignment)
        if operation.begins_work:
            _warn_if_unguarded(tx, is_shared=write.remote is not None)
        if operation.work and tx.changes:
            agents.record_heartbeat(tx)
            leases.renew(tx)
            inbox.announce(tx, identity.gets_deliveries)
            if isinstance(result, dict) and result.get("$schema") == TASK.schema_url:
                result.update(tx.get(TASK, result["task_id"]) or {})  # with its lease renewed
        return result

    write = SharedWrite(store, operation, change_with_heartbeat)
    if not operation.reads_worktree:
        return write.run()
    with working_tree.caching():
        # The operation knows which worktree and files it needs. A guess pays only while the libraries load.
        if not store.is_ready_to_write():
            working_tree.start_status(store.repo)
        return write.run()


def _warn_if_unguarded(tx: Transaction, is_shared: bool) -> None:
    """Warn if no hooks guard this clone's claims, or if a damaged file may hide a claim."""
    if not tx.local.read(INIT):
        local = "" if is_shared else "its state is local, and "
        tx.warn(f"this clone never ran `tur init`: {local}no hooks guard its claims")
    damaged = list(tx.damage())
    if damaged:
        tx.warn(
            f"{text.list_first(damaged, 3)} can't be read, and may hold a claim; to mend that: tur doctor --fix"
        )


class SharedWrite(Generic[R]):
    """One write, and the syncing around it."""

    def __init__(
        self, store: Store, operation: Operation[..., R], change: Callable[[Transaction], R]
    ) -> None:
        self.store = store
        self.operation = operation
        self.change = change

    @cached_property
    def _sharing(self) -> remote_config.Sharing:
        return remote_config.sharing(self.store.repo)

    @property
    def remote(self) -> Remote | None:
        """The remote that holds the shared state, or None."""
        return self._sharing.remote

    def run(self) -> R:
        """Commit the change, pulling before and pushing after as its reach asks, and return its result."""
        reach = self.operation.reach
        if reach >= Reach.AROUND and self._sharing.awaited:
            self._remote_steps().join(self._sharing.awaited, is_claim=reach is Reach.FIRST)
            del self._sharing  # look it up again
        if reach is Reach.FIRST and self.remote:
            return self._remote_steps().write_confirmed(self.remote, None)
        quick = None
        if reach is Reach.AROUND and self.remote:
            quick = sharing.quick_sync(self.store, self.remote)
            quick.pull()
        # What the write does decides how far it must reach. One to a task whose lease has lapsed is a claim.
        written = self.store.transact(
            self.operation.name, self.change, hold_back=lambda tx: _is_claim(tx) and self.remote is not None
        )
        if written.held_back and self.remote:
            return self._remote_steps().write_confirmed(self.remote, written)
        result = written.finish()
        if (_is_claim(written.tx) or reach is Reach.AROUND) and self.remote is None:
            problem = record.why_unshared(self.store.local, self._sharing)
            if problem:
                self._remote_steps().warn_unshared(written, problem, _is_claim(written.tx))
        if written.tx.reach > Reach.LATER and self.remote:
            quick = quick or sharing.quick_sync(self.store, self.remote)
            quick.push(may_wait=self.operation.name in _PUSH_MAY_WAIT)
            _require_kept(self.store, written.tx)
        return result

    def _remote_steps(self) -> remote_writes.RemoteSteps[R]:
        return remote_writes.RemoteSteps(self.store, self.operation.name, self.change)


def _is_claim(tx: Transaction) -> bool:
    """Return whether a transaction takes a task or a file, so that a remote must accept it first."""
    return tx.takes_hold or tx.reach is Reach.FIRST


def _require_kept(store: Store, tx: Transaction) -> None:
    """Raise if a sync has just dropped the status change that this transaction made.

    The state is read again, since another process of this clone may have run that sync.
    """
    if not tx.task_id:
        return
    for conflict in store.read(lambda view: view.find(CONFLICT, untold=tx.me)):
        is_about_status = conflict["task_id"] == tx.task_id and conflict["field"] == "status"
        if is_about_status and conflict["timestamp"] >= tx.stamp:
            raise LeaseLostError(
                conflict["message"], f"see where it stands: tur task show {tx.task_id}", task_id=tx.task_id
            )
