"""Facts about this machine, under `<git-common-dir>/tur/`. They are never synced, and losing them is safe."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from turgit.errors import StoreError
from turgit.store import files

PATIENCE = 120.0


class Local:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def read(self, name: str) -> dict[str, Any]:
        try:
            with open(self.path(f"{name}.json"), "rb") as file:
                value = json.load(file)
        except (OSError, ValueError):
            return {}
        return value if isinstance(value, dict) else {}

    def write(self, name: str, value: dict[str, Any]) -> None:
        # Commands must go on where `.git` is read-only, as in a harness's sandbox.
        with contextlib.suppress(OSError):
            files.make_folder(self.folder)
            files.write_whole(self.path(f"{name}.json"), json.dumps(value).encode())

    @contextlib.contextmanager
    def edit(self, name: str, most: int | None = None) -> Iterator[dict[str, Any]]:
        """Read, change and write one record, with no other process in between. It keeps its `most` latest keys."""
        with self.lock(name):
            value = self.read(name)
            before = json.dumps(value)
            yield value
            for oldest in list(value)[:-most] if most else ():
                del value[oldest]
            if json.dumps(value) != before:
                self.write(name, value)

    @contextlib.contextmanager
    def lock(self, name: str, patience: float = PATIENCE) -> Iterator[None]:
        """Queue behind other processes. The OS frees the lock of one that dies.

        Where no lock can be had at all, the caller goes on without: correctness never rests on it.
        """
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                files.make_folder(self.folder)
                path = self.path(f"{name}.flock")
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
                stack.callback(_close, descriptor)
                files.share(path)
                deadline, pause = time.monotonic() + patience, 0.001
                while not _try_lock(descriptor):
                    if time.monotonic() >= deadline:
                        raise StoreError(
                            f"another tur process has held the {name} lock for over {patience:.3g} s",
                            "wait for it, or end it, and try again",
                        )
                    time.sleep(pause)
                    pause = min(pause * 2, 0.02)
            yield


def _close(descriptor: int) -> None:
    with contextlib.suppress(OSError):  # the work that it guarded is done, and must not be reported as failed
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
