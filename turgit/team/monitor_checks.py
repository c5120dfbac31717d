"""Evaluates monitors, and waits for them. No lock is held meanwhile."""

from __future__ import annotations

import json
import os
import re
from typing import TYPE_CHECKING

from turgit import log, processes, text, times
from turgit.checks import process
from turgit.errors import LimitExceededError, ValidationError
from turgit.model.team import MONITOR, Monitor
from turgit.privacy import outgoing, private_keys
from turgit.store import limits
from turgit.store.operation import WorkspaceProtocol, procedure, write
from turgit.team import messages
from turgit.team.monitors import (
    MATCHED,
    RECORD,
    WAITING,
    Watch,
    condition,
    list_monitors,
    named,
    save_watch,
)

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction


_COMMAND_SECONDS = 30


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
    save_watch(ws.store.local, monitor, watch, ws.clock())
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
