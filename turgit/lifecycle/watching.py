"""Evaluates monitors, and waits for them and for messages. No lock is held meanwhile."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator

from turgit import processes, shell, text
from turgit.errors import LimitExceededError, ValidationError
from turgit.kinds import Doc
from turgit.lifecycle import sharing
from turgit.lifecycle.workspace import Workspace
from turgit.store import limits, secrets
from turgit.swarm import messages, monitors
from turgit.swarm.monitors import MATCHED, WAITING

_COMMAND_SECONDS = 30
_SYNC_EVERY = 3.0


def _ticks(seconds: float | None, longest_pause: float) -> Iterator[float]:
    """The seconds left: at once, and then at growing intervals until the time is up."""
    deadline, pause = time.monotonic() + (float("inf") if seconds is None else seconds), 0.05
    yield deadline - time.monotonic()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, longest_pause)
        yield deadline - time.monotonic()


def wait_for_message(ws: Workspace, seconds: float) -> None:
    """Return as soon as the caller has an unread message, from this clone or another, or the time is up."""
    synced = None
    for _ in _ticks(seconds, 0.2):
        if ws.run(messages.read, limit=1):
            return
        if synced is None or time.monotonic() - synced >= _SYNC_EVERY:
            sharing.sync_briefly(ws.store)
            synced = time.monotonic()


def check(ws: Workspace, name: str | None = None, trust: bool = False) -> list[Doc]:
    """Evaluate the monitors that wait in this clone, and return them all as they then stand."""
    found = [ws.run(monitors.named, name)] if name else ws.run(monitors.list_monitors)
    return _check(ws, found, trust, _COMMAND_SECONDS)


def _check(ws: Workspace, found: list[Doc], trust: bool, seconds: float) -> list[Doc]:
    details = {}
    for monitor in found:
        watch = _watch(ws, monitor, trust) if monitor["status"] == WAITING else None
        if watch and (detail := _evaluate(ws, watch, seconds)) is not None:
            details[monitor["id"]] = text.printable(text.one_line(secrets.mask(detail)[0], 300))
    if not details:
        return found
    ws.run(monitors.record_matches, details)
    ids = {monitor["id"] for monitor in found}
    return [monitor for monitor in ws.run(monitors.list_monitors) if monitor["id"] in ids]


def wait_for(ws: Workspace, name: str, timeout: float | None = None, trust: bool = False) -> Doc:
    monitor = ws.run(monitors.named, name)
    if monitor["status"] == WAITING and not _watch(ws, monitor, trust):
        raise ValidationError(
            f"monitor {name} was made in another clone, and waits until {monitors.condition(monitor)}",
            "wait for it there" + ("" if monitor["type"] == "pid" else "; or evaluate it here, with --trust"),
        )
    for left in _ticks(timeout, 1.0):
        # A command that hangs must not outlast the wait by much.
        seconds = min(max(left, 1), _COMMAND_SECONDS)
        monitor = next(iter(_check(ws, [ws.run(monitors.named, name)], False, seconds)), monitor)
        if monitor["status"] == MATCHED:
            return monitor
        if monitor["status"] != WAITING:
            raise LimitExceededError(
                f"monitor {name} expired without a match", "add it again, with a longer --ttl"
            )
    raise LimitExceededError(
        f"monitor {name} has not matched within {timeout:g} s", f"go on: tur monitor wait {name}"
    )


def _watch(ws: Workspace, monitor: Doc, trust: bool) -> Doc | None:
    """What to evaluate for a monitor here, if anything."""
    watch: Doc | None = ws.store.local.read(monitors.RECORD).get(monitor["id"])
    if watch or monitor["type"] == "pid":
        return watch
    if not trust:
        ws.warn(
            f"monitor {monitor['name']} ({monitors.condition(monitor)}) came from elsewhere, and needs --trust"
        )
        return None
    root = ws.repo.root
    path = os.path.realpath(os.path.join(root, monitor["file"] or "")) if monitor["type"] == "file" else None
    if path and not ws.repo.inside(path):
        raise ValidationError(
            f"monitor {monitor['name']} names a file outside the repository", "remove the monitor"
        )
    watch = {"pid": None, "path": path, "match": monitor["match"], "shell": monitor["shell"], "cwd": root}
    monitors.remember(ws.store.local, monitor, watch, ws.clock())
    return watch


def _evaluate(ws: Workspace, watch: Doc, seconds: float) -> str | None:
    """What was seen, if the condition holds."""
    if watch["pid"]:
        return None if processes.is_running(watch["pid"], watch["born"]) else "the process has ended"
    try:
        pattern = re.compile(watch["match"], re.MULTILINE) if watch["match"] else None
        if watch["path"]:
            return _in_file(watch["path"], pattern)
        ran = shell.run(watch["shell"] or "", watch["cwd"], ws.env, seconds)
    except (OSError, ValueError, re.error):
        return None
    if pattern:
        return _line_of(pattern, ran.output)
    return (ran.output.strip().rpartition("\n")[2] or "the command succeeded") if ran.exit_code == 0 else None


def _in_file(path: str, pattern: re.Pattern[str] | None) -> str | None:
    if pattern is None or not os.path.isfile(path):
        return "the file exists" if pattern is None and os.path.exists(path) else None
    with open(path, "rb") as file:
        encoding = "utf-16" if file.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    with open(path, encoding=encoding, errors="replace") as log:
        while block := log.read(limits.MIB) + log.readline(limits.MIB):
            if (line := _line_of(pattern, block)) is not None:
                return line
    return None


def _line_of(pattern: re.Pattern[str], block: str) -> str | None:
    match = pattern.search(block)
    if match is None:
        return None
    return block[block.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0] or "an empty line"
