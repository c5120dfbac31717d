"""`--backup`: a thread that pushes the commits of this run's agents as they appear."""

from __future__ import annotations

import threading

from turgit import log
from turgit.errors import RunError, TurError
from turgit.landing.pull_requests import backup, feedback, kept_versions
from turgit.model.landing import LANDED
from turgit.model.task import Task, landing_of
from turgit.runner import events
from turgit.runner.context import Context
from turgit.store.operation import WorkspaceProtocol, query
from turgit.sync import remote_config, sync_and_join
from turgit.tasks.commits import fetching, own_commits

_POLL_SECONDS = 2
_RETRY_SECONDS = 20


class Backups:
    def __init__(self, context: Context) -> None:
        """Raise if there is nowhere to push to."""
        ws = context.workspace()
        if ws.run(query(own_commits.branches)).remote is None:
            raise RunError("--backup needs a remote", "add one: git remote add origin URL")
        self._context = context
        self._tips: dict[str, str | None] = {}
        """For each task that is followed, the commit that was last dealt with."""
        self._own: set[str] = set()
        """The tasks that an agent of this run has worked on. The backups of the others are only cleared away."""
        self._told: set[str] = set()
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self) -> None:
        self._context.listeners.append(self._on_event)
        self._thread.start()

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AttemptStarted) and event.attempt["task_id"]:
            self._own.add(event.attempt["task_id"])
            self._tips.setdefault(event.attempt["task_id"], None)

    def close(self) -> None:
        """Push the last commits, and stop."""
        self._is_closed.set()
        self._thread.join()

    def sync_state(self) -> None:
        """Push the state and wait for that, since the machine may be gone before a background sync has ended."""
        ws = self._context.workspace()
        try:
            if remote_config.configured(ws.repo):
                ws.run(sync_and_join.run)
        except TurError as error:
            self._context.say(f"The state is not backed up: {error.message} ({error.hint})")

    def _serve(self) -> None:
        pause = _POLL_SECONDS
        is_last = False
        seen = None
        while not is_last:
            is_last = self._is_closed.wait(pause)
            pause = _POLL_SECONDS
            try:
                ws = self._context.workspace()
                watched = ("refs/heads", fetching.BACKUP_PREFIX)
                now = (ws.store.tip(), ws.repo.run("for-each-ref", *watched).data if self._tips else None)
                if now != seen:
                    for task in backup.backed_up_tasks(ws):
                        self._tips.setdefault(task["task_id"], None)
                    for task_id in list(self._tips):
                        self._follow(ws, ws.run(feedback.task_for, task_id))
                seen = now
                if is_last:
                    backup.drop_finished(ws)
                    kept_versions.release(ws, everyones=True)
            except (TurError, OSError) as error:
                log.debug("a backup failed: %s", error)
                self._tell_once(f"A backup failed, and is tried again: {error}")
                pause = _RETRY_SECONDS

    def _follow(self, ws: WorkspaceProtocol, task: Task) -> None:
        task_id = task["task_id"]
        work = landing_of(task)
        if backup.is_finished(task):
            backup.drop(ws, task)
            if work and work["state"] == LANDED:
                del self._tips[task_id]
            return
        tip = ws.repo.commit_of(f"refs/heads/{task.get('branch')}") if task_id in self._own else None
        if tip and tip != self._tips[task_id]:
            refusal = backup.push(ws, task, tip)
            self._tips[task_id] = tip
            if refusal:
                self._tell_once(f"{task_id} is not backed up, since {refusal}")

    def _tell_once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._context.say(line)
