"""What a failed fetch or push means for the sync. `turgit.git.host_errors` finds the cause.

A remote that gives no answer must not stop work. A lost race is retried. A refusal needs a person, and must never
count as being offline, since claims would then stay unconfirmed for good.
"""

from __future__ import annotations

import re

from turgit.errors import StoreError, SyncError
from turgit.git.host_errors import ACCESS_REMEDIES, Cause, Failure
from turgit.store import ref

_READ_ONLY_HINT = "if this clone may push only its own branch: tur sync --read-only"

# Rules that hold for every ref, so that another ref is no way out.
_FULL = r"(?i)size limit|storage (limit|quota)|(exceed|over|above).{0,40}quota|quota exceeded"
_UNSIGNED = r"(?i)(verified|valid|gpg|commit) signature|(be|not) signed|unsigned commit|signed commits"


class RemoteUnreachable(Exception):
    """The remote is unreachable, or did not answer in time."""

    def __init__(self, reason: str, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


def fetch_error(failure: Failure, remote: str) -> Exception:
    """Return the exception for a failed fetch. It is RemoteUnreachable unless the disk or access is the cause."""
    if failure.cause is Cause.DISK:
        return StoreError(f"can't store what {remote} sent: {failure.reason}", ref.WRITE_HINT)
    if failure.cause in ACCESS_REMEDIES:
        hint = ACCESS_REMEDIES[failure.cause].format(remote=remote, action="read")
        return SyncError(f"{remote} refused the fetch: {failure.reason}", hint, remote=remote)
    return RemoteUnreachable(failure.reason)


def is_final(failure: Failure) -> bool:
    """Return whether pushing again is pointless."""
    return failure.cause in ACCESS_REMEDIES or failure.cause is Cause.SECRET


def push_error(failure: Failure, remote: str, ref_name: str, is_forced: bool = False) -> SyncError:
    """Return the error for a refused push, with a hint that fits the cause."""
    cause = failure.cause
    if cause in ACCESS_REMEDIES and not re.search(_FULL, failure.reason):
        remedy = ACCESS_REMEDIES[cause].format(remote=remote, action="write to")
        return SyncError(
            f"{remote} refused the push: {failure.reason}", f"{remedy}; {_READ_ONLY_HINT}", remote=remote
        )
    if cause is Cause.SECRET:
        hint = "revoke the secret, and remove it from the state's history by giving it on stdin to: tur-adm purge -"
    elif re.search(_FULL, failure.reason):
        hint = f"free some space on {remote}, or have its limit raised, and then run: tur sync"
    elif re.search(_UNSIGNED, failure.reason):
        hint = (
            f"turgit doesn't sign the state's commits. Have {ref_name} exempted from the server's rule on "
            "signatures, or keep the state on another remote: tur sync REMOTE"
        )
    elif cause not in (Cause.RACE, Cause.REJECTED, Cause.RULE, Cause.PROTECTED):
        hint = "try again: tur sync; on a slow server, wait longer: tur config write sync.timeout 60"
    elif is_forced:
        hint = f"a purge replaces history, so the server must allow a forced push to {ref_name} for once"
    elif cause is Cause.RACE or "hidden ref" in failure.reason:
        # A race that is lost again and again, while the ref seems to stand still.
        hint = (
            f"the server may hide {ref_name}, or have a stale lock on it. Have that fixed, "
            "or move every clone to a branch: tur sync --remote-ref tur-state"
        )
    else:
        hint = (
            f"have the server's rule allow {ref_name}, or move every clone to a ref that it takes: "
            f"tur sync --remote-ref tur-state; {_READ_ONLY_HINT}"
        )
    return SyncError(f"{remote} did not accept the push: {failure.reason}", hint, remote=remote)
