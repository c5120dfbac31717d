"""Confirms a claim with the remote: the commit is pushed first, and the local ref moves only if that succeeds."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Generic, TypeVar

from turgit import log
from turgit.errors import StoreError, TurError, ValidationError
from turgit.store.store import Store, Written
from turgit.sync import push_queue, record
from turgit.sync.engine import Engine
from turgit.sync.failures import RemoteUnreachable
from turgit.sync.push_queue import Batch

R = TypeVar("R")
Attempt = Callable[[bool, str | None], Written[R]]
"""Runs the operation. Its arguments: whether to leave the ref unmoved, and the parent commit (None for the tip)."""


class Proposal(Generic[R]):
    """An operation that is run again for each batch, until the remote confirms its result.

    A push is accepted only if it builds on everything that the remote has. So an accepted batch confirms the
    result of every operation in it, without a fetch. That includes a refusal, which an earlier claim in the
    same batch may have caused.
    """

    def __init__(self, engine: Engine, attempt: Attempt[R], first: Written[R] | None) -> None:
        self._store = engine.store
        self._queue = engine.queue
        self._attempt = attempt
        self._first = first
        self._ticket = os.urandom(8).hex()
        self._pending: dict[str, Written[R] | TurError] = {}
        """The operation's result in each batch whose outcome is still unknown."""
        self.answer: Written[R] | TurError | None = None
        self.is_confirmed = True

    @property
    def is_settled(self) -> bool:
        """Whether the operation has its final result or error."""
        return self.answer is not None

    def add_to(self, batch: Batch, has_fetched: bool) -> str | None:
        """Run the operation on the batch's head, and return the new head.

        `has_fetched` says that a fetch began after this command started, so a result with nothing to push is
        final.
        """
        if self.find_in_history():
            return batch.head
        first = self._first
        self._first = None
        answer: Written[R] | TurError
        try:
            if first and first.tx.commit == batch.head:
                log.debug("reusing the first attempt, which builds on the batch's head")
                answer = first
            else:
                answer = self._attempt(True, batch.head)
        except (StoreError, ValidationError):
            raise
        except TurError as refusal:
            answer = refusal
        self._pending[batch.id] = answer
        if isinstance(answer, Written) and answer.held_back:
            return answer.held_back
        if has_fetched and batch.head == batch.base:
            self.answer = answer
        return batch.head

    def record_outcome(self, batch_id: str, outcome: str) -> None:
        """Make the result from this batch final, if the remote accepted the batch."""
        answer = self._pending.pop(batch_id, None)
        if outcome == push_queue.ACCEPTED and not self.is_settled:
            self.answer = answer

    def find_in_history(self) -> bool:
        """Use an earlier attempt's result if its commit is in our history, and return whether we are settled.

        A push that got no reply may still have arrived, and the operation must then not run twice.
        """
        for answer in self._pending.values():
            if not isinstance(answer, Written) or not answer.held_back:
                continue
            tip = self._store.tip()
            if tip and self._store.repo.is_ancestor(answer.held_back, tip):
                log.debug("the earlier attempt %s is already in history", answer.held_back)
                self.answer = answer
                self.is_confirmed = record.is_pushed(self._store, answer.held_back)
        return self.is_settled

    def poll(self) -> bool:
        """Join the batch of the process that holds the sync lock. Return whether our result is now final."""
        state = self._queue.read()
        outcomes = state.get("outcomes", {})
        for batch_id in self._pending.keys() & outcomes.keys():
            self.record_outcome(batch_id, outcomes[batch_id])
        if self.is_settled:
            return True
        if "silence" in state and self._ticket in state["silence"]["tickets"]:
            raise RemoteUnreachable(state["silence"]["reason"])
        if self._ticket not in state.get("waiting", ()):
            self._queue.enter(self._ticket)
        elif "round" in state and self._ticket in state["round"]["invited"]:
            self._queue.join(self._ticket, self.add_to)
        return self.is_settled

    def leave_queue(self) -> None:
        """Stop waiting for another process to push this operation."""
        self._queue.leave(self._ticket)


def run_confirmed(engine: Engine, attempt: Attempt[R], first: Written[R] | None) -> tuple[R, bool]:
    """Run an operation until the remote accepts it. Return its result, and whether the remote confirmed it.

    `first` is an attempt that was already made. If the remote is unreachable, the operation is committed
    locally.
    """
    store, remote = engine.store, engine.remote
    proposal = Proposal(engine, attempt, first)
    problem = f"{remote.label} did not answer"
    try:
        if remote.read_only:
            problem = f"this clone only reads from {remote.label}"
            engine.refresh()
        else:
            store.get_ready_to_write()
            with contextlib.ExitStack() as stack:
                stack.callback(proposal.leave_queue)
                if stack.enter_context(engine.lock(proposal.poll)):
                    proposal.leave_queue()
                    engine.push(proposal)
    except RemoteUnreachable as error:
        problem = f"{remote.label} is out of reach ({error})"
        proposal.find_in_history()
    if isinstance(proposal.answer, TurError):
        raise proposal.answer
    if proposal.answer and proposal.is_confirmed:
        return proposal.answer.finish(), True
    log.debug("the write stays unconfirmed: %s", problem)
    written = proposal.answer or attempt(False, None)
    leave_unconfirmed(store, written, problem, "" if remote.read_only else ". Run `tur sync` soon")
    return written.finish(), False


def leave_unconfirmed(store: Store, written: Written[R], problem: str, advice: str) -> None:
    """Warn that a write did not reach the remote. If it was a claim, record that as unconfirmed."""
    task_id = written.tx.task_id
    if written.tx.takes_hold and task_id:
        store.read(lambda view: record.mark_unconfirmed(view, task_id))
        problem += f", so the claim on {task_id} is unconfirmed: another clone may win it{advice}"
    store.context.warn(problem)
