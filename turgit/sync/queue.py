"""Lets one process at a time talk to the remote, and has it carry the claims of all who wait in this clone.

The process whose turn it is opens a *round* before each push. Each waiting process then makes its commit on top
of the round's last one, without moving the ref, and one push offers the whole chain. If that is rejected, all of
them make their commits again in the next round. No guarantee rests on this: only the remote decides a claim.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from turgit.errors import StoreError
from turgit.model.kind import Doc
from turgit.store.local import Local
from turgit.sync.failures import OutOfReach

_RECORD = "queue"
_LOCK = "syncing"
_POLL = 0.03
_PULSE = 0.5
_LIFELESS_AFTER = 5.0
_NO_SHOW_AFTER = 0.5
_MOST_OUTCOMES = 50

ACCEPTED, LOST = "accepted", "lost"


class Round(NamedTuple):
    id: str
    base: str | None
    """The local tip when it was opened."""
    head: str | None
    """The last commit of its chain."""
    is_joined: bool = False
    """Other processes wait for its outcome."""


class Queue:
    def __init__(self, local: Local) -> None:
        self._local = local

    @contextlib.contextmanager
    def turn(self, deadline: float, is_served: Callable[[], bool]) -> Iterator[bool]:
        """Wait for our turn. It gives False instead once `is_served`, since another process did our work."""
        path = self._local.path(f"{_LOCK}.flock")
        pulse, pulse_at = None, time.monotonic()
        with contextlib.ExitStack() as stack:
            while not self._try_lock(stack):
                if is_served():
                    yield False
                    return
                now = time.monotonic()
                if now > deadline:
                    raise OutOfReach("another sync is still under way", timed_out=True)
                if (beat := _changed_at(path)) != pulse:
                    pulse, pulse_at = beat, now
                elif now - pulse_at > _LIFELESS_AFTER:
                    break  # it was suspended, and would hold us up for ever
                time.sleep(_POLL)
            stack.enter_context(_pulsing(path))
            yield not is_served()

    def _try_lock(self, stack: contextlib.ExitStack) -> bool:
        try:
            stack.enter_context(self._local.lock(_LOCK, patience=0))
        except StoreError:
            return False
        return True

    # For the process whose turn it is.

    def waiting(self) -> list[str]:
        return list(self.read().get("waiting", []))

    def gather(self, tip: Callable[[], str | None], informed: list[str]) -> Round:
        """Hold a round. `informed` are those who were waiting already when the last fetch began."""
        # Only those who wait before the tip is read may join, since it must hold their own earlier writes.
        invited = self.waiting()
        round_id, base = os.urandom(8).hex(), tip()
        if not invited or base is None:
            return Round(round_id, base, base)
        with self._local.edit(_RECORD) as record:
            record["round"] = {
                "id": round_id,
                "base": base,
                "head": base,
                "invited": invited,
                "informed": informed,
            }
        missing, since = invited, time.monotonic()
        while True:
            time.sleep(_POLL)
            with self._local.edit(_RECORD) as record:
                held = record.get("round", {})
                if held.get("id") != round_id:  # the record was deleted, or another took us for dead
                    return Round(os.urandom(8).hex(), base, base)
                if held["invited"] != missing:
                    missing, since = held["invited"], time.monotonic()
                still_waiting = record.get("waiting", [])
                if not set(missing) & set(still_waiting) or time.monotonic() - since > _NO_SHOW_AFTER:
                    # Those who didn't come may have been killed. One that lives puts its name down again.
                    record["waiting"] = [ticket for ticket in still_waiting if ticket not in missing]
                    del record["round"]
                    return Round(round_id, base, held["head"], is_joined=True)

    def announce(self, held: Round, outcome: str) -> None:
        if held.is_joined:
            with self._local.edit(_RECORD) as record:
                latest = list(record.get("outcomes", {}).items())[-_MOST_OUTCOMES:]
                record["outcomes"] = {**dict(latest), held.id: outcome}

    def announce_silence(self, reason: str, tickets: list[str]) -> None:
        """Spare these a time-out of their own. Whoever came after the connection began may have more luck."""
        if tickets:
            with self._local.edit(_RECORD) as record:
                record["silence"] = {"reason": reason, "tickets": tickets}

    # For a process that waits.

    def read(self) -> Doc:
        return self._local.read(_RECORD)

    def enter(self, ticket: str) -> None:
        with self._local.edit(_RECORD) as record:
            record.setdefault("waiting", []).append(ticket)

    def leave(self, ticket: str) -> None:
        if ticket in self.waiting():
            with self._local.edit(_RECORD) as record:
                record["waiting"] = [other for other in record.get("waiting", []) if other != ticket]

    def join(self, ticket: str, add: Callable[[Round, bool], str | None]) -> None:
        """If a round is open to us, `add` gets it and whether we are informed, and returns its new head."""
        with self._local.edit(_RECORD) as record:
            held = record.get("round", {})
            if ticket in held.get("invited", ()):
                held["head"] = add(Round(held["id"], held["base"], held["head"]), ticket in held["informed"])
                held["invited"].remove(ticket)


def _changed_at(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


@contextlib.contextmanager
def _pulsing(path: str) -> Iterator[None]:
    """Touch the file now and then, so that those who wait can tell a long transfer from a stopped process."""
    over = threading.Event()

    def beat() -> None:
        while not over.wait(_PULSE):
            with contextlib.suppress(OSError):
                os.utime(path)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        over.set()
