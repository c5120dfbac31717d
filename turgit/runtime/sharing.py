"""Runs a write with the syncing that its reach asks for. A clone that shares nothing pays next to nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from turgit.errors import LeaseLostError
from turgit.model.team import CONFLICT
from turgit.store.operation import Operation, Reach
from turgit.store.store import Store, Written
from turgit.sync import record

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction
    from turgit.sync.auto import QuickSync
    from turgit.sync.remote import Remote, Sharing

R = TypeVar("R")
# An agent's next claim mostly follows at once, and can take these along.
_BEFORE_A_CLAIM = ("task.complete",)


class SharedWrite(Generic[R]):
    def __init__(
        self, store: Store, operation: Operation[Any, R], change: Callable[[Transaction], R]
    ) -> None:
        self.store = store
        self.operation = operation
        self.change = change

    @cached_property
    def _sharing(self) -> Sharing:
        from turgit.sync.remote import sharing

        return sharing(self.store.repo)

    @property
    def remote(self) -> Remote | None:
        return self._sharing.remote

    def run(self) -> R:
        reach = self.operation.reach
        if reach >= Reach.AROUND and self._sharing.awaited:
            self._join(self._sharing.awaited, is_claim=reach is Reach.FIRST)
        if reach is Reach.FIRST and self.remote:
            return self._confirm(self.remote, None)
        quick = self._quick_sync() if reach is Reach.AROUND else None
        if quick:
            quick.pull()
        # What the write does decides how far it must reach. One to a task whose lease has lapsed is a claim.
        written = self.store.transact(
            self.operation.name, self.change, hold_back=lambda tx: _is_claim(tx) and self.remote is not None
        )
        if written.held_back and self.remote:
            return self._confirm(self.remote, written)
        result = written.finish()
        if (_is_claim(written.tx) or reach is Reach.AROUND) and self.remote is None:
            self._warn_if_left_out(written)
        if written.tx.reach > Reach.LATER and (quick := quick or self._quick_sync()):
            quick.push(may_wait=self.operation.name in _BEFORE_A_CLAIM)
            _require_kept(self.store, written.tx)
        return result

    def _join(self, remote: Remote, is_claim: bool) -> None:
        from turgit.sync import auto, manual

        seconds = None if is_claim else auto.budget(self.store)
        if seconds != 0:
            manual.join_late(self.store, remote, seconds)
            del self._sharing

    def _warn_if_left_out(self, written: Written[R]) -> None:
        if problem := record.why_unshared(self.store.local, self._sharing):
            from turgit.sync import confirm

            confirm.leave_unconfirmed(self.store, written, problem, f". To mend it: {record.UNSHARED_ADVICE}")
            if _is_claim(written.tx):
                _mark(written.result, confirmed=False)

    def _quick_sync(self) -> QuickSync | None:
        if self.remote is None:
            return None
        from turgit.sync.auto import QuickSync

        return QuickSync(self.store, self.remote)

    def _confirm(self, remote: Remote, first: Written[R] | None) -> R:
        from turgit.sync import clocks, confirm
        from turgit.sync.engine import Engine

        def attempt(hold_back: bool, on: str | None) -> Written[R]:
            return self.store.transact(
                self.operation.name, self.change, hold_back=lambda tx: hold_back, on=on
            )

        engine = Engine(self.store, remote)
        try:
            result, confirmed = confirm.confirmed(engine, attempt, first)
        finally:
            engine.warn_of_conflicts()
        clocks.remind(self.store)
        _mark(result, confirmed)
        return result


def _is_claim(tx: Transaction) -> bool:
    return tx.takes_hold or tx.reach is Reach.FIRST


def _mark(result: object, confirmed: bool) -> None:
    claimed = result[0] if isinstance(result, tuple) else result
    if isinstance(claimed, dict) and "task_id" in claimed:
        claimed["confirmed"] = confirmed


def _require_kept(store: Store, tx: Transaction) -> None:
    """A command must not report a completion or a handover that a sync has just dropped.

    The state is asked, since another process of this clone may have made that sync.
    """
    for conflict in store.read(lambda view: view.find(CONFLICT, untold=tx.me)) if tx.task_id else ():
        if (conflict["task_id"], conflict["field"]) == (tx.task_id, "status") and conflict[
            "timestamp"
        ] >= tx.stamp:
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

    found = remote.sharing(store.repo)
    if (found.remote or found.awaited) and store.read(lambda view: view.setting("sync.auto")):
        from turgit.sync import background

        background.request(store, pull=True)


@contextlib.contextmanager
def briefly_synced(store: Store, is_gate: bool = True) -> Iterator[None]:
    """Pull before the block, and push after it.

    A gate's verdict rests on the pull, so that waits for a slow remote as the push that is being judged would.
    """
    from turgit.sync import remote

    if (shared := remote.configured(store.repo)) is None:
        yield
        return
    from turgit.sync.auto import QuickSync

    quick = QuickSync(store, shared)
    quick.pull(is_patient=is_gate)
    yield
    quick.push()
