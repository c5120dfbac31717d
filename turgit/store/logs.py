"""Logs of agents and checks, under `<git-common-dir>/tur/logs`.

Only their owner can read them. A log that outgrows its limit keeps its start and its end.
"""

from __future__ import annotations

import contextlib
import os
import threading
from typing import BinaryIO, Self

from turgit.store import files
from turgit.store.local import Local

FOLDER = "logs"
MAX_BYTES = 8_000_000
START_BYTES = 1_000_000
END_BYTES = 3_000_000
_OMISSION = "\n[tur: {count} bytes of output were left out here]\n"


class Log:
    """An open log. If the file can't be written, as where `.git` is read-only, writes do nothing."""

    def __init__(self, path: str, file: BinaryIO | None) -> None:
        self.path = path
        self._file = file
        self._written = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock, contextlib.suppress(OSError):
            file = self._file
            self._file = None
            if file:
                file.close()

    def write(self, text: str) -> None:
        """Append text that is already masked. It can be read from the file at once."""
        data = text.encode("utf-8", "replace")
        with self._lock, contextlib.suppress(OSError):
            if not self._file or not data:
                return
            self._written += len(data)
            self._file.write(data)
            if self._file.tell() > MAX_BYTES:
                self._drop_middle(self._file)
            self._file.flush()

    def _drop_middle(self, file: BinaryIO) -> None:
        file.seek(0)
        start = file.read(START_BYTES).decode("utf-8", "ignore").encode()
        file.seek(-END_BYTES, os.SEEK_END)
        end = file.read().decode("utf-8", "ignore").encode()
        file.seek(len(start))
        file.write(_OMISSION.format(count=self._written - len(start) - len(end)).encode() + end)
        file.truncate()


def open_log(local: Local, name: str) -> Log:
    """Start the log `<name>.log`, replacing an earlier log of that name."""
    path = path_of(local, name.removesuffix(".log") + ".log")
    try:
        make_folder(local)
        return Log(path, open_private(path))
    except OSError:
        return Log(path, None)


def path_of(local: Local, file_name: str) -> str:
    """Return the path of a file in the logs folder."""
    return os.path.join(local.path(FOLDER), file_name.replace("/", "-").replace("\\", "-"))


def make_folder(local: Local) -> None:
    """Create the logs folder, and close an existing one to other users."""
    files.make_folder(local.folder)
    os.makedirs(local.path(FOLDER), 0o700, exist_ok=True)
    os.chmod(local.path(FOLDER), 0o700)


def open_private(path: str) -> BinaryIO:
    """Create a file that only its owner can read, in place of any file at that path."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))
