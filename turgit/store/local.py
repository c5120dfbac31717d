"""Facts about this machine, under `<git-common-dir>/tur/`. They are never synced, and losing them is safe."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Generic, TypedDict, TypeVar, cast

from turgit import log
from turgit.errors import StoreError
from turgit.store import files

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

LOCK_TIMEOUT_SECONDS = 120.0
"""The default timeout for a lock, in seconds."""

T = TypeVar("T", bound=Mapping[str, object])


class Record(Generic[T]):
    """Declares one local record: a JSON object of type `T`, in the file `<name>.json`.

    A missing or unreadable record reads as empty, so `T` must allow that.
    """

    def __init__(self, name: str, max_keys: int | None = None) -> None:
        """With `max_keys`, an edit keeps only that many of the keys that were added last."""
        self.name = name
        self.max_keys = max_keys


class Initialised(TypedDict, total=False):
    """What `tur init` has done in this clone. Empty if it never ran."""

    hooks: bool


INIT: Record[Initialised] = Record("init")


class Local:
    """The folder that holds this clone's records, locks and index."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        """Return the path of a file in the folder."""
        return os.path.join(self.folder, name)

    def read(self, record: Record[T]) -> T:
        """Return a record's content."""
        try:
            with open(self.path(f"{record.name}.json"), "rb") as file:
                value = json.load(file)
        except (OSError, ValueError):
            value = {}
        return cast(T, value if isinstance(value, dict) else {})

    def write(self, record: Record[T], value: T) -> None:
        """Replace a record's content."""
        # Commands must go on where `.git` is read-only, as in a harness's sandbox.
        with log.ignoring(OSError):
            files.make_folder(self.folder)
            files.write_atomically(self.path(f"{record.name}.json"), json.dumps(value).encode())

    @contextlib.contextmanager
    def edit(self, record: Record[T]) -> Iterator[T]:
        """Read, change and write one record, with no other process in between."""
        with self.lock(record.name):
            value = self.read(record)
            before = json.dumps(value)
            yield value
            if record.max_keys:
                for oldest in list(value)[: -record.max_keys]:
                    del cast(dict[str, object], value)[oldest]
            if json.dumps(value) != before:
                self.write(record, value)

    @contextlib.contextmanager
    def lock(self, name: str, patience: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
        """Hold a named lock between processes, waiting up to `patience` seconds.

        The OS frees a dead process's lock. If the lock file can't be opened, the caller goes on without it.
        Correctness never rests on the lock.
        """
        with contextlib.ExitStack() as stack:
            with log.ignoring(OSError):
                files.make_folder(self.folder)
                path = self.path(f"{name}.flock")
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
                stack.callback(_close, descriptor)
                files.share(path)
                deadline = time.monotonic() + patience
                pause = 0.001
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
    """Try to lock an open file without waiting, and return whether that worked."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
