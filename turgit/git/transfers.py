"""Fetches and pushes branches of the project's code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from turgit import git, log
from turgit.git import Repo, host_errors
from turgit.git.branches import Branches
from turgit.git.host_errors import Cause, Failure

_NO_REMOTE = "this repository has no remote"
_FETCH_FLAGS = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
TRANSIENT = (Cause.OFFLINE, Cause.BUSY, Cause.INTERRUPTED, Cause.RACE)
_PUSH_REMEDIES = {
    **host_errors.ACCESS_REMEDIES,
    Cause.OFFLINE: "land again once {remote} answers; to test: git ls-remote {remote}",
    Cause.BUSY: "the server has a fault of its own; land again later",
    Cause.INTERRUPTED: "the connection broke; land again",
    Cause.RACE: "someone else pushed to {branch} first; land again",
    Cause.RULE: "change the task's commits to meet the server's rule, or have the rule changed, and land again",
    Cause.PROTECTED: (
        "{branch} is protected, so push the task's branch and open a pull request: "
        "its merge is recognised, however it is made"
    ),
    Cause.SECRET: "revoke the secret, rewrite the task's commits so that none contains it, and land again",
    Cause.OWN_HOOK: "fix what this clone's pre-push hook reports, and land again",
    Cause.DISK: "the server can't store the commits; have its disk space and file permissions checked",
}


class PushFailure(NamedTuple):
    """Why a push of the trunk failed, and what to do about it."""

    reason: str
    """Who refused and why, as a whole statement, with secrets masked. It may have several lines."""
    hint: str
    is_transient: bool
    """Whether a retry may succeed. After a lost race, the merge must first be built on the remote's new commit."""


def fetch(refs: Branches, branch: str, seconds: float) -> str | None:
    """Update the remote-tracking branch. Return None, or git's reason for failing with secrets masked."""
    if refs.remote is None:
        return _NO_REMOTE
    refspec = f"+refs/heads/{branch}:refs/remotes/{refs.remote}/{branch}"
    command = (*git.NO_HOOKS, "fetch", *_FETCH_FLAGS, "--", refs.remote, refspec)
    try:
        done = refs.repo.run(*command, env=host_errors.NEVER_PROMPT, timeout=seconds)
    except TimeoutError:
        return "no answer in time"
    return None if done.ok else host_errors.summary(done.error)


def fetch_ref(refs: Branches, ref: str, copy: str, seconds: float) -> Failure | None:
    """Make the local ref `copy` match one of the remote's, deleting it if the remote has none. Return any failure."""
    repo = refs.repo
    command = (*git.NO_HOOKS, "fetch", *_FETCH_FLAGS, "--", refs.remote or "", f"+{ref}:{copy}")
    with host_errors.tracing(repo) as trace:
        try:
            done = repo.run(*command, env=host_errors.NEVER_PROMPT | trace.env, timeout=seconds)
        except TimeoutError:
            return Failure(Cause.OFFLINE, "no answer in time")
        if "couldn't find remote ref" in done.error:
            repo.run(*git.NO_HOOKS, "update-ref", "-d", copy)
        elif not done.ok:
            return host_errors.diagnose(repo, done, trace, seconds)
    return None


def push(refs: Branches, commit: str, branch: str, seconds: float) -> PushFailure | None:
    """Push a commit to the remote's branch, never by force. Return None if the branch then contains it."""
    if refs.remote is None:
        return PushFailure(_NO_REMOTE, "add one: git remote add origin URL", is_transient=False)
    failure = try_push(refs.repo, refs.remote, f"{commit}:refs/heads/{branch}", seconds)
    if failure is None:
        return None
    cause = failure.cause
    # The push may have arrived though its answer did not, or may have lost a race in words that we don't know.
    if cause in (*TRANSIENT, Cause.REJECTED, Cause.RULE) and fetch(refs, branch, seconds) is None:
        tip = f"refs/remotes/{refs.remote}/{branch}"
        if refs.repo.is_ancestor(commit, tip):
            return None
        if not refs.repo.is_ancestor(tip, commit):
            cause = Cause.RACE
    if cause is Cause.REJECTED:
        cause = Cause.RULE
    log.debug("the push of %s failed, with cause %s", branch, cause.name)
    if cause is Cause.OWN_HOOK:
        what = f"this clone's pre-push hook stopped the push of {branch}"
    elif cause in TRANSIENT:
        what = f"the push of {branch} to {refs.remote} failed"
    else:
        what = f"{refs.remote} refused {branch}"
    hint = _PUSH_REMEDIES[cause].format(remote=refs.remote, branch=branch, action="write to")
    return PushFailure(f"{what}: {failure.reason}", hint, cause in TRANSIENT)


def try_push(
    repo: Repo, remote: str, refspec: str, seconds: float, flags: Sequence[str] = ()
) -> Failure | None:
    """Push once. Return None, or why it failed."""
    command = ("push", "--porcelain", "--no-follow-tags", *flags, "--", remote, refspec)
    with host_errors.tracing(repo) as trace:
        try:
            done = repo.run(*command, env=host_errors.NEVER_PROMPT | trace.env, timeout=seconds)
        except TimeoutError:
            if trace.is_stopped_by_hook():
                return Failure(Cause.OWN_HOOK, f"it did not finish within {seconds:g} seconds")
            return Failure(Cause.OFFLINE, "no answer in time")
        return None if done.ok else host_errors.diagnose(repo, done, trace, seconds)
