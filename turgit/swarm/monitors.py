"""Monitors: one-shot conditions that an agent waits for. No daemon watches them; whoever looks, evaluates."""

from __future__ import annotations

import os
import re

from turgit import processes, text, times
from turgit.errors import KeyNotFoundError, NotHolderError, UsageError, ValidationError
from turgit.kinds import MONITOR, Doc
from turgit.store.local import Local
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.swarm import messages

WAITING, MATCHED, EXPIRED = "waiting", "matched", "expired"
RECORD = "monitors"
"""What each monitor of this clone watches. Only this is ever evaluated, never the synced document."""


@write("monitor.add")
def add(
    tx: Transaction,
    name: str,
    pid: int | None = None,
    file: str | None = None,
    match: str | None = None,
    shell: str | None = None,
    ttl: float | None = None,
) -> Doc:
    """Wait for a process to end, a file to match, or a command to succeed. It replaces the caller's of that name."""
    given = [
        kind for kind, value in (("pid", pid), ("file", file), ("shell", shell)) if value not in (None, "")
    ]
    if len(given) != 1 or (match is not None and given == ["pid"]):
        raise UsageError(
            "a monitor needs exactly one condition", "give --pid N, --file F [--match RE], or --shell CMD"
        )
    if pid is not None and pid < 1:
        raise ValidationError(f"{pid} is no process id")
    ttl = 60 if ttl is None else ttl
    if not 0 < ttl <= 525600:
        raise ValidationError(f"a monitor lives for more than 0 minutes and at most a year, not {ttl:g}")
    try:
        re.compile(match or "")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValidationError(f"--match is not a regular expression: {error}") from None
    path = os.path.normpath(os.path.join(tx.repo.cwd, file)) if file else None
    for old in tx.find(MONITOR, name=name, agent=tx.me):
        tx.delete(MONITOR, old)
    monitor = {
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
    watch = {
        "pid": pid,
        "born": process and process.born,
        "path": path,
        "match": match,
        "shell": shell,
        "cwd": tx.repo.cwd,
    }
    tx.afterwards.append(lambda: remember(tx.local, stored, watch, tx.now))
    tx.say(f"{tx.me} starts monitor {name}")
    return stored


def remember(local: Local, monitor: Doc, watch: Doc, now: float) -> None:
    with local.edit(RECORD) as record:
        for key in [key for key, old in record.items() if old.get("until", 0) < now]:
            del record[key]
        record[monitor["id"]] = {**watch, "until": times.seconds(monitor["expires_at"])}


def as_of(monitor: Doc, now: float) -> Doc:
    lapsed = monitor["status"] == WAITING and times.seconds(monitor["expires_at"]) <= now
    return {**monitor, "status": EXPIRED} if lapsed else monitor


@query("monitor.list")
def list_monitors(view: View) -> list[Doc]:
    return [as_of(monitor, view.now) for monitor in view.scan(MONITOR)]


@query("monitor.show")
def named(view: View, name: str) -> Doc:
    """The caller's monitor of that name, else another agent's."""
    monitor = view.last(MONITOR, name=name, agent=view.me) or view.last(MONITOR, name=name)
    if monitor is None:
        raise KeyNotFoundError(
            f"there is no monitor {text.one_line(name, 60)}", "list them: tur monitor list"
        )
    return as_of(monitor, view.now)


@write("monitor.remove")
def remove(tx: Transaction, name: str, force: bool = False) -> Doc:
    monitor = named(tx, name)
    if not (force or tx.is_me(monitor["agent_id"])):
        raise NotHolderError(f"monitor {name} belongs to {monitor['agent_id']}", "override with --force")
    tx.delete(MONITOR, monitor)
    tx.say(f"{tx.me} removes monitor {name}")
    return monitor


@write("monitor.check", work=False)
def record_matches(tx: Transaction, details: dict[str, str]) -> None:
    for monitor_id, detail in details.items():
        monitor = tx.get(MONITOR, monitor_id)
        if monitor and monitor["status"] == WAITING:  # another process may have seen the match first
            monitor = tx.put(
                MONITOR, {**monitor, "status": MATCHED, "matched_at": tx.stamp, "detail": detail}
            )
            tx.say(f"monitor {monitor['name']} of {monitor['agent_id']} matched")
            messages.notify(
                tx, monitor["agent_id"], f"Monitor {monitor['name']} matched: {monitor['detail']}"
            )


def condition(monitor: Doc) -> str:
    """What it waits for, in words."""
    subject = {"pid": "a process", "file": monitor["file"], "shell": f"`{monitor['shell']}`"}[monitor["type"]]
    plain = {"pid": "ends", "file": "exists", "shell": "succeeds"}[monitor["type"]]
    return f"{subject} matches /{monitor['match']}/" if monitor["match"] else f"{subject} {plain}"
