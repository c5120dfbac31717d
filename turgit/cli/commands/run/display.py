"""Shows a run on stderr: a line for each event and, on a terminal, a live table below those lines."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from turgit import failure, text, times
from turgit.runner import events
from turgit.supervise import runs


class Display:
    """A listener for a run's events. Call `close` when the run has ended."""

    def __init__(self, slots: int, budget_usd: float | None) -> None:
        self._slots = slots
        self._budget_usd = budget_usd
        self._progress: runs.Live = {}
        self._status = ""
        self._waiting = ""
        self._live = None
        console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        if sys.stderr and sys.stderr.isatty() and console.is_interactive:
            self._live = Live(
                console=console,
                get_renderable=self._render,
                refresh_per_second=1,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )

    def on_event(self, event: events.Event) -> None:
        """Print the event's line, and update the table."""
        if isinstance(event, events.Progress):
            self._progress = event.live
        elif isinstance(event, events.Status):
            self._status = event.text
        elif isinstance(event, events.Waiting):
            self._waiting = event.reason
        elif isinstance(event, events.AttemptStarted | events.Delivered):
            self._waiting = ""

        line = events.as_line(event)
        if self._live is None:
            failure.say(*filter(None, [line]))
            return
        # A run may wait all night, and a table that stands still needs no redrawing.
        if self._waiting:
            self._live.stop()
        else:
            self._live.start()
        if line:
            self._live.console.print(text.printable(line), soft_wrap=True)

    def close(self) -> None:
        """Erase the table."""
        if self._live:
            self._live.stop()

    def _render(self) -> RenderableType:
        return Group(*self._parts())

    def _parts(self) -> Iterator[RenderableType]:
        progress = self._progress
        at_work = progress.get("at_work", [])
        table = Table.grid(padding=(0, 2), expand=True)
        for style in ("bold", "cyan", "", ""):
            table.add_column(style=style, no_wrap=True, max_width=24)
        table.add_column(style="dim", no_wrap=True, ratio=1)
        for each in at_work:
            minutes, seconds = divmod(max(0, int(time.time() - times.seconds(each["started_at"]))), 60)
            agent = each["agent"] if each["role"] == "worker" else f"{each['agent']} ({each['role']})"
            cells = (each["task_id"], agent, f"{minutes}:{seconds:02}", text.dollars(each["cost_usd"]))
            table.add_row(*(Text(text.printable(cell)) for cell in (*cells, each["last_action"])))

        done = progress.get("done", 0)
        total = progress.get("total", 0)
        facts = [f"{done} of {total} done", f"{len(at_work)} of {self._slots} at work"]
        cost = text.dollars(progress.get("cost_usd"))
        if self._budget_usd:
            facts.append(f"{cost or '$0.00'} of {text.dollars(self._budget_usd)}")
        elif cost:
            facts.append(cost)
        summary = Table.grid(padding=(0, 2))
        summary.add_row(ProgressBar(total or 1, done, width=20), ", ".join(facts))

        yield ""
        yield summary
        queue = progress.get("queue")
        for line in (queue and f"Queue: {text.list_first(queue, 8)}", self._status):
            if line:
                yield Text(text.printable(line), no_wrap=True, overflow="ellipsis")
        yield table
