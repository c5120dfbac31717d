"""Reads git's complaints, and tells apart the ways in which talk with a remote fails.

A remote that gives no answer must not stop work. A lost race is tried again. A refusal needs a person, and must
never pass for being offline, since claims would then go unconfirmed for good.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from turgit import text
from turgit.errors import StoreError, SyncError
from turgit.git import Result
from turgit.store import ref, secrets

_MOST_LINES = 5
_READ_ONLY = "if this clone may push only its own branch: tur sync --read-only"

# The patterns stay uncompiled, since most commands never need them.
_NOISE = (
    r"(warning|hint):|\*\* |To \S+$|Done$|error: failed to push some refs|Please make sure you have|and the repo"
    r"|(Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects|Resolving deltas|Delta compression"
    r"|Total \d+|Checking connectivity"
)
_TELLING = r"fatal|error|denied|reject|declin|refus|not allowed|not found|fail|must|invalid|expired"
_NO_ROUTE = r"connect to |could not resolve|CONNECT tunnel|from proxy after CONNECT|returned error: 407"
_BUSY = (
    r"(returned error:|RPC failed; HTTP) (408|429|5\d\d)|(kex|ssh)_exchange_identification"
    r"|internal server error|unable to handle this request|rate limit"
)
_RACE = (
    r"fetch first|non-fast-forward|stale info|cannot lock ref|failed to (lock|update ref)"
    r"|incorrect old value|reference already exists"
)
_LOCAL = r"insufficient permission|No space left|Read-only file system|unpack-objects failed"
# What a remote may refuse a connection for, and the remedy.
_REFUSALS = {
    r"host key verification failed": "check the host's key, and accept it once: git ls-remote {remote}",
    r"SSL certificate|certificate verif": "make git trust the host's certificate; to test: git ls-remote {remote}",
    (
        r"authentication failed|could not read (username|password)|permission denied \(|invalid credentials"
        r"|(returned error:|RPC failed; HTTP) 401|too many authentication failures"
    ): "renew the token or key, and keep it in a credential helper or ssh-agent; to test: git ls-remote {remote}",
    r"repository.* not found|could not be found|not exported|(returned error:|RPC failed; HTTP) 404": (
        "check the remote's URL, and that this account may see it; to test: git ls-remote {remote}"
    ),
    (
        r"(returned error:|RPC failed; HTTP) 4\d\d|permission to .* denied|access denied|not allowed to"
        r"|read[- ]only|remote error:|not authorized|access .*not granted|^(remote: )?(?-i:ERROR|FATAL): "
    ): "get this account the rights to {remote}",
}


class OutOfReach(Exception):
    """The remote gave no answer."""

    def __init__(self, reason: str, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


class Rejection(NamedTuple):
    """A push that did not succeed, and may yet if it is made again."""

    reason: str
    is_race: bool = False
    """The remote had moved on."""
    is_declined: bool = False
    """The remote answered with a no of its own, as from a hook or a rule."""

    def as_error(self, remote: str, ref_name: str, is_forced: bool = False) -> SyncError:
        if is_forced:
            hint = f"a purge replaces history, so the server must allow a forced push to {ref_name} for once"
        elif self.is_race or "hidden ref" in self.reason:
            # A race that is lost again and again, while the ref seems to stand still.
            hint = (
                f"the server may hide {ref_name}, or have a stale lock on it. Have that mended, "
                "or move every clone to a branch: tur sync --remote-ref tur-state"
            )
        elif self.is_declined:
            hint = (
                f"have the server's rule allow {ref_name}, or move every clone to a ref that it takes: "
                f"tur sync --remote-ref tur-state; {_READ_ONLY}"
            )
        else:
            hint = "try again: tur sync; on a slow server, wait longer: tur config write sync.timeout 60"
        return SyncError(f"{remote} did not accept the push: {self.reason}", hint, remote=remote)


def _says(pattern: str, complaint: str) -> bool:
    return re.search(pattern, complaint, re.IGNORECASE | re.MULTILINE) is not None


def reason(complaint: str) -> str:
    """What git and the server said, without progress, rulers and advice."""
    bare = (
        line.strip().removeprefix("remote:").strip() for line in text.without_colours(complaint).splitlines()
    )
    lines = [
        line for line in dict.fromkeys(bare) if _says(r"[^\W_]", line) and not re.match(_NOISE, line, re.I)
    ]
    if len(lines) > 1:
        lines = [line for line in lines if "Could not read from remote repository" not in line]
    # Of a long text, such as a login banner, the lines that name trouble are kept, and then the last ones.
    ranked = sorted(range(len(lines)), key=lambda number: (_says(_TELLING, lines[number]), number))
    kept = "; ".join(text.one_line(secrets.mask(lines[n])[0], 250) for n in sorted(ranked[-_MOST_LINES:]))
    return text.printable(kept) or "git gave no reason"


def is_busy(done: Result) -> bool:
    """Whether the server asks us to come back in a moment."""
    return not _verdicts(done) and _says(_BUSY, done.error)


def _verdicts(done: Result) -> list[str]:
    return [line.split("\t")[-1] for line in done.text.split("\n") if line.startswith("!")]


def _refusal(done: Result, remote: str, is_push: bool) -> SyncError | None:
    if _says(_NO_ROUTE, done.error):
        return None
    for pattern, remedy in _REFUSALS.items():
        if _says(pattern, done.error):
            hint = remedy.format(remote=remote) + (f"; {_READ_ONLY}" if is_push else "")
            what = "the push" if is_push else "the fetch"
            return SyncError(f"{remote} refused {what}: {reason(done.error)}", hint, remote=remote)
    return None


def of_fetch(done: Result, remote: str) -> Exception:
    if _says(_LOCAL, done.error):
        return StoreError(f"can't store what {remote} sent: {reason(done.error)}", ref.WRITE_HINT)
    return _refusal(done, remote, is_push=False) or OutOfReach(reason(done.error))


def of_push(done: Result, remote: str) -> Rejection:
    """It raises where another try would be in vain."""
    if verdicts := _verdicts(done):
        said = [line for line in done.error.splitlines() if line.startswith("remote: ")]
        is_race = _says(_RACE, "\n".join(verdicts))
        # "remote failure" only says that the connection broke before the answer came.
        is_declined = not is_race and "[remote failure]" not in verdicts[0]
        return Rejection(reason("\n".join([*said, *verdicts])), is_race, is_declined)
    if refusal := _refusal(done, remote, is_push=True):
        raise refusal
    return Rejection(reason(done.error))
