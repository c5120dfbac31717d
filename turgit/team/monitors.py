"""Monitors: conditions that an agent waits for. They match once, and are evaluated only when somebody checks."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, NotRequired, TypedDict

from turgit import processes, times
from turgit.errors import NotHolderError, UsageError, ValidationError
from turgit.model.team import MONITOR, Monitor
from turgit.store.local import Local, Record
from turgit.store.operation import query, write
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

WAITING, MATCHED, EXPIRED = "waiting", "matched", "expired"


class Watch(TypedDict):
    """What this clone evaluates for a monitor."""

    pid: int | None
    born: int | None
    path: str | None
    match: str | None
    shell: str | None
    cwd: str
    until: NotRequired[float]


RECORD: Record[dict[str, Watch]] = Record("monitors")
"""The watch for each monitor's id. Only these are evaluated, and never the synced documents."""


@write("monitor.add")
def add(
    tx: Transaction,
    *,
    name: str,
    pid: int | None = None,
    file: str | None = None,
    match: str | None = None,
    shell: str | None = None,
    ttl_minutes: float | None = None,
) -> Monitor:
    """Wait for a process to end, a file to match, or a command to succeed. A match sends you one message.

    It replaces your own monitor of that name.
    """
    given = [
        kind for kind, value in (("pid", pid), ("file", file), ("shell", shell)) if value not in (None, "")
    ]
    if len(given) != 1 or (match is not None and given == ["pid"]):
        raise UsageError(
            "a monitor needs exactly one condition", "give --pid N, --file F [--match RE], or --shell CMD"
        )
    if pid is not None and pid < 1:
        raise UsageError(f"{pid} is no process's pid", "give the pid of the process to wait for")
    ttl = 60 if ttl_minutes is None else ttl_minutes
    if not 0 < ttl <= 525600:
        raise ValidationError(f"a monitor lives for more than 0 minutes and at most a year, not {ttl:g}")
    try:
        re.compile(match or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValidationError(f"--match is not a regular expression: {error}") from None
    path = os.path.normpath(os.path.join(tx.repo.cwd, file)) if file else None
    for old in tx.find(MONITOR, name=name, agent=tx.me):
        tx.delete(MONITOR, old)
    monitor = MONITOR.blank | {
        "id": tx.new_id(MONITOR, "w-"),
        "name": name,
        "agent_id": tx.me,
        "type": given[0],
        "file": path and (tx.repo.inside(path) or os.path.basename(path)),
        "match": match,
        "shell": shell,
        "created_at": tx.stamp,
        "expires_at": times.stamp(tx.now + ttl * times.MINUTE),
    }
    stored = tx.put(MONITOR, monitor)
    process = processes.describe(pid) if pid else None
    watch: Watch = {
        "pid": pid,
        "born": process.born if process else None,
        "path": path,
        "match": match,
        "shell": shell,
        "cwd": tx.repo.cwd,
    }
    tx.afterwards.append(lambda: save_watch(tx.local, stored, watch, tx.now))
    tx.did(f"starts monitor {name}")
    return stored


def save_watch(local: Local, monitor: Monitor, watch: Watch, now: float) -> None:
    """Store a monitor's watch locally, and drop the expired ones."""
    with local.edit(RECORD) as record:
        for key in [key for key, old in record.items() if old.get("until", 0) < now]:
            del record[key]
        record[monitor["id"]] = {**watch, "until": times.seconds(monitor["expires_at"])}


def as_of(monitor: Monitor, now: float) -> Monitor:
    """Return the monitor with the status `expired` if its time has run out by `now`."""
    lapsed = monitor["status"] == WAITING and times.seconds(monitor["expires_at"]) <= now
    return {**monitor, "status": EXPIRED} if lapsed else monitor


@query
def list_monitors(view: View) -> list[Monitor]:
    """The monitors, without evaluating them."""
    return [as_of(monitor, view.now) for monitor in view.scan(MONITOR)]


@query
def named(view: View, name: str) -> Monitor:
    """Return the caller's monitor of that name, or else another agent's. Raise if there is none."""
    monitor = view.last(MONITOR, name=name, agent=view.me) or view.last(MONITOR, name=name)
    if monitor is None:
        raise view.not_found(MONITOR, name, "tur monitor list")
    return as_of(monitor, view.now)


@write("monitor.remove")
def remove(tx: Transaction, *, name: str, force: bool = False) -> Monitor:
    """Remove a monitor."""
    monitor = named(tx, name)
    if not (force or tx.is_me(monitor["agent_id"])):
        raise NotHolderError(
            f"monitor {name} belongs to {monitor['agent_id']}",
            "override with --force",
            holder=monitor["agent_id"],
        )
    tx.delete(MONITOR, monitor)
    tx.did(f"removes monitor {name}")
    return monitor


def condition(monitor: Monitor) -> str:
    """Describe what the monitor waits for."""
    subject = {"pid": "a process", "file": monitor["file"], "shell": f"`{monitor['shell']}`"}[monitor["type"]]
    plain = {"pid": "ends", "file": "exists", "shell": "succeeds"}[monitor["type"]]
    return f"{subject} matches /{monitor['match']}/" if monitor["match"] else f"{subject} {plain}"
