"""Logs of agents and checks, under `<git-common-dir>/tur/logs`.

Only their owner can read them. A log that outgrows its limit keeps its start and its end.
"""

from __future__ import annotations

import contextlib
import glob
import os
import threading
from collections.abc import Iterator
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
    file_name = name.removesuffix(".log").replace("/", "-").replace("\\", "-") + ".log"
    path = os.path.join(local.path(FOLDER), file_name)
    try:
        make_folder(local)
        return Log(path, create_private(path))
    except OSError:
        return Log(path, None)


@contextlib.contextmanager
def prompt_file(local: Local, name: str, prompt: str) -> Iterator[str]:
    """Write a prompt to a private file, give its path, and delete the file afterwards.

    It lies outside the logs folder, which may be another user's in a shared repository.
    """
    path = local.path(f"{name}.prompt")
    files.make_folder(local.folder)
    with create_private(path) as file:
        file.write(prompt.encode("utf-8", "replace"))
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


def private_files(local: Local) -> list[str]:
    """Return the paths of all logs, and of the prompts of running or killed agents."""
    paths = [local.path(name) for name in glob.glob("*.prompt", root_dir=local.folder)]
    for folder, _, names in os.walk(local.path(FOLDER)):
        paths += [os.path.join(folder, name) for name in names]
    return sorted(paths)


def drop_older(local: Local, cutoff: float, dry_run: bool = False) -> list[str]:
    """Delete the logs and prompts that were last written before `cutoff`, and return their names."""
    dropped = []
    for path in private_files(local):
        with contextlib.suppress(OSError):
            if os.path.getmtime(path) >= cutoff:
                continue
            if not dry_run:
                os.unlink(path)
            dropped.append(os.path.basename(path))
    return dropped


def make_folder(local: Local) -> None:
    """Create the logs folder, and close an existing one to other users."""
    files.make_folder(local.folder)
    os.makedirs(local.path(FOLDER), 0o700, exist_ok=True)
    os.chmod(local.path(FOLDER), 0o700)


def create_private(path: str) -> BinaryIO:
    """Create a file that only its owner can read, in place of any file at that path."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))
