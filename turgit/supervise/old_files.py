"""Makes private what earlier releases left exposed: snapshots in a ref, and logs that were open and unmasked."""

from __future__ import annotations

import os
import sys

from turgit import log
from turgit.errors import TurError
from turgit.git import OLD_SNAPSHOTS_REF, Repo
from turgit.privacy import outgoing, secrets
from turgit.store import log_files
from turgit.store.local import Local, Record
from turgit.tasks.snapshots import storage

_LOGS: Record[dict[str, bool]] = Record("old-logs")
"""Under `masked`, whether every log has been examined once. After that, only one that others can read is."""


def secure(repo: Repo, local: Local) -> list[str]:
    """Move old snapshots into their database, and close and mask old logs. Return a line for what stays exposed."""
    problems = []
    if repo.commit_of(OLD_SNAPSHOTS_REF):
        with log.ignoring(TurError, OSError), storage.opened(repo, writing=True, check_old_ref=True):
            log.debug("looked for snapshots to move")
        if repo.commit_of(OLD_SNAPSHOTS_REF):
            problems.append(
                f"some snapshots can't be moved out of {OLD_SNAPSHOTS_REF}, which a mirror push would publish; "
                f"to delete those: git update-ref -d {OLD_SNAPSHOTS_REF}"
            )
    folder = local.path(log_files.FOLDER)
    # In a clone that several users share, the folder may be another user's.
    if os.access(folder, os.R_OK):
        try:
            _secure_logs(local)
        except (TurError, OSError) as error:
            problems.append(f"the logs in {folder} can't be made private ({error}); delete them")
    return problems


def _is_open(path: str) -> bool:
    return sys.platform != "win32" and bool(os.stat(path).st_mode & 0o077)


def _secure_logs(local: Local) -> None:
    folder = local.path(log_files.FOLDER)
    if _is_open(folder):
        os.chmod(folder, 0o700)
    is_first_time = not local.read(_LOGS).get("masked")
    for path in log_files.private_files(local):
        with log.ignoring(FileNotFoundError):
            is_log = path.startswith(folder + os.sep) and not os.path.islink(path)
            if is_log and (is_first_time or _is_open(path)):
                _mask(path)
                os.chmod(path, 0o600)
    if is_first_time:
        local.write(_LOGS, {"masked": True})


def _mask(path: str) -> None:
    """Replace a log with a masked copy of the same age. A log that needs none stays, since it may be in use."""
    facts = os.stat(path)
    mask = secrets.MASK.encode()
    masker = outgoing.StreamMasker()
    draft = f"{path}.{os.urandom(6).hex()}"
    try:
        with open(path, "rb") as old, log_files.create_private(draft) as new:
            added_masks = 0
            for block in iter(lambda: old.read(2**20), b""):
                masked = masker.feed(block).encode()
                added_masks += masked.count(mask) - block.count(mask)
                new.write(masked)
            masked = masker.finish().encode()
            added_masks += masked.count(mask)
            new.write(masked)
        if added_masks:
            os.utime(draft, ns=(facts.st_atime_ns, facts.st_mtime_ns))
            os.replace(draft, path)
    finally:
        with log.ignoring(FileNotFoundError):
            os.unlink(draft)
