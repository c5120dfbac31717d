"""Writes that hold across clones, such as claims: the remote accepts the commit before the local ref moves."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Generic, TypeVar

from turgit.errors import StoreError, TurError, ValidationError
from turgit.store.store import Store, Written
from turgit.sync import queue, record
from turgit.sync.engine import Engine
from turgit.sync.failures import OutOfReach
from turgit.sync.queue import Round

R = TypeVar("R")
Attempt = Callable[[bool, str | None], Written[R]]
"""Runs the operation. It is told whether to hold its commit back, and which commit to build on, if not the tip."""


class Proposal(Generic[R]):
    """One operation, which runs again in each round until its answer is known to hold on the remote.

    A push is accepted only if it built on all that the remote has. So an accepted round settles every answer that
    was given in it, with no fetch. That includes a refusal, which may be due to an earlier claim in the chain.
    """

    def __init__(self, engine: Engine, attempt: Attempt[R], first: Written[R] | None) -> None:
        self._store = engine.store
        self._queue = engine.queue
        self._attempt = attempt
        self._first = first
        self._ticket = os.urandom(8).hex()
        self._open: dict[str, Written[R] | TurError] = {}
        """Its answer in each round whose outcome is unknown."""
        self.answer: Written[R] | TurError | None = None
        self.is_confirmed = True

    @property
    def is_settled(self) -> bool:
        return self.answer is not None

    def add_to(self, held: Round, is_informed: bool) -> str | None:
        """Run on the round's head, and return its new head. `is_informed`: a fetch began after we were called."""
        if self.find_in_history():
            return held.head
        first, self._first = self._first, None
        answer: Written[R] | TurError
        try:
            answer = first if first and first.tx.commit == held.head else self._attempt(True, held.head)
        except (StoreError, ValidationError):
            raise
        except TurError as refusal:
            answer = refusal
        self._open[held.id] = answer
        if isinstance(answer, Written) and answer.held_back:
            return answer.held_back
        if is_informed and held.head == held.base:
            self.answer = answer
        return held.head

    def conclude(self, round_id: str, outcome: str) -> None:
        answer = self._open.pop(round_id, None)
        if outcome == queue.ACCEPTED and not self.is_settled:
            self.answer = answer

    def find_in_history(self) -> bool:
        """A commit whose push got no answer may have arrived all the same, and must then count only once."""
        for answer in self._open.values():
            commit = answer.held_back if isinstance(answer, Written) else None
            if commit and (tip := self._store.tip()) and self._store.repo.is_ancestor(commit, tip):
                self.answer, self.is_confirmed = answer, record.is_pushed(self._store, commit)
        return self.is_settled

    def follow(self) -> bool:
        """Take part in what another process does with the remote. True once that has settled our answer."""
        seen = self._queue.read()
        for round_id in self._open.keys() & seen.get("outcomes", {}).keys():
            self.conclude(round_id, seen["outcomes"][round_id])
        if self.is_settled:
            return True
        if self._ticket in seen.get("silence", {}).get("tickets", ()):
            raise OutOfReach(seen["silence"]["reason"])
        if self._ticket not in seen.get("waiting", ()):
            self._queue.enter(self._ticket)
        elif self._ticket in seen.get("round", {}).get("invited", ()):
            self._queue.join(self._ticket, self.add_to)
        return self.is_settled

    def stop_following(self) -> None:
        self._queue.leave(self._ticket)


def confirmed(engine: Engine, attempt: Attempt[R], first: Written[R] | None) -> tuple[R, bool]:
    """Run an operation until the remote takes it. Also says whether it did. `first` is a run made already."""
    store, remote, proposal = engine.store, engine.remote, Proposal(engine, attempt, first)
    problem = f"{remote.label} did not answer"
    try:
        if remote.read_only:
            problem = f"this clone only reads from {remote.label}"
            engine.refresh()
        else:
            store.get_ready_to_write()
            with contextlib.ExitStack() as stack:
                stack.callback(proposal.stop_following)
                if stack.enter_context(engine.turn(proposal.follow)):
                    proposal.stop_following()
                    engine.push(proposal)
    except OutOfReach as error:
        problem = f"{remote.label} is out of reach ({error})"
        proposal.find_in_history()
    if isinstance(proposal.answer, TurError):
        raise proposal.answer
    if proposal.answer and proposal.is_confirmed:
        return proposal.answer.finish(), True
    written = proposal.answer or attempt(False, None)
    leave_unconfirmed(store, written, problem, "" if remote.read_only else ". Run `tur sync` soon")
    return written.finish(), False


def leave_unconfirmed(store: Store, written: Written[R], problem: str, advice: str) -> None:
    if written.tx.takes_hold and (task_id := written.tx.task_id):
        store.read(lambda view: record.left_unconfirmed(view, task_id))
        problem += f", so the claim on {task_id} is unconfirmed: another clone may win it{advice}"
    store.context.warn(problem)
