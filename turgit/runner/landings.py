"""Runs the landing queue for a runner, in a thread of its own, so that no agent's slot waits for a check."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable

from turgit import failure
from turgit.errors import TurError
from turgit.landing import land, lander, moving, queue
from turgit.landing.queue import Outcome
from turgit.store.operation import WorkspaceProtocol, query
from turgit.tasks.commits import own_commits

_POLL_SECONDS = 1.0
_BUSY_TRUNK_SECONDS = 60
"""How long a run that has nothing else to do waits for a person to finish a rebase of the trunk."""


class Landings:
    def __init__(
        self,
        open_workspace: Callable[[], WorkspaceProtocol],
        push: bool,
        trust: bool,
        on_outcome: Callable[[str, Outcome], None],
        changed: threading.Condition,
    ) -> None:
        """`on_outcome` is called from the queue's thread. `changed` is notified whenever `is_busy` may have changed."""
        self.error: TurError | None = None
        """What stopped the queue, if anything did."""
        self._open_workspace = open_workspace
        self._push = push
        self._trust = trust
        self._on_outcome = on_outcome
        self._changed = changed
        self._waiting: set[str] = set()
        self._held: dict[str, Outcome] = {}
        self._held_since = 0.0
        self._held_on: list[str] = []
        self._is_reporting = False
        self._is_closed = False
        self._has_news = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self, wait: bool) -> None:
        self._is_closed = True
        self._has_news.set()
        if wait:
            self._thread.join()

    def add(self, task_id: str) -> None:
        """Put a completed task in the queue, and return at once."""
        land.request(self._open_workspace(), [task_id], push=self._push, trust=self._trust)
        with self._changed:
            self._waiting.add(task_id)
        self._has_news.set()

    def held(self) -> Outcome | None:
        """Return why the queue holds this run's tasks, if it does."""
        return next(iter(self._held.values()), None)

    def is_busy(self) -> bool:
        """Return whether an outcome is still to be expected."""
        held = self.held()
        waits_for_person = bool(held and "busy" in held["details"])
        is_patient = time.monotonic() - self._held_since < _BUSY_TRUNK_SECONDS
        return not self.error and (
            bool(self._waiting) or self._is_reporting or (waits_for_person and is_patient)
        )

    def _serve(self) -> None:
        try:
            while not self._is_closed:
                if not self._waiting:
                    self._has_news.wait(_POLL_SECONDS)
                self._has_news.clear()
                if self._waiting or self._held:
                    self._step(self._open_workspace())
        except Exception as error:
            self.error = failure.as_tur_error(error)
        with self._changed:
            self._changed.notify_all()

    def _step(self, ws: WorkspaceProtocol) -> None:
        """Run one round if anything waits for one, and pass on the new outcomes."""
        if self._held:
            self._retry_held(ws)
        if self._waiting and lander.run_round(ws, self._push) is False:
            time.sleep(random.uniform(0, 0.5))  # another lander moved the trunk first
        for warning in ws.warnings:
            ws.progress(warning)

        with self._changed:
            tracked = [*self._waiting, *self._held]
            self._is_reporting = True
        requests = queue.read(ws.store.local)
        for task_id in sorted(tracked, key=lambda each: requests[each]["at"] if each in requests else 0):
            if task_id in requests:
                self._report(ws, task_id, requests[task_id]["outcome"])
            else:  # an interrupted `tur task land` has withdrawn it
                self.add(task_id)
        with self._changed:
            self._is_reporting = False
            self._changed.notify_all()

    def _retry_held(self, ws: WorkspaceProtocol) -> None:
        """Queue the held tasks again if the trunk has moved, or if a person may have finished with it."""
        held = self.held()
        assert held is not None
        if "busy" in held["details"]:
            is_due = moving.operation_on(ws.repo, ws.run(query(own_commits.branches)).require_trunk()) is None
        else:
            is_due = ws.run(query(own_commits.branches)).trunk_tips != self._held_on
        if is_due:
            queue.release_held(ws.store.local)

    def _report(self, ws: WorkspaceProtocol, task_id: str, outcome: Outcome | None) -> None:
        was_held = self._held.pop(task_id, None)
        if outcome is None:
            self._waiting.add(task_id)
            return
        if outcome["kind"] == "held":
            self._held[task_id] = outcome
            if not was_held:
                self._held_since = time.monotonic()
                self._held_on = ws.run(query(own_commits.branches)).trunk_tips
        self._waiting.discard(task_id)
        if not (was_held and outcome["kind"] == "held"):
            self._on_outcome(task_id, outcome)
