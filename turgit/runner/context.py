"""What all parts of one run share."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from turgit import failure
from turgit.errors import TurError
from turgit.git import Repo, without_repository
from turgit.model.run import RUNNER
from turgit.runner import events
from turgit.runner.agents import Agent
from turgit.runner.run_records import RunRecords
from turgit.runtime.workspace import Workspace
from turgit.worktrees import checkout


class Orders(NamedTuple):
    """The options of `tur run`."""

    agents: Sequence[Agent]
    """The preferred one comes first."""
    command_line: str
    """What a person types to start the run again."""
    reviewers: Sequence[Agent] = ()
    slots: int = 1
    label: str | None = None
    attempts: int = 2
    timeout_seconds: float | None = None
    land: bool = False
    push: bool = False
    pull_requests: bool = False
    auto_merge: bool = False
    backup: bool = False
    trust: bool = False
    budget_usd: float | None = None
    max_tasks: int | None = None
    until: float | None = None
    watch: bool = False


class Context:
    """The orders, the workspaces, the listeners, and the inbox of the thread that makes the decisions."""

    def __init__(self, ws: Workspace, orders: Orders) -> None:
        self.orders = orders
        self.run_id = f"r-{os.urandom(4).hex()}"
        self.clock = ws.clock
        self.local = ws.store.local
        self.records = RunRecords(self.local)
        self.listeners: list[Callable[[events.Event], None]] = []
        self.inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        """What other threads leave for the deciding thread to run. Afterwards it looks for work again."""
        self.error: TurError | None = None
        """The first error that ends the run. Attempts in progress still finish."""
        self._home = Repo(checkout.home(ws.repo), without_repository(ws.env))
        self._emitting = threading.RLock()

    def workspace(self, agent_id: str = RUNNER, folder: str | None = None) -> Workspace:
        """Open a workspace as the runner, or as one of its agents. Threads can't share one."""
        repo = self._home.other_worktree(folder) if folder else self._home.copy()
        ws = Workspace(repo, agent_id, clock=self.clock)
        ws.progress = self.say
        ws.show_status = lambda line: self.emit(events.Status(line))
        return ws

    def emit(self, event: events.Event) -> None:
        """Tell every listener of an event."""
        with self._emitting:
            for listener in self.listeners:
                listener(event)

    def say(self, line: str) -> None:
        """Show a line to the person who watches the run."""
        self.emit(events.Notice(line))

    def wake(self) -> None:
        """Have the deciding thread look for work again."""
        self.inbox.put(lambda: None)

    def fail(self, error: Exception) -> None:
        """End the run with an error, unless it has one already. Any thread may call this."""
        self.error = self.error or failure.as_tur_error(error)
        self.wake()
