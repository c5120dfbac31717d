"""Marker files whose modification time says when a tool started. Files that are older were not changed by it."""

from __future__ import annotations

import os
from zlib import crc32

from turgit import git_folder, log
from turgit.hooks.harness.call import HookCall


def mark(call: HookCall) -> None:
    """Record that the caller's tool starts now, unless an earlier tool of the caller's still runs."""
    _touch(_own_marker(call), os.O_EXCL)


def mark_snapshot(call: HookCall) -> None:
    """Record that a hook has just taken snapshots. This time stands in for a tool that no hook announced."""
    _touch(_marker(call, "any"), os.O_TRUNC)


def pop_time(call: HookCall) -> int:
    """Return when the caller's tool started, in nanoseconds, and remove its marker. Return 0 if unknown."""
    with log.ignoring(OSError):
        path = _own_marker(call)
        started = os.stat(path).st_mtime_ns
        os.unlink(path)
        return started
    with log.ignoring(OSError):
        return os.stat(_marker(call, "any")).st_mtime_ns
    return 0


def _own_marker(call: HookCall) -> str:
    return _marker(call, f"{crc32(call.caller_key.encode()):08x}")


def _marker(call: HookCall, name: str) -> str:
    """Return the path of a marker file, or an empty string outside a repository."""
    common_dir = git_folder.common_dir(call.folder)
    return os.path.join(common_dir, "tur", f"tool-{name}") if common_dir else ""


def _touch(path: str, flags: int) -> None:
    with log.ignoring(OSError):  # there is no state here, or an earlier tool still runs
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY | flags, 0o666))
