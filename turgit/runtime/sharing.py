"""Runs a write with the syncing that its reach asks for. A clone that shares nothing pays next to nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from turgit.errors import LeaseLostError
from turgit.git import Repo
from turgit.model.team import Conflict
from turgit.store.operation import Operation, Reach
from turgit.store.store import Store, Written
from turgit.sync import record

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction
    from turgit.sync.auto import QuickSync
    from turgit.sync.remote import Remote

R = TypeVar("R")


class SharedWrite(Generic[R]):
    def __init__(
        self, store: Store, operation: Operation[Any, R], change: Callable[[Transaction], R]
    ) -> None:
        self.store = store
        self.operation = operation
        self.change = change

    @cached_property
    def remote(self) -> Remote | None:
        from turgit.sync.remote import configured

        return configured(self.store.repo)

    def _attempt(self, hold_back: Callable[[Transaction], bool]) -> Written[R]:
        return self.store.transact(self.operation.name, self.change, hold_back=hold_back)

    def run(self) -> R:
        reach = self.operation.reach
        if reach is Reach.FIRST and self.remote:
            return self._confirm(self.remote, None)
        quick = self._quick_sync() if reach is Reach.AROUND else None
        if quick:
            quick.pull()
        # What the write does decides how far it must reach. One to a task whose lease has lapsed is a claim.
        written = self._attempt(
            lambda tx: (tx.takes_hold or tx.reach is Reach.FIRST) and self.remote is not None
        )
        if written.held_back and self.remote:
            return self._confirm(self.remote, written)
        result = written.finish()
        if written.tx.reach > Reach.LATER and (quick := quick or self._quick_sync()):
            quick.push()
            _require_kept(written.tx, quick.conflicts)
        return result

    def _quick_sync(self) -> QuickSync | None:
        if self.remote is None:
            return None
        from turgit.sync.auto import QuickSync

        return QuickSync(self.store, self.remote)

    def _confirm(self, remote: Remote, first: Written[R] | None) -> R:
        from turgit.sync import auto, manual

        engine = manual.engine_for(self.store, remote)
        try:
            result, confirmed = auto.confirmed(engine, lambda hold: self._attempt(lambda tx: hold), first)
        finally:
            engine.warn_of_conflicts()
        claimed = result[0] if isinstance(result, tuple) else result
        if isinstance(claimed, dict) and "task_id" in claimed:
            claimed["confirmed"] = confirmed
        return result


def _require_kept(tx: Transaction, conflicts: list[Conflict]) -> None:
    """A command must not report a completion or a handover that its own sync has just dropped."""
    for conflict in conflicts if tx.task_id else ():
        if (conflict["task_id"], conflict["field"], conflict["agent_id"]) == (tx.task_id, "status", tx.me):
            raise LeaseLostError(
                conflict["message"], f"see where it stands: tur task show {tx.task_id}", task_id=tx.task_id
            )


def pass_renewals_on(store: Store, agent_id: str, now: float) -> None:
    """Other clones must never see a working agent as dead."""
    if record.take_turn(store.local, agent_id, store.tip, now):
        sync_in_background(store)


def listen(store: Store, now: float) -> None:
    """Fetch what other clones have written, so that their messages reach an agent that is at work."""
    if record.take_turn_to_listen(store.local, now):
        sync_in_background(store)


def sync_in_background(store: Store) -> None:
    from turgit.sync import remote

    if remote.configured(store.repo) and store.read(lambda view: view.setting("sync.auto")):
        from turgit.sync import auto

        auto.in_background(store)


@contextlib.contextmanager
def briefly_synced(store: Store) -> Iterator[None]:
    """Pull before the block, and push after it."""
    from turgit.sync import remote

    if (shared := remote.configured(store.repo)) is None:
        yield
        return
    from turgit.sync.auto import QuickSync

    quick = QuickSync(store, shared)
    quick.pull()
    yield
    quick.push()


def is_shared(repo: Repo) -> bool:
    from turgit.sync import remote

    return remote.configured(repo) is not None
