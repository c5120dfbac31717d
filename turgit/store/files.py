"""File operations with the durability and the permissions that a git folder needs."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterable, Mapping


def make_folder(path: str) -> bool:
    """Create one folder, with its parent's permissions in a shared repository. Return False if it existed."""
    try:
        os.mkdir(path)
    except FileExistsError:
        return False
    share(path)
    return True


def share(path: str) -> None:
    """In a repository that a group shares, give a path the permissions that its folder gives to others."""
    folder = os.stat(os.path.dirname(path)).st_mode
    if sys.platform == "win32" or not folder & stat.S_IWGRP:
        return
    mode = stat.S_IMODE(os.stat(path).st_mode)
    owner = mode >> 6 & 0o7
    with contextlib.suppress(PermissionError):  # another user's file, which they have shared already
        os.chmod(path, mode | (owner << 3 | owner) & folder & 0o077)


def sync_folder(path: str) -> None:
    """Make the names in a folder survive a power cut. Windows and some network disks have no such call."""
    if sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def write_atomically(path: str, data: bytes, *, mode: int = 0o666) -> None:
    """Write a file atomically, through a temporary file and a rename."""
    _write_all({path: data}, mode, "tmp_", durable=False)


def write_durably(contents: Mapping[str, bytes], prefix: str, parents: Iterable[str] = ()) -> None:
    """Write read-only files atomically and in order, with fsync, so that they survive a power cut.

    `parents` are further folders to fsync, since the files' own folders may be new in them.
    """
    _write_all(contents, 0o444, prefix, durable=True)
    for folder in dict.fromkeys([*map(os.path.dirname, contents), *parents]):
        sync_folder(folder)


def _write_all(contents: Mapping[str, bytes], mode: int, prefix: str, durable: bool) -> None:
    """Write each file under a temporary name, fsync them if `durable`, and rename them into place."""
    # The temporary names are unique, so a kill leaves no lock behind.
    drafts = {path: os.path.join(os.path.dirname(path), prefix + os.urandom(6).hex()) for path in contents}
    try:
        with contextlib.ExitStack() as stack:
            opened = []
            for path, draft in drafts.items():
                file = stack.enter_context(
                    open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))
                )
                file.write(contents[path])
                file.flush()
                share(draft)
                opened.append(file)
            if durable:
                _sync_together([file.fileno() for file in opened])
        for path, draft in drafts.items():
            if sys.platform == "win32" and os.path.exists(path):
                os.chmod(path, stat.S_IWRITE)
            os.replace(draft, path)
    except BaseException:
        remove(*drafts.values())
        raise


def _sync_together(descriptors: list[int]) -> None:
    """Fsync several files. Starting all their write-backs first makes that quicker."""
    if sys.platform == "linux":
        for descriptor in descriptors:
            with contextlib.suppress(OSError):
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)  # starts the write-back
    for descriptor in descriptors:
        os.fsync(descriptor)


def remove(*paths: str) -> None:
    """Delete those of the files that exist and may be deleted."""
    for path in paths:
        with contextlib.suppress(OSError):
            os.unlink(path)
