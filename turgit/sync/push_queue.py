"""Lets one process per clone sync at a time, and push the claims of all waiting processes in one batch.

The holder of the sync lock opens a batch before each push. Each waiting process makes its commit on top of the
batch's head, without moving the ref, and one push sends the whole chain. If that is rejected, they all make
their commits again in the next batch. This is only an optimisation: the remote alone decides who wins a claim.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypedDict

from turgit import log
from turgit.errors import StoreError
from turgit.store.local import Local, Record
from turgit.sync.failures import RemoteUnreachable


class _OpenBatch(TypedDict):
    id: str
    base: str
    head: str | None
    invited: list[str]  # the tickets that may still add a commit
    informed: list[str]  # the tickets that were already waiting when the last fetch began


class _Timeout(TypedDict):
    reason: str
    tickets: list[str]


class State(TypedDict, total=False):
    """The queue's local record. Each waiting process is known by a random ticket."""

    waiting: list[str]
    round: _OpenBatch
    outcomes: dict[str, str]  # by batch id
    silence: _Timeout


_RECORD: Record[State] = Record("queue")
_LOCK = "syncing"
_POLL_SECONDS = 0.03
_HEARTBEAT_SECONDS = 0.5
_HOLDER_TIMEOUT_SECONDS = 5.0
_JOIN_TIMEOUT_SECONDS = 0.5
_MAX_OUTCOMES = 50

ACCEPTED, LOST = "accepted", "lost"


class Batch(NamedTuple):
    """A chain of commits to send in one push."""

    id: str
    base: str | None
    """The local tip when it was opened."""
    head: str | None
    """The last commit of its chain."""
    is_joined: bool = False
    """Other processes wait for its outcome."""


class Queue:
    """This clone's sync lock, and the list of processes that wait for it."""

    def __init__(self, local: Local) -> None:
        self._local = local

    @contextlib.contextmanager
    def lock(self, deadline: float, is_done: Callable[[], bool]) -> Iterator[bool]:
        """Wait for the sync lock and hold it. Yields False if `is_done()` shows that our work was done for us."""
        path = self._local.path(f"{_LOCK}.flock")
        last_beat = None
        last_beat_at = time.monotonic()
        with contextlib.ExitStack() as stack:
            while not self._try_lock(stack):
                if is_done():
                    log.debug("another process did our sync")
                    yield False
                    return
                now = time.monotonic()
                if now > deadline:
                    raise RemoteUnreachable("another sync is still under way", timed_out=True)
                beat = _mtime(path)
                if beat != last_beat:
                    last_beat, last_beat_at = beat, now
                elif now - last_beat_at > _HOLDER_TIMEOUT_SECONDS:
                    log.debug("the holder of the sync lock seems suspended: going on without the lock")
                    break
                time.sleep(_POLL_SECONDS)
            stack.enter_context(_heartbeat(path))
            yield not is_done()

    def _try_lock(self, stack: contextlib.ExitStack) -> bool:
        try:
            stack.enter_context(self._local.lock(_LOCK, patience=0))
        except StoreError:
            return False
        return True

    # For the process that holds the lock.

    def waiting(self) -> list[str]:
        """Return the tickets of the waiting processes."""
        return list(self.read().get("waiting", []))

    def gather(self, read_tip: Callable[[], str | None], informed: list[str]) -> Batch:
        """Open a batch, let each waiting process add its commit, and return the batch.

        `informed` has the tickets that were already waiting when the last fetch began.
        """
        # Read the tickets before the tip, so that the tip includes those processes' earlier writes.
        invited = self.waiting()
        batch_id = os.urandom(8).hex()
        base = read_tip()
        if not invited or base is None:
            return Batch(batch_id, base, base)
        log.debug("opening a batch for %s waiting processes", len(invited))
        with self._local.edit(_RECORD) as record:
            record["round"] = _OpenBatch(
                id=batch_id, base=base, head=base, invited=invited, informed=informed
            )
        missing = invited
        last_join = time.monotonic()
        while True:
            time.sleep(_POLL_SECONDS)
            with self._local.edit(_RECORD) as record:
                batch = record.get("round")
                if not batch or batch["id"] != batch_id:
                    log.debug("the batch is gone: its record was deleted, or another process took over")
                    return Batch(os.urandom(8).hex(), base, base)
                if batch["invited"] != missing:
                    missing = batch["invited"]
                    last_join = time.monotonic()
                still_waiting = record.get("waiting", [])
                timed_out = time.monotonic() - last_join > _JOIN_TIMEOUT_SECONDS
                if timed_out or not set(missing) & set(still_waiting):
                    # Drop those that didn't join, as they may have been killed. A live one queues again.
                    record["waiting"] = [ticket for ticket in still_waiting if ticket not in missing]
                    del record["round"]
                    return Batch(batch_id, base, batch["head"], is_joined=True)

    def announce(self, batch: Batch, outcome: str) -> None:
        """Tell the processes in a batch whether its push was accepted."""
        if batch.is_joined:
            with self._local.edit(_RECORD) as record:
                latest = list(record.get("outcomes", {}).items())[-_MAX_OUTCOMES:]
                record["outcomes"] = {**dict(latest), batch.id: outcome}

    def announce_timeout(self, reason: str, tickets: list[str]) -> None:
        """Tell these waiting processes that the remote timed out, so that they don't each wait for it too."""
        if tickets:
            with self._local.edit(_RECORD) as record:
                record["silence"] = {"reason": reason, "tickets": tickets}

    # For a process that waits.

    def read(self) -> State:
        """Return the queue's current state."""
        return self._local.read(_RECORD)

    def enter(self, ticket: str) -> None:
        """Add a ticket to the waiting list."""
        with self._local.edit(_RECORD) as record:
            record.setdefault("waiting", []).append(ticket)

    def leave(self, ticket: str) -> None:
        """Remove a ticket from the waiting list."""
        if ticket in self.waiting():
            with self._local.edit(_RECORD) as record:
                record["waiting"] = [other for other in record.get("waiting", []) if other != ticket]

    def join(self, ticket: str, add: Callable[[Batch, bool], str | None]) -> None:
        """Add a commit to the open batch if the ticket is invited. `add` makes it, and returns the new head."""
        with self._local.edit(_RECORD) as record:
            batch = record.get("round")
            if batch and ticket in batch["invited"]:
                batch["head"] = add(
                    Batch(batch["id"], batch["base"], batch["head"]), ticket in batch["informed"]
                )
                batch["invited"].remove(ticket)


def _mtime(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


@contextlib.contextmanager
def _heartbeat(path: str) -> Iterator[None]:
    """Touch the file regularly, so that waiting processes can tell a long transfer from a stopped process."""
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(_HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
