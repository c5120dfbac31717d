"""Reads and moves the state ref. git does the moving, since only git locks every ref format correctly."""

from __future__ import annotations

import contextlib
import os
import time

from turgit import git, log, processes
from turgit.errors import StoreError
from turgit.git import FETCHED_REF, STATE_REF, Repo
from turgit.store import files

# git holds a ref's lock for milliseconds. One that is much older was left by a killed process.
# The reftable's lock covers the user's refs too, so it gets more time.
_STALE_AFTER_SECONDS = {
    f"{STATE_REF}.lock": 2.0,
    f"logs/{STATE_REF}.lock": 2.0,
    f"{FETCHED_REF}.lock": 2.0,
    "reftable/tables.list.lock": 5.0,
}
_LOCK_TIMEOUT_SECONDS = 30.0


def read(repo: Repo) -> str | None:
    """Return the commit that holds the state, or None before the first write."""
    # A loose ref file outranks packed-refs and is replaced atomically. Reading it saves a process.
    try:
        with open(os.path.join(repo.common_dir, STATE_REF), "rb") as file:
            value = bytes.fromhex(file.read(100).decode())
        if len(value) == (32 if repo.object_format == "sha256" else 20) and any(value):
            return value.hex()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        pass
    except OSError as error:  # git would take a ref that it can't read for one that isn't there
        raise StoreError(f"can't read {STATE_REF}: {error.strerror}", WRITE_HINT) from error
    found = repo.run("rev-parse", "--verify", "--quiet", STATE_REF)
    if found.ok and found.text.strip("0"):
        return found.text
    if found.code != 1 or "broken ref" in found.error:
        raise StoreError(f"{STATE_REF} is damaged: {found.error or 'it points at nothing'}")
    return None


def reflog_moves(repo: Repo) -> list[tuple[str, str]]:
    """Return the (old, new) moves from the reflog's file, which git won't read once the ref is broken or gone."""
    try:
        with open(os.path.join(repo.common_dir, "logs", STATE_REF), "rb") as reflog:
            lines = [line.split() for line in reflog.read().decode("ascii", "replace").splitlines()]
    except OSError:
        return []
    return [(fields[0], fields[1]) for fields in lines if len(fields) > 1]


def require_not_vanished(repo: Repo) -> None:
    """Raise if the ref is missing by accident. git deletes a reflog with its ref, so a leftover reflog shows that."""
    if os.path.isfile(os.path.join(repo.common_dir, STATE_REF)):
        return  # a server's link to the branch that will hold the state
    # The first write logs its move before it makes the ref, and may be killed in between, or still running.
    if any(old.strip("0") for old, _ in reflog_moves(repo)) and read(repo) is None:
        raise StoreError(
            f"{STATE_REF} has vanished, though its reflog is still there",
            f"restore it: tur doctor --fix; or, to start afresh: git update-ref -d {STATE_REF}",
        )


def swap(repo: Repo, old: str | None, new: str, reason: str) -> bool:
    """Move the ref from `old` to `new`, durably. Return False if it is no longer at `old`."""
    if old is None:  # once for each clone is enough, and spares every other write a process
        git.require_version()
    # The reflog is what `doctor --fix` recovers a damaged ref from.
    update = ("update-ref", "--create-reflog", "-m", reason, STATE_REF, new, old or "")
    settings = (*git.NO_HOOKS, "-c", "core.fsync=reference", "-c", "core.fsyncMethod=fsync")
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while not (result := repo.run(*settings, *update)).ok:
        current = read(repo)
        if current == new:
            break
        if current != old:
            log.debug("lost the swap for %s: the ref is at %s, not %s", reason, current, old)
            return False
        if not is_locked(result.error) or time.monotonic() > deadline:
            raise StoreError(f"git can't move {STATE_REF}: {result.error}", WRITE_HINT)
        clear_stale_locks(repo)
    _sync_folders(repo, first=old is None)
    return True


def run_with_lock_retry(repo: Repo, *args: str) -> None:
    """Run a git command that locks one of our refs. Retry while the ref is locked, and remove stale locks."""
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while not (result := repo.run(*args)).ok:
        if not is_locked(result.error) or time.monotonic() > deadline:
            raise StoreError(f"git failed: {result.error}", WRITE_HINT)
        clear_stale_locks(repo)


WRITE_HINT = "check that the git folder is writable and its disk has space; `tur doctor` says more"


def is_locked(error: str) -> bool:
    """Return whether git's error says that a ref is locked."""
    return "File exists" in error or "cannot lock references" in error


def is_gc_running(repo: Repo) -> bool:
    """Return whether `git gc` is running in this repository."""
    try:
        with open(os.path.join(repo.common_dir, "gc.pid"), "rb") as file:
            process = processes.describe(int(file.read(100).split()[0]))
    except (OSError, ValueError, IndexError):
        return False
    return process is not None and "git" in process.command[0]


def clear_stale_locks(repo: Repo) -> None:
    """Delete the lock files that killed processes left on our refs, and pause briefly before a retry."""
    # `git gc` may hold a lock for long, as it goes through the reflog.
    for name, stale_after in () if is_gc_running(repo) else _STALE_AFTER_SECONDS.items():
        path = os.path.join(repo.common_dir, name)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if abs(time.time() - os.stat(path).st_mtime) > stale_after:
                log.debug("removing the stale lock %s", path)
                os.unlink(path)
    time.sleep(0.02)


def _sync_folders(repo: Repo, first: bool) -> None:
    """Fsync the folders that hold the ref. git syncs only the ref's file."""
    try:
        for name in ("refs/tur", "reftable", *(["refs"] if first else [])):
            # `git pack-refs` may take the folder away at any moment.
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                files.sync_folder(os.path.join(repo.common_dir, name))
    except OSError as error:
        raise StoreError(
            f"the change was stored, but may not survive a power cut: {error.strerror}",
            "check the disk; `tur log` shows the change",
        ) from error
