"""Keeps a run's document in the state, and its live facts in this clone. `supervise.runs` reads both."""

from __future__ import annotations

import os
import time

from turgit import processes, times
from turgit.model.run import RUN, RUNNER, RunRecord, RunState
from turgit.model.team import AGENT
from turgit.privacy import outgoing
from turgit.runner import events
from turgit.runner.context import Context
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.supervise import runs

_ALIVE_SECONDS = {"running": 15 * times.MINUTE, "waiting": 6 * times.HOUR}
"""How long other clones believe a run to be alive. It writes again after two thirds of that."""
_MAX_SPANS = 1000
_MAX_REASON_CHARACTERS = 2000


class Journal:
    """The only writer of one run's records."""

    def __init__(self, context: Context) -> None:
        orders = context.orders
        process = processes.describe(os.getpid())
        self._context = context
        # The state is shared, and an agent's command may hold a secret of a shape that masking doesn't know.
        options, has_command, _ = orders.command_line.partition(" -- ")
        self._run = RUN.blank | {
            "id": context.run_id,
            "started_at": times.stamp(context.clock()),
            "command": f"{options} -- COMMAND" if has_command else options,
            "label": orders.label,
            "budget_usd": orders.budget_usd,
        }
        if orders.reviewers:
            self._run["has_reviewer"] = True
        self._live = runs.Live(
            pid=os.getpid(), born=process and process.born, spans=[], command=orders.command_line
        )
        self._is_saved = False
        self._saved_at = 0.0
        self._write_again_at = 0.0
        self._state: tuple[RunState, str | None] | None = None
        self._save_live()

    def on_event(self, event: events.Event) -> None:
        """Collect the live facts."""
        if isinstance(event, events.Spanned):
            self._live["spans"] = [*self._live["spans"], event.span][-_MAX_SPANS:]
            self._is_saved = False
        elif isinstance(event, events.Progress):
            self._live |= event.live
            self._is_saved = False

    def keep_up(self, state: RunState, reason: str | None = None, hint: str | None = None) -> None:
        """Store the run's state if that has changed or a sign of life is due, and its live facts each second."""
        now = self._context.clock()
        if not self._is_saved and (state == "ended" or time.monotonic() - self._saved_at >= 1):
            self._save_live()
        if (state, reason) == self._state and now < self._write_again_at:
            return
        alive_seconds = _ALIVE_SECONDS.get(state, 0)
        self._state = (state, reason)
        self._write_again_at = now + alive_seconds * 2 / 3
        run = self._run | {
            "state": state,
            "reason": reason and outgoing.mask(reason)[:_MAX_REASON_CHARACTERS],
            "hint": hint and hint.replace(self._live["command"], self._run["command"]),
            "ended_at": times.stamp(now) if state == "ended" else None,
            "alive_until": times.stamp(now + alive_seconds),
        }
        self._context.workspace().run(_store, run)

    def _save_live(self) -> None:
        self._is_saved = True
        self._saved_at = time.monotonic()
        self._context.local.write(runs.live_record(self._context.run_id), self._live)


@write("run.state", Reach.SOON, work=False)
def _store(tx: Transaction, run: RunRecord) -> None:
    """Store this run. Also record the death of this clone's other runs, which other clones can't see at once."""
    tx.did(f"records that {run['id']} is {run['state']}")
    tx.put(RUN, run)
    for other in runs.unfinished(tx):
        if "pid" in tx.local.read(runs.live_record(other["id"])) and runs.state_of(tx, other) == "died":
            tx.put(RUN, other | {"state": "died"})
    agent = tx.get(AGENT, RUNNER)
    if agent and run["state"] == "ended":
        tx.delete(AGENT, agent)
