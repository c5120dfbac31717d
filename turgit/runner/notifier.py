"""Runs the command `run.notify` when something needs a person, and when the run ends."""

from __future__ import annotations

import threading
from collections.abc import Mapping

from turgit import log, text
from turgit.checks.process import Supervised, shell_arguments
from turgit.errors import TurError
from turgit.model.results import Attention
from turgit.privacy import outgoing
from turgit.runner import events
from turgit.runner.context import Context
from turgit.store import log_files
from turgit.store.operation import query
from turgit.supervise import report

_TIMEOUT_SECONDS = 30
_PAUSE_SECONDS = 2
_POLL_SECONDS = 60
_PASSING_KINDS = ("behind", "conflict", "expired", "failing", "handover", "run", "unlanded")
"""Rows of the report that come and go while a run is at work."""


class Notifier:
    """Sends each row that appears in the report during the run, once. It works in a thread of its own."""

    def __init__(self, context: Context, command: str) -> None:
        self._context = context
        self._command = command
        self._started_at = context.clock()
        self._refused: set[str] = set()
        """The tasks that did not land, for a reason that no agent can fix."""
        self._sent = set(self._rows())
        self._has_news = threading.Event()
        self._is_closed = threading.Event()
        self._ending: events.RunEnded | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def on_event(self, event: events.Event) -> None:
        """Have the report read again after anything that may add to it."""
        if isinstance(event, events.Delivered) and event.outcome["kind"] in (
            "blocked",
            "untrusted",
            "waiting",
        ):
            self._refused.add(event.task_id)
        if isinstance(event, events.RunEnded):
            self._ending = event
        if isinstance(event, events.AttemptEnded | events.Delivered | events.Waiting):
            self._has_news.set()

    def close(self) -> None:
        """Send what is left, and then the end of the run."""
        self._is_closed.set()
        self._has_news.set()
        self._thread.join()
        if self._ending:
            reason, hint = self._ending
            self._send({"kind": "run", "task_id": None, "summary": reason, "hint": hint or "tur report"})

    def _serve(self) -> None:
        is_last = False
        while not is_last:
            self._has_news.wait(_POLL_SECONDS)
            is_last = self._is_closed.wait(_PAUSE_SECONDS)
            self._has_news.clear()
            with log.ignoring(TurError, OSError):
                rows = self._rows()
                for key, row in rows.items():
                    if key not in self._sent:
                        self._send({name: value for name, value in row.items() if name != "agent_id"})
                self._sent = set(rows)

    def _rows(self) -> dict[tuple[str, str | None, str], Attention]:
        """Return the report's rows that need a person, by what identifies them."""
        rows = self._context.workspace().run(query(report.attention), self._started_at)
        return {
            (row["kind"], row["task_id"], row["summary"] if row["kind"] == "question" else ""): row
            for row in rows
            if row["kind"] not in _PASSING_KINDS
            or (row["kind"] == "unlanded" and row["task_id"] in self._refused)
        }

    def _send(self, event: Mapping[str, object]) -> None:
        context = self._context
        ws = context.workspace()
        output = ""

        def keep(masked: str) -> None:
            nonlocal output
            output = (output + masked)[-1000:]

        line = text.json_line({**event, "summary": outgoing.mask(str(event["summary"]))})
        arguments = shell_arguments(self._command, ws.env)
        with (
            log_files.prompt_file(context.local, f"notify-{context.run_id}", f"{line}\n") as path,
            Supervised(arguments, ws.repo.root, ws.env, keep, path) as running,
        ):
            exit_code = None
            while exit_code is None and running.seconds < _TIMEOUT_SECONDS:
                exit_code = running.wait(0.2)
        if exit_code != 0:
            ending = "timed out" if exit_code is None else f"exited with {exit_code}"
            context.say(f"run.notify {ending}: {text.one_line(output, 200)}")
