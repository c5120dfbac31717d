"""The steps of a write that need the sync engine. A clone that shares nothing never loads this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from turgit.store.store import Store, Written
from turgit.store.transaction import Transaction
from turgit.sync import auto, clock_skew, confirm_claims, record, sync_and_join
from turgit.sync.engine import Engine
from turgit.sync.remote import Remote

R = TypeVar("R")


class RemoteSteps(Generic[R]):
    """The remote's part in one write, which history knows as `name`."""

    def __init__(self, store: Store, name: str, change: Callable[[Transaction], R]) -> None:
        self._store = store
        self._name = name
        self._change = change

    def join(self, remote: Remote, is_claim: bool) -> None:
        """Try to adopt the state of a remote that could not be reached when this clone was set up."""
        seconds = None if is_claim else auto.time_budget(self._store)
        if seconds != 0:
            sync_and_join.retry_join(self._store, remote, seconds)

    def warn_unshared(self, written: Written[R], problem: str, is_claim: bool) -> None:
        """Warn that a write stays in this clone although state should be shared, and mark a claim unconfirmed."""
        confirm_claims.leave_unconfirmed(
            self._store, written, problem, f". To mend it: {record.UNSHARED_ADVICE}"
        )
        if is_claim:
            _mark_confirmed(written.result, confirmed=False)

    def write_confirmed(self, remote: Remote, first: Written[R] | None) -> R:
        """Have the remote accept the write before it counts. `first` is an attempt that is already written."""

        def attempt(hold_back: bool, on: str | None) -> Written[R]:
            return self._store.transact(self._name, self._change, hold_back=lambda tx: hold_back, on=on)

        engine = Engine(self._store, remote)
        try:
            result, confirmed = confirm_claims.run_confirmed(engine, attempt, first)
        finally:
            engine.warn_of_conflicts()
        clock_skew.warn_of_skew(self._store)
        _mark_confirmed(result, confirmed)
        return result


def _mark_confirmed(result: object, confirmed: bool) -> None:
    """Set `confirmed` on the task that a claim returned."""
    claimed = result[0] if isinstance(result, tuple) else result
    if isinstance(claimed, dict) and "task_id" in claimed:
        claimed["confirmed"] = confirmed
