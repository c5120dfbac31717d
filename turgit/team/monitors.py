"""Monitors: conditions that an agent waits for. They match once, and are evaluated only when somebody checks."""

from __future__ import annotations

import json
import os
import re
from typing import TYPE_CHECKING, NotRequired, TypedDict

from turgit import log, processes, text, times
from turgit.checks import process
from turgit.errors import LimitExceededError, NotHolderError, UsageError, ValidationError
from turgit.model.team import MONITOR, Monitor
from turgit.privacy import outgoing, private_keys
from turgit.store import limits
from turgit.store.local import Local, Record
from turgit.store.operation import WorkspaceProtocol, procedure, query, write
from turgit.store.view import View
from turgit.team import messages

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
    tx.afterwards.append(lambda: _save_watch(tx.local, stored, watch, tx.now))
    tx.did(f"starts monitor {name}")
    return stored


def _save_watch(local: Local, monitor: Monitor, watch: Watch, now: float) -> None:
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


@write("monitor.check", work=False)
def _record_matches(tx: Transaction, details: dict[str, str]) -> None:
    """Mark monitors as matched, and notify their agents. `details` has what was seen, by monitor id."""
    for monitor_id, detail in details.items():
        monitor = tx.get(MONITOR, monitor_id)
        if monitor and monitor["status"] == WAITING:  # another process may have seen the match first
            monitor = tx.put(MONITOR, monitor | {"status": MATCHED, "matched_at": tx.stamp, "detail": detail})
            tx.say(f"monitor {monitor['name']} of {monitor['agent_id']} matched")
            messages.notify(
                tx, monitor["agent_id"], f"Monitor {monitor['name']} matched: {monitor['detail']}"
            )


def condition(monitor: Monitor) -> str:
    """Describe what the monitor waits for."""
    subject = {"pid": "a process", "file": monitor["file"], "shell": f"`{monitor['shell']}`"}[monitor["type"]]
    plain = {"pid": "ends", "file": "exists", "shell": "succeeds"}[monitor["type"]]
    return f"{subject} matches /{monitor['match']}/" if monitor["match"] else f"{subject} {plain}"


# Evaluates monitors, and waits for them and for messages. No lock is held meanwhile.


_COMMAND_SECONDS = 30


@procedure
def check(ws: WorkspaceProtocol, *, name: str | None = None, trust: bool = False) -> list[Monitor]:
    """Evaluate this clone's monitors once, which runs their commands."""
    found = [ws.run(named, name)] if name else ws.run(list_monitors)
    return _evaluate_all(ws, found, trust, _COMMAND_SECONDS)


def _evaluate_all(ws: WorkspaceProtocol, found: list[Monitor], trust: bool, seconds: float) -> list[Monitor]:
    """Evaluate the waiting monitors, store any matches, and return the monitors as they are then."""
    details = {}
    for monitor in found:
        watch = _local_watch(ws, monitor, trust) if monitor["status"] == WAITING else None
        if watch and (detail := _evaluate(ws, watch, seconds)) is not None:
            details[monitor["id"]] = text.printable(outgoing.one_line(detail, 300))
    if not details:
        return found
    ws.run(_record_matches, details)
    ids = {monitor["id"] for monitor in found}
    return [monitor for monitor in ws.run(list_monitors) if monitor["id"] in ids]


@procedure
def wait_for(ws: WorkspaceProtocol, *, name: str, timeout: float | None = 50, trust: bool = False) -> Monitor:
    """Wait until a monitor matches, for `timeout` seconds at most."""
    monitor = ws.run(named, name)
    if monitor["status"] == WAITING and not _local_watch(ws, monitor, trust):
        raise ValidationError(
            f"monitor {name} was made in another clone, and waits until {condition(monitor)}",
            "wait for it there" + ("" if monitor["type"] == "pid" else "; or evaluate it here, with --trust"),
        )
    for left in times.poll(timeout, 1.0):
        # A command that hangs must not outlast the wait by much.
        seconds = min(max(left, 1), _COMMAND_SECONDS)
        monitor = next(iter(_evaluate_all(ws, [ws.run(named, name)], False, seconds)), monitor)
        if monitor["status"] == MATCHED:
            return monitor
        if monitor["status"] != WAITING:
            raise LimitExceededError(
                f"monitor {name} expired without a match", "add it again, with a longer --ttl"
            )
    raise LimitExceededError(
        f"monitor {name} has not matched within {timeout:g} s", f"go on: tur monitor wait {name}"
    )


def _local_watch(ws: WorkspaceProtocol, monitor: Monitor, trust: bool) -> Watch | None:
    """Return this clone's watch for a monitor. For a monitor from another clone, that needs `trust`."""
    watch: Watch | None = ws.store.local.read(RECORD).get(monitor["id"])
    if watch or monitor["type"] == "pid":
        return watch
    if not trust:
        ws.warn(f"monitor {monitor['name']} ({condition(monitor)}) came from elsewhere, and needs --trust")
        return None
    root = ws.repo.root
    path = os.path.realpath(os.path.join(root, monitor["file"] or "")) if monitor["type"] == "file" else None
    if path and not ws.repo.inside(path):
        raise ValidationError(
            f"monitor {monitor['name']} names a file outside the repository", "remove the monitor"
        )
    watch = {
        "pid": None,
        "born": None,
        "path": path,
        "match": monitor["match"],
        "shell": monitor["shell"],
        "cwd": root,
    }
    _save_watch(ws.store.local, monitor, watch, ws.clock())
    return watch


def _evaluate(ws: WorkspaceProtocol, watch: Watch, seconds: float) -> str | None:
    """Return what was seen if the condition holds, and otherwise None."""
    if watch["pid"]:
        return None if processes.is_running(watch["pid"], watch["born"]) else "the process has ended"
    try:
        pattern = re.compile(watch["match"], re.MULTILINE) if watch["match"] else None
        if watch["path"]:
            return _match_in_file(watch["path"], pattern)
        ran = process.run(watch["shell"] or "", watch["cwd"], ws.env, process.Limits(seconds))
    except (OSError, ValueError, re.error) as error:
        log.debug("the monitor can't be evaluated: %s", error)
        return None
    if pattern:
        return _matching_line(pattern, ran.output)
    if ran.exit_code != 0:
        return None
    return ran.output.strip().rpartition("\n")[2] or "the command succeeded"


def _match_in_file(path: str, pattern: re.Pattern[str] | None) -> str | None:
    """Return the file's first line that matches. Without a pattern, only check that the file exists."""
    if pattern is None:
        return "the file exists" if os.path.exists(path) else None
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with open(path, encoding=encoding, errors="replace") as stream:
        before = ""
        while block := stream.read(limits.MIB) + stream.readline(limits.MIB):
            if (line := _matching_line(pattern, block, before)) is not None:
                return line
            before = block[-private_keys.MAX_KEY_CHARACTERS :]
    return None


def _matching_line(pattern: re.Pattern[str], block: str, before: str = "") -> str | None:
    """Return the first matching line, masked. A private key may begin in the text `before` the block."""
    match = pattern.search(block)
    if match is None:
        return None
    return outgoing.line_at(before + block, len(before) + match.start()) or "an empty line"
