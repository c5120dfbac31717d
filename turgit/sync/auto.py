"""The syncs that nobody asked for. They wait briefly, and never fail the command."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from turgit.errors import StoreError, TurError, ValidationError
from turgit.model.team import Conflict
from turgit.store import detach
from turgit.store.store import Store, Written
from turgit.sync import record
from turgit.sync.engine import Engine
from turgit.sync.remote import OutOfReach, Remote

BRIEFLY = 3.0


class QuickSync:
    """The automatic syncs of one command, which share its few seconds."""

    def __init__(self, store: Store, remote: Remote) -> None:
        self.store = store
        self.remote = remote
        self.conflicts: list[Conflict] = []
        enabled, timeout = store.read(lambda view: (view.setting("sync.auto"), view.setting("sync.timeout")))
        self._left = min(BRIEFLY - 0.3, timeout) if enabled else 0  # ending a hung git takes a moment too

    def pull(self) -> None:
        self._try(pull=True)

    def push(self) -> None:
        self._try(pull=False)

    def _try(self, pull: bool) -> None:
        if self._left <= 0:
            return
        started, engine = time.monotonic(), Engine(self.store, self.remote, self._left, in_all=True)
        patience, self.store.patience = self.store.patience, min(self.store.patience, self._left)
        try:
            with engine.turn():
                if pull:
                    engine.pull()
                elif self.store.local.read(record.NAME).get("tip") != self.store.tip():
                    engine.push()
        except (OutOfReach, TurError) as error:
            self._left = 0
            if isinstance(error, OutOfReach) and error.timed_out:
                in_background(self.store)
            self.store.context.warn(f"not synced with {self.remote.label} ({error}); to try again: tur sync")
        finally:
            self.store.patience = patience
        self._left -= time.monotonic() - started
        self.conflicts += engine.conflicts
        engine.warn_of_conflicts()


def in_background(store: Store) -> None:
    # Cut off from its harness, the process could not tell whose merge it makes.
    agent_id = store.read(lambda view: view.me)
    detach.start(store.repo, "turgit", "sync", f"--agent-id={agent_id}")


# Claims that hold across clones: the remote accepts the commit before the local ref moves.


R = TypeVar("R")


def confirmed(
    engine: Engine, attempt: Callable[[bool], Written[R]], first: Written[R] | None
) -> tuple[R, bool]:
    """Run an operation until the remote takes it. Also says whether it did, or was out of reach.

    `attempt(hold_back)` runs it on the local tip. That needs no fetch first: a push is accepted only if the
    tip held all that the remote has. So only a refusal, or nothing to do, has to be checked against a fetch.
    """
    store, written, is_fresh = engine.store, first, False
    try:
        with engine.turn():
            while True:
                if written is None or written.tx.commit != store.tip():
                    written = attempt(True) if is_fresh else _unless_refused(attempt)
                if written and written.held_back:
                    if engine.offer(written.held_back):
                        _keep(engine, written.tx.commit, written.held_back)
                        return written.finish(), True
                elif written and is_fresh:
                    return written.finish(), True
                else:
                    engine.pull()
                written, is_fresh = None, True
    except OutOfReach as error:
        # The very commit stays if it can: should its push have arrived after all, it then counts once.
        if not (written and written.held_back and store.advance(written.tx.commit, written.held_back)):
            written = attempt(False)
        problem = f"{engine.remote.label} is out of reach ({error})"
        if written.tx.takes_hold and (task_id := written.tx.task_id):
            store.read(lambda view: record.left_unconfirmed(view, task_id))
            problem += (
                f", so the claim on {task_id} is unconfirmed: another clone may win it. Run `tur sync` soon"
            )
        store.context.warn(problem)
        return written.finish(), False


def _unless_refused(attempt: Callable[[bool], Written[R]]) -> Written[R] | None:
    try:
        return attempt(True)
    except (StoreError, ValidationError):
        raise
    except TurError:
        return None


def _keep(engine: Engine, parent: str | None, commit: str) -> None:
    try:
        if not engine.store.advance(parent, commit):  # another agent here wrote meanwhile
            engine.integrate(commit)
    except StoreError as error:
        message = f"{engine.remote.label} accepted the change, but it can't be stored here: {error.message}"
        raise StoreError(message, "mend that, then fetch the change: tur sync") from error
    with contextlib.suppress(StoreError):
        engine.note_pushed()
