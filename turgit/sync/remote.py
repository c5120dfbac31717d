"""Fetches and pushes the state ref with timeouts and retries.

It runs the user's own git, so credentials, SSH config and proxies work as they do for code.
"""

from __future__ import annotations

import contextlib
import glob
import os
import time
from typing import NamedTuple

from turgit import git, log
from turgit.errors import SyncError
from turgit.git import FETCHED_REF, STATE_REF, Repo, Result, host_errors
from turgit.git.host_errors import Cause, Failure
from turgit.privacy import secrets
from turgit.store import files, ref
from turgit.sync import failures
from turgit.sync.failures import RemoteUnreachable

_FSYNC_OPTIONS = ("-c", "core.fsync=objects", "-c", "core.fsyncMethod=batch")
_FETCH_FLAGS = (
    *("--quiet", "--progress", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-gc", "--no-write-commit-graph", "--negotiation-tip=refs/tur/*"),
    "--refmap=",  # keeps the user's own refspecs out of it
    "--no-filter",  # dulwich can't fetch what a filter left out
)
_PUSH_FLAGS = (
    *("--porcelain", "--progress", "--no-verify"),
    *("--no-follow-tags", "--no-signed", "--recurse-submodules=no"),
)
DOWNLOAD_PREFIX = host_errors.SCRATCH_PREFIX
OTHER_REF_HINT = "choose another ref: git config tur.remoteRef NAME"


class Timeouts(NamedTuple):
    """The timeouts of a connection."""

    silence: float
    """Give up after this many seconds without progress."""
    deadline: float = float("inf")
    """Give up at this monotonic time, even with progress."""


class Remote(NamedTuple):
    """A git remote, and the ref on it that holds the state."""

    repo: Repo
    name: str
    ref: str
    read_only: bool = False

    @property
    def label(self) -> str:
        """The remote's name or URL for messages, with credentials masked."""
        return secrets.mask(self.name)[0]

    def _connect(
        self, patience: Timeouts, args: tuple[str, ...], is_download: bool, trace: host_errors.Trace
    ) -> Result:
        """Run git once, and raise RemoteUnreachable if it stalls or passes the deadline.

        git reports no progress while it downloads a few large objects. So it is asked to write a copy of the
        download, and that file's growth counts as progress.
        """
        copy = os.path.join(self.repo.local_dir, DOWNLOAD_PREFIX + os.urandom(6).hex())
        env = self.repo.env | host_errors.NEVER_PROMPT | git.NO_LAZY_FETCH | trace.env
        if is_download:
            env["GIT_TRACE_PACKFILE"] = copy
        last_size = 0
        last_progress = time.monotonic()

        def watch(size: int) -> None:
            nonlocal last_size, last_progress
            with contextlib.suppress(OSError):
                size += os.path.getsize(copy)
            now = time.monotonic()
            if size != last_size:
                last_size, last_progress = size, now
            if now - last_progress > patience.silence or now > patience.deadline:
                raise RemoteUnreachable("no answer in time", timed_out=True)

        try:
            return git.run_watched((*git.NO_HOOKS, *args), self.repo.root, env, watch)
        finally:
            files.remove(copy)

    def _run(
        self, patience: Timeouts, *args: str, is_download: bool = False
    ) -> tuple[Result, Failure | None]:
        """Run git, retrying while the remote is busy. Return the result, and the diagnosis if it failed."""
        # Checked only here, so that a bad setting fails the sync and no other command.
        if self.ref != STATE_REF and not is_ref_name(self.repo, self.ref):
            raise SyncError(f"tur.remoteRef: {self.ref!r} is not a ref's name", OTHER_REF_HINT)
        retry_until = min(time.monotonic() + patience.silence, patience.deadline)
        pause = 0.2
        while True:
            with host_errors.tracing(self.repo) as trace:
                done = self._connect(patience, args, is_download, trace)
                if done.ok:
                    return done, None
                seconds = min(patience.silence, patience.deadline - time.monotonic())
                failure = host_errors.diagnose(self.repo, done, trace, seconds)
            if failure.cause is not Cause.BUSY:
                return done, failure
            wait = pause * (1 + os.urandom(1)[0] / 255)
            if time.monotonic() + wait > retry_until:
                raise RemoteUnreachable(failure.reason, timed_out=True)
            log.debug("%s is busy (%s): retrying in %.2f s", self.label, failure.reason, wait)
            time.sleep(wait)
            pause *= 1.6

    def fetch(self, patience: Timeouts, *extra_flags: str) -> str | None:
        """Fetch the remote's state and return its commit, or None if the remote has no state."""
        fetch = (
            *_FSYNC_OPTIONS,
            "fetch",
            *_FETCH_FLAGS,
            *extra_flags,
            "--",
            self.name,
            f"+{self.ref}:{FETCHED_REF}",
        )
        retry_until = min(time.monotonic() + patience.silence, patience.deadline)
        while True:
            done, failure = self._run(patience, *fetch, is_download=True)
            if failure is None:
                break
            if "couldn't find remote ref" in done.error:
                return None
            raced = ref.is_locked(done.error) or "cannot lock ref" in done.error
            if not raced or time.monotonic() > retry_until:
                if raced:
                    failure = failure._replace(cause=Cause.DISK)
                raise failures.fetch_error(failure, self.label)
            log.debug("the fetched ref is locked: retrying")
            ref.clear_stale_locks(self.repo)
        tip = self.repo.commit_of(FETCHED_REF)
        if tip is None:
            raise SyncError(
                f"{self.ref} on {self.label} is not turgit state: it is no commit", OTHER_REF_HINT
            )
        # A partial clone may have got the commit by itself, without its blobs, and git then sees nothing to do.
        if not extra_flags and self._lacks_objects(tip):
            log.debug("this partial clone lacks objects of %s: fetching everything again", tip)
            return self.fetch(patience, "--refetch")
        return tip

    def _lacks_objects(self, tip: str) -> bool:
        """Return whether this is a partial clone that lacks some of the commit's objects."""
        if not glob.glob("objects/pack/*.promisor", root_dir=self.repo.common_dir):
            return False
        listing = self.repo.run(
            "rev-list", "--objects", "--missing=print", "--ignore-missing", tip, f"^{STATE_REF}", "--"
        )
        return any(line.startswith("?") for line in listing.text.split("\n"))

    def push(self, commit: str, patience: Timeouts, replacing: str | None = None) -> Failure | None:
        """Push a commit. Return None if accepted, or a failure that is worth a retry; raise on any other.

        A purge passes `replacing`, which forces the push if the remote is still at that commit.
        """
        command = self._push_command()
        if replacing:
            command.append(f"--force-with-lease={self.ref}:{replacing}")
        _, failure = self._run(patience, *command, "--", self.name, f"{commit}:{self.ref}")
        if failure and failures.is_final(failure):
            raise failures.push_error(failure, self.label, self.ref)
        return failure

    def _push_command(self) -> list[str]:
        command = ["push", *_PUSH_FLAGS]
        if self.name.replace("-", "_").isidentifier():  # a configured remote, not a URL
            command = ["-c", f"remote.{self.name}.mirror=false", *command]
        return command

    def delete_refs(self, names: list[str], patience: Timeouts) -> Failure | None:
        """Delete refs on the remote. Return None if they are gone, or else the failure."""
        return self._run(patience, *self._push_command(), "--delete", "--", self.name, *names)[1]

    def other_refs(self, patience: Timeouts, flag: str, *patterns: str) -> dict[str, str]:
        """Return the commit of each ref that `git ls-remote` lists, by name, except the ref that holds the state."""
        done, failure = self._run(patience, "ls-remote", flag, "--", self.name, *patterns)
        if failure:
            raise failures.fetch_error(failure, self.label)
        pairs = (line.partition("\t") for line in done.text.splitlines())
        return {name: commit for commit, _, name in pairs if name != self.ref}

    def shares_history_with(self, commit: str, patience: Timeouts) -> bool:
        """Return whether the remote has this commit or an ancestor. False if the server is too old to say."""
        ask = ("fetch", "--negotiate-only", "--no-recurse-submodules", f"--negotiation-tip={commit}")
        done, _ = self._run(patience, *ask, "--", self.name)
        return bool(done.text)


def is_ref_name(repo: Repo, name: str) -> bool:
    """Return whether `name` is a valid full ref name."""
    return not name.startswith("refs/heads/-") and repo.run("check-ref-format", name).ok
