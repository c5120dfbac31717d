"""The trunk and the other branches, as this clone knows them."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from turgit import git, log
from turgit.errors import LandingError
from turgit.git import Repo, host_errors
from turgit.git.host_errors import Cause, Failure

_NO_REMOTE = "this repository has no remote"
_TRANSIENT = (Cause.OFFLINE, Cause.BUSY, Cause.INTERRUPTED, Cause.RACE)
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


class Branches:
    """A snapshot of the local and remote-tracking branches. Take another after anything may have moved them."""

    def __init__(self, repo: Repo, configured: str | None) -> None:
        self.repo = repo
        self._configured = configured
        listing = repo.run(
            "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes"
        )
        rows = [line.split(" ") for line in listing.text.splitlines()]
        self._commits = {name: commit for name, commit, _ in rows}
        self._defaults = {name: target for name, _, target in rows if target}

    def again(self) -> Branches:
        """Return a fresh snapshot."""
        return Branches(self.repo, self._configured)

    @cached_property
    def remote(self) -> str | None:
        """The remote of the project's code: `origin`, or else the only one. It need not be the state's remote."""
        if any(name.startswith("refs/remotes/origin/") for name in self._commits):
            return "origin"
        names = self.repo.run("remote").text.split()
        if "origin" in names:
            return "origin"
        return names[0] if len(names) == 1 else None

    def local(self, branch: str | None) -> str | None:
        """Return the commit of a local branch, or None."""
        return self._commits.get(f"refs/heads/{branch}") if branch else None

    def on_remote(self, branch: str | None) -> str | None:
        """Return the commit of a branch on the remote as of the last fetch, or None."""
        has_any = any(name.startswith("refs/remotes/") for name in self._commits)
        return self._commits.get(f"refs/remotes/{self.remote}/{branch}") if branch and has_any else None

    def newest(self, branch: str | None) -> str | None:
        """Return the remote's commit if the local branch is missing or only behind it, and otherwise the local
        commit.
        """
        ours, theirs = self.local(branch), self.on_remote(branch)
        if theirs and ours != theirs and (not ours or self.repo.is_ancestor(ours, theirs)):
            return theirs
        return ours

    @cached_property
    def trunk(self) -> str | None:
        """The trunk's name: the configured branch, or else the remote's default, `main` or `master`. None if
        missing.
        """
        prefix = f"refs/remotes/{self.remote}/" if self._defaults else ""
        default = self._defaults.get(f"{prefix}HEAD", "").removeprefix(prefix)
        names = [self._configured] if self._configured else [default, "main", "master"]
        return next((name for name in names if self.local(name) or self.on_remote(name)), None)

    @cached_property
    def trunk_tips(self) -> list[str]:
        """The distinct commits of the local trunk and the remote's trunk."""
        return list(dict.fromkeys(filter(None, (self.local(self.trunk), self.on_remote(self.trunk)))))

    def require_trunk(self) -> str:
        """Return the trunk's name, or raise if there is none."""
        if self.trunk:
            return self.trunk
        missing = f"{self._configured}, which landing.trunk names" if self._configured else "main or master"
        hint = "make a first commit"
        if self._commits:
            hint = "name the trunk: tur config write landing.trunk BRANCH"
        raise LandingError(f"this repository has no trunk: there is no branch {missing}", hint)

    def fetch(self, branch: str, seconds: float) -> str | None:
        """Update the remote-tracking branch. Return None, or git's reason for failing with secrets masked."""
        if self.remote is None:
            return _NO_REMOTE
        flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        refspec = f"+refs/heads/{branch}:refs/remotes/{self.remote}/{branch}"
        command = (*git.NO_HOOKS, "fetch", *flags, "--", self.remote, refspec)
        try:
            done = self.repo.run(*command, env=host_errors.NEVER_PROMPT, timeout=seconds)
        except TimeoutError:
            return "no answer in time"
        return None if done.ok else host_errors.summary(done.error)

    def push(self, commit: str, branch: str, seconds: float) -> PushFailure | None:
        """Push a commit to the remote's branch, never by force. Return None if the branch then contains it."""
        if self.remote is None:
            return PushFailure(_NO_REMOTE, "add one: git remote add origin URL", is_transient=False)
        failure = self._try_push(self.remote, f"{commit}:refs/heads/{branch}", seconds)
        if failure is None:
            return None
        cause = failure.cause
        # The push may have arrived though its answer did not, or may have lost a race in words that we don't know.
        if cause in (*_TRANSIENT, Cause.REJECTED, Cause.RULE) and self.fetch(branch, seconds) is None:
            tip = f"refs/remotes/{self.remote}/{branch}"
            if self.repo.is_ancestor(commit, tip):
                return None
            if not self.repo.is_ancestor(tip, commit):
                cause = Cause.RACE
        if cause is Cause.REJECTED:
            cause = Cause.RULE
        log.debug("the push of %s failed, with cause %s", branch, cause.name)
        if cause is Cause.OWN_HOOK:
            what = f"this clone's pre-push hook stopped the push of {branch}"
        elif cause in _TRANSIENT:
            what = f"the push of {branch} to {self.remote} failed"
        else:
            what = f"{self.remote} refused {branch}"
        hint = _PUSH_REMEDIES[cause].format(remote=self.remote, branch=branch, action="write to")
        return PushFailure(f"{what}: {failure.reason}", hint, cause in _TRANSIENT)

    def _try_push(self, remote: str, refspec: str, seconds: float) -> Failure | None:
        command = ("push", "--porcelain", "--no-follow-tags", "--", remote, refspec)
        with host_errors.tracing(self.repo) as trace:
            try:
                done = self.repo.run(*command, env=host_errors.NEVER_PROMPT | trace.env, timeout=seconds)
            except TimeoutError:
                if trace.is_stopped_by_hook():
                    return Failure(Cause.OWN_HOOK, f"it did not finish within {seconds:g} seconds")
                return Failure(Cause.OFFLINE, "no answer in time")
            return None if done.ok else host_errors.diagnose(self.repo, done, trace, seconds)
