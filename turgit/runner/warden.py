"""Runs an agent's command, and ends it and all that it started once the runner says so, or is gone.

It is a process of its own, so that this holds even if the runner is killed. Its stdin is a pipe from the runner, which
never writes to it: the pipe's closing is the signal.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

import psutil

CANNOT_START = 127
_GRACE_SECONDS = 3
_ADOPT_ORPHANS = 36  # Linux's PR_SET_CHILD_SUBREAPER


def _end_all() -> None:
    """A harness gives its shell commands sessions of their own, so ending a process group is not enough."""
    for force in (False, True, True):
        running = psutil.Process().children(recursive=True)
        for each in running:
            with contextlib.suppress(psutil.Error):
                each.kill() if force else each.terminate()
        psutil.wait_procs(running, _GRACE_SECONDS)


def main(prompt: str, *command: str) -> int:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    try:
        with open(prompt, "rb") as stdin:
            agent = subprocess.Popen(command, stdin=stdin)
    except OSError as error:
        print(f"can't start {command[0]}: {error.strerror}", flush=True)
        return CANNOT_START

    def set_after(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (agent.wait, lambda: os.read(0, 1)):
        threading.Thread(target=set_after, args=(wait,), daemon=True).start()
    over.wait()
    code = agent.returncode
    _end_all()
    return 1 if code is None else code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
