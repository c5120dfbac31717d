"""Automatic syncs before and after a command. They have a short timeout, and never fail the command."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache

from turgit import log
from turgit.errors import TurError
from turgit.store.store import Store
from turgit.sync import background, record
from turgit.sync.backoff import Pace
from turgit.sync.engine import Engine
from turgit.sync.failures import RemoteUnreachable
from turgit.sync.remote import Remote

_MAX_SECONDS = 3.0


def time_budget(store: Store) -> float:
    """Return the seconds that one command's automatic syncs may take, or 0 if they are turned off."""
    enabled, timeout = store.read(lambda view: (view.setting("sync.auto"), view.setting("sync.timeout")))
    if not enabled:
        return 0
    return float(min(_MAX_SECONDS - 0.3, timeout))  # ending a hung git takes a moment too


class AutoSync:
    """Runs the automatic syncs of one command, which share one time budget."""

    def __init__(self, store: Store, remote: Remote) -> None:
        self.store = store
        self.remote = remote
        self._seconds_left = time_budget(store)

    def pull(self, is_patient: bool = False) -> None:
        """Fetch and merge. With `is_patient`, ignore the time budget while the remote keeps sending data."""
        seconds = float("inf") if is_patient else self._seconds_left
        self._run_step(Engine.refresh, seconds, is_pull=True)

    def push(self, may_wait: bool = False) -> None:
        """Push local commits. With `may_wait` and a congested remote, leave that to a claim or the background."""
        tip = self.store.tip()
        if self._seconds_left <= 0 or self.remote.read_only or tip is None or tip == self._remote_tip():
            return
        if may_wait and Pace(self.store.local).is_congested:
            log.debug("the remote is congested: deferring the push")
            background.request(self.store, may_wait=True)
            # A fetch makes no other clone lose a race, and tells the caller whether its change survives.
            self._run_step(Engine.refresh, self._seconds_left, background_requested=True)
            return
        # Polled while waiting for the lock. The cache runs git only when the remote's tip has changed.
        is_pushed = cache(lambda remote_tip: record.is_pushed(self.store, tip))

        def push(engine: Engine) -> None:
            with engine.lock(lambda: is_pushed(self._remote_tip())) as must_sync:
                if must_sync:
                    engine.push()

        self._run_step(push, self._seconds_left)

    def _remote_tip(self) -> str | None:
        return self.store.local.read(record.RECORD).get("tip")

    def _run_step(
        self,
        step: Callable[[Engine], None],
        seconds: float,
        is_pull: bool = False,
        background_requested: bool = False,
    ) -> None:
        """Run a sync step within `seconds`. Warn if it fails, and continue in the background if it times out."""
        if self._seconds_left <= 0:
            log.debug("skipping an automatic sync: it is turned off, or its time is used up")
            return
        started = time.monotonic()
        engine = Engine(self.store, self.remote, seconds)
        lock_timeout = self.store.patience
        self.store.patience = min(lock_timeout, seconds)
        problem = None
        try:
            step(engine)
        except RemoteUnreachable as error:
            problem = f"({error}); to try again: tur sync"
            if error.timed_out:
                problem = f"yet ({error}); it goes on in the background"
                if not background_requested:
                    background.request(self.store, pull=is_pull)
        except TurError as error:
            problem = f"({error.message}); {error.hint}"
        finally:
            self.store.patience = lock_timeout
        if problem:
            self.store.context.warn(f"not synced with {self.remote.label} {problem}")
            self._seconds_left = 0
        else:
            # Keep a moment after a slow pull, so that the push can be handed to the background.
            self._seconds_left = max(self._seconds_left - (time.monotonic() - started), 0.01)
        engine.warn_of_conflicts()
