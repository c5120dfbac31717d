"""Inspects, detaches and ends other processes."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple


class Process(NamedTuple):
    """A running process, as the OS describes it."""

    pid: int
    parent: int
    born: int
    """The start time, which tells it from a later process with the same pid."""
    command: list[str]


def describe(pid: int) -> Process | None:
    """Return the process with this pid, or None if it has ended or is hidden from us."""
    if sys.platform != "linux":
        return _describe_with_psutil(pid)
    # Importing psutil would take a fifth of a hook's time.
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as cmdline:
            head, _, tail = stat.read().rpartition(b")")
            command = [head.partition(b"(")[2], *cmdline.read(4096).split(b"\0")]
    except OSError:
        return None
    fields = tail.split()
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    return Process(pid, int(fields[1]), int(fields[19]), [os.fsdecode(part) for part in command if part])


def _psutil() -> Any:
    """Import psutil, which is too slow to load for every hook."""
    import psutil

    return psutil


def _ask_psutil(pid: int, *names: str) -> dict[str, Any]:
    """Return these attributes of a running process, or nothing if it has ended or is hidden from us."""
    psutil = _psutil()
    try:
        process = psutil.Process(pid)
        return {} if process.status() == psutil.STATUS_ZOMBIE else process.as_dict(list(names))
    except (psutil.Error, ValueError, OverflowError):
        return {}


def _describe_with_psutil(pid: int) -> Process | None:
    found = _ask_psutil(pid, "ppid", "create_time", "name", "cmdline")
    if not found:
        return None
    command = [found["name"] or "", *(found["cmdline"] or [])]
    return Process(pid, found["ppid"] or 0, int(found["create_time"] or 0), command)


def environment(pid: int) -> dict[str, str]:
    """Return the variables that a process was started with, or none if they can't be read."""
    return _ask_psutil(pid, "environ").get("environ") or {}


def is_running(pid: int, born: int | None) -> bool:
    """Return whether a pid is in use and, if a start time is given, still belongs to the same process."""
    process = describe(pid)
    return process is not None and born in (None, process.born)


def ancestors() -> Iterator[Process]:
    """Yield this process's parent, then its grandparent, and so on."""
    pid = os.getppid()
    for _ in range(32):
        process = describe(pid) if pid > 0 else None
        if process is None:
            return
        yield process
        pid = process.parent


def descendants(pid: int) -> list[Process]:
    """Return the running children of a process, their children, and so on."""
    with contextlib.suppress(_psutil().Error):
        children = _psutil().Process(pid).children(recursive=True)
        return [process for process in (describe(child.pid) for child in children) if process]
    return []


def without_terminal() -> dict[str, Any]:
    """Return the arguments for `Popen` that keep a process and its children away from the user's terminal."""
    if sys.platform == "win32":
        # It gets a hidden console, which its children share. With none at all, each would open a window.
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def kill_tree(process: subprocess.Popen[bytes]) -> None:
    """End a process that leads its own session, and its children too, which would keep its pipes open."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        return

    with contextlib.suppress(ProcessLookupError, PermissionError):
        # git removes its lock files on SIGTERM, so it gets that chance first.
        os.killpg(process.pid, signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        os.killpg(process.pid, signal.SIGKILL)


def end_with_variable(name: str, value: str) -> None:
    """End every process of the user's that was started with this environment variable."""
    psutil = _psutil()
    marked = [
        each for each in psutil.process_iter(["environ"]) if (each.info["environ"] or {}).get(name) == value
    ]
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in marked:
            with contextlib.suppress(psutil.Error):
                end(process)
        _, marked = psutil.wait_procs(marked, 3)
