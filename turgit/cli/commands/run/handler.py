"""Runs `tur run`."""

from __future__ import annotations

import shutil
import signal
import sys
import threading

import click

from turgit import failure, text
from turgit.cli.command import Call, Output
from turgit.errors import UsageError
from turgit.runner.run import Orders, Run


class _Display:
    """Prints a run's events on stderr. On a terminal, a status line for each agent stays below them."""

    def __init__(self, count: int, is_silent: bool) -> None:
        self._agent_lines = ["idle"] * count
        self._drawn_rows = 0
        self._is_silent = is_silent
        self._status = ""
        self._lock = threading.Lock()

    def show(self, slot: int | None, line: str) -> None:
        """Print an event, and update the status line of the agent in `slot`."""
        if self._is_silent or sys.stderr is None:
            return
        with self._lock:
            self.clear()
            failure.say(line)
            if slot is not None:
                self._agent_lines[slot] = line.partition(";")[0] if " is at work" in line else "idle"
            self._draw()

    def show_status(self, line: str) -> None:
        """Replace the status line that is shown above those of the agents."""
        if not self._is_silent and sys.stderr is not None and line != self._status:
            with self._lock:
                self.clear()
                self._status = line
                self._draw()

    def _draw(self) -> None:
        if sys.stderr.isatty():
            size = shutil.get_terminal_size()
            rows = [f"[{number}] {each}" for number, each in enumerate(self._agent_lines, 1)]
            rows = [*filter(None, [self._status]), *rows][: size.lines - 1]
            failure.say(*(text.one_line(text.printable(row), size.columns - 1) for row in rows))
            self._drawn_rows = len(rows)

    def clear(self) -> None:
        """Erase the status lines."""
        if self._drawn_rows:
            click.echo(f"\x1b[{self._drawn_rows}F\x1b[J", nl=False, err=True, color=True)
            self._drawn_rows = 0


def run(
    call: Call,
    words: tuple[str, ...],
    agents: int,
    label: str | None,
    attempts: int,
    timeout: float | None,
    land: bool,
    push: bool,
    trust: bool,
) -> Output:
    """Start the runner, show its events until it ends, and print what it completed."""
    if push and not land:
        raise UsageError("only a landing is pushed", "add --land")
    lines = _Display(agents, is_silent=call.as_json)
    runner = Run(
        call.ws,
        Orders(words, agents, label, attempts, timeout and timeout * 60, land, push, trust),
        lines.show,
    )
    runner.show_status = lines.show_status
    old_handlers = {
        each: signal.signal(each, lambda *_: runner.stop.set()) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        outcome = runner.run()
    finally:
        lines.clear()
        for each, handler in old_handlers.items():
            signal.signal(each, handler)
    if runner.stop.is_set():
        failure.say("Stopped. To go on, run it again.")
        raise click.Abort
    counts = {
        "Completed": outcome["completed"],
        "Landed": outcome["landed"],
        "Waiting (see: tur report)": outcome["waiting"],
    }
    summary = [f"{name}: {text.list_first(ids, 20)}" for name, ids in counts.items() if ids]
    return Output(outcome, summary or "No task is ready.")
