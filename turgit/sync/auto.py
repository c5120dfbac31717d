"""The syncs that nobody asked for. They wait briefly, and never fail the command."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cache

from turgit.errors import TurError
from turgit.store.store import Store
from turgit.sync import background, record
from turgit.sync.engine import Engine
from turgit.sync.failures import OutOfReach
from turgit.sync.pace import Pace
from turgit.sync.remote import Remote

BRIEFLY = 3.0


def budget(store: Store) -> float:
    """The seconds that the automatic syncs of one command may take."""
    enabled, timeout = store.read(lambda view: (view.setting("sync.auto"), view.setting("sync.timeout")))
    return float(min(BRIEFLY - 0.3, timeout)) if enabled else 0  # ending a hung git takes a moment too


class QuickSync:
    """The automatic syncs of one command, which share its few seconds."""

    def __init__(self, store: Store, remote: Remote) -> None:
        self.store = store
        self.remote = remote
        self._left = budget(store)

    def pull(self, is_patient: bool = False) -> None:
        """A patient one waits for as long as the remote shows life."""
        self._try(Engine.refresh, float("inf") if is_patient else self._left, is_pull=True)

    def push(self, may_wait: bool = False) -> None:
        """With `may_wait`, on a congested remote, it leaves the push to the next claim or a background sync."""
        tip = self.store.tip()
        if self._left <= 0 or self.remote.read_only or tip is None or tip == self._known():
            return
        if may_wait and Pace(self.store.local).is_congested:
            background.request(self.store, may_wait=True)
            # The fetch costs other clones no race, and tells the caller whether its change stands.
            self._try(Engine.refresh, self._left, is_queued=True)
            return
        is_in = cache(lambda known: record.is_pushed(self.store, tip))

        def push(engine: Engine) -> None:
            with engine.turn(lambda: is_in(self._known())) as is_ours:
                if is_ours:
                    engine.push()

        self._try(push, self._left)

    def _known(self) -> object:
        return self.store.local.read(record.NAME).get("tip")

    def _try(
        self, step: Callable[[Engine], None], seconds: float, is_pull: bool = False, is_queued: bool = False
    ) -> None:
        if self._left <= 0:
            return
        started, engine = time.monotonic(), Engine(self.store, self.remote, seconds)
        patience, self.store.patience = self.store.patience, min(self.store.patience, seconds)
        problem = None
        try:
            step(engine)
        except OutOfReach as error:
            problem = f"({error}); to try again: tur sync"
            if error.timed_out:
                problem = f"yet ({error}); it goes on in the background"
                if not is_queued:
                    background.request(self.store, pull=is_pull)
        except TurError as error:
            problem = f"({error.message}); {error.hint}"
        finally:
            self.store.patience = patience
        if problem:
            self.store.context.warn(f"not synced with {self.remote.label} {problem}")
        # After a slow pull there is still a moment, to hand the push to the background.
        self._left = 0 if problem else max(self._left - (time.monotonic() - started), 0.01)
        engine.warn_of_conflicts()
