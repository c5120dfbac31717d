"""Reads runs and their attempts, for the report, the panel and `tur attempt`.

The state has what every clone may know. What changes by the second, such as an agent's last action, is in a local
record that only the runner writes.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from typing import Literal, TypedDict

from turgit import log, processes, text, times
from turgit.errors import KeyNotFoundError
from turgit.model.run import ATTEMPT, RUN, Attempt, RunRecord, RunState
from turgit.model.task import TASK
from turgit.store.local import Record
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup

_LIVE_PREFIX = "live-"


class AtWork(TypedDict):
    """An attempt that is running."""

    attempt_id: str
    task_id: str
    role: str
    agent: str
    started_at: str
    last_action: str
    cost_usd: float | None


class Span(TypedDict):
    """A stretch of a run's timeline other than an attempt."""

    kind: Literal["limit", "landing", "check"]
    started_at: str
    ended_at: str | None
    """For a limit, when it is expected to end."""
    task_ids: list[str]
    summary: str


class Live(TypedDict, total=False):
    """What a runner of this clone is doing, or did last. Empty for a run of another clone."""

    pid: int
    born: int | None
    command: str
    """The whole command line. The state has it without the agent's command."""
    at_work: list[AtWork]
    queue: list[str]
    """The completed tasks that wait to be delivered."""
    spans: list[Span]
    cost_usd: float | None
    done: int
    total: int


def live_record(run_id: str) -> Record[Live]:
    return Record(f"{_LIVE_PREFIX}{run_id}")


def state_of(view: View, run: RunRecord) -> RunState:
    """Return a run's true state: by its process if it is this clone's, and otherwise by its last sign of life."""
    if run["state"] not in ("running", "waiting"):
        return run["state"]
    # The answer is cached, so that a runner which dies meanwhile has one state in the whole report.
    is_alive = view.once(f"is alive: {run['id']}", lambda: _is_alive(view, run))
    return run["state"] if is_alive else "died"


def _is_alive(view: View, run: RunRecord) -> bool:
    live = view.local.read(live_record(run["id"]))
    if "pid" in live:
        return processes.is_running(live["pid"], live.get("born"))
    return view.now < times.seconds(run["alive_until"])


def command_of(view: View, run: RunRecord) -> str:
    """Return the command that starts a run again. In another clone, an agent's own command is a placeholder."""
    return view.local.read(live_record(run["id"])).get("command", run["command"])


def unfinished(view: View) -> list[RunRecord]:
    """Return the runs that have recorded no end. Some of them may have died."""
    return [*view.scan(RUN, state="running"), *view.scan(RUN, state="waiting")]


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Return the sum of the costs that are known, or None if none is."""
    known = [cost for cost in costs if cost is not None]
    return round(sum(known), 6) if known else None


def cost_in_words(cost_usd: float | None, attempts_without_cost: int) -> str:
    """Format a sum of costs, as a lower bound if some are missing from it. An unknown one gives an empty string."""
    cost = text.dollars(cost_usd)
    return f"at least {cost}" if cost and attempts_without_cost else cost


def cost_of(view: View, run: RunRecord) -> float | None:
    """Return what a run's attempts have cost, including those in progress if it is this clone's."""
    so_far = {
        each["attempt_id"]: each["cost_usd"]
        for each in view.local.read(live_record(run["id"])).get("at_work", [])
    }
    return total_cost(
        so_far.get(each["id"]) if each["cost_usd"] is None else each["cost_usd"]
        for each in view.scan(ATTEMPT, run=run["id"])
    )


def as_shown(view: View, attempt: Attempt) -> Attempt:
    """Return an attempt, as `stopped` if it is on record as running but its runner has gone."""
    run = view.get(RUN, attempt["run_id"]) if attempt["outcome"] == "running" and attempt["run_id"] else None
    if run and state_of(view, run) in ("ended", "died"):
        return attempt | {"outcome": "stopped", "summary": "its runner was killed"}
    return attempt


@query
def list_attempts(view: View, *, task_id: str | None = None, limit: int | None = None) -> list[Attempt]:
    """The attempts that runners' agents have made, newest first."""
    task_id = task_id and lookup.get(view, task_id)["task_id"]
    return [as_shown(view, each) for each in view.scan(ATTEMPT, task=task_id, reverse=True, limit=limit)]


@query
def find_attempt(view: View, name: str) -> Attempt:
    """Return the attempt with this id, or the latest attempt at the task with this id."""
    attempt = view.get(ATTEMPT, name) or view.last(ATTEMPT, task=name)
    if attempt:
        return as_shown(view, attempt)
    if view.get(TASK, name):
        raise KeyNotFoundError(f"no runner has tried {name}", "list the attempts: tur attempt list", id=name)
    raise view.not_found(ATTEMPT, name, "tur attempt list")


def drop_old_live_records(view: View, cutoff: float) -> None:
    """Delete the live records that were last written before `cutoff`, unless their runner is still there."""
    for name in glob.glob(f"{_LIVE_PREFIX}*.json", root_dir=view.local.folder):
        live = view.local.read(live_record(name.removeprefix(_LIVE_PREFIX).removesuffix(".json")))
        with log.ignoring(OSError):
            path = view.local.path(name)
            if os.path.getmtime(path) < cutoff and not processes.is_running(
                live.get("pid", 0), live.get("born")
            ):
                os.unlink(path)
