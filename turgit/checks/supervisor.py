"""Runs one command, then ends every process that the command started.

This is a script with a process of its own, so it also cleans up when turgit is killed. Its stdin is a pipe
from turgit, which never writes to it. When the pipe closes, the command is ended.

Arguments: turgit's `sys.path`, the file for the command's stdin, the mode, and the command.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

CANNOT_START = 127
END_ALL = "end-all"
KEEP_SERVICES = "keep-services"
"""In this mode, background processes stay if the command succeeds."""

_GRACE_SECONDS = 3
_PR_SET_CHILD_SUBREAPER = 36


def _may_have_descendants() -> bool:
    """Return False if no descendant is left, which on Linux can be told without importing psutil."""
    if sys.platform != "linux":
        return True
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _end_descendants() -> None:
    """End all descendants, including those in sessions of their own, and the rest of our process group."""
    import psutil

    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    running = psutil.Process().children(recursive=True)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGTERM)
    for process in running:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(running, _GRACE_SECONDS)
    # A process may fork while it is being killed, so look twice.
    for _ in range(2):
        running = psutil.Process().children(recursive=True)
        for process in running:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(running, _GRACE_SECONDS)


def main(import_path: str, stdin_path: str, mode: str, *command: str) -> int:
    """Run the command, and return its exit code as a shell would."""
    sys.path.extend(import_path.split(os.pathsep))
    if sys.platform == "linux":
        import ctypes

        # Orphans become our children, so a daemon can't escape by forking twice.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    finished = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: finished.set())
    try:
        with open(stdin_path, "rb") as stdin:
            child = subprocess.Popen(command, stdin=stdin)
    except OSError as error:
        print(f"can't start {command[0]}: {error.strerror}", flush=True)
        return CANNOT_START

    def finish_after(wait: Callable[[], object]) -> None:
        wait()
        finished.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=finish_after, args=(wait,), daemon=True).start()
    finished.wait()
    code = child.returncode
    keeps_services = mode == KEEP_SERVICES and code == 0
    if not keeps_services and _may_have_descendants():
        _end_descendants()
    if code is None:
        return 1
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
