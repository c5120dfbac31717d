"""Talks to the remote through the user's own git, so that credentials, SSH config and proxies just work."""

from __future__ import annotations

import contextlib
import glob
import os
import time
from typing import NamedTuple

from turgit import git
from turgit.errors import SyncError
from turgit.git import FETCHED_REF, STATE_REF, Repo, Result, host_errors
from turgit.git.host_errors import Cause, Failure
from turgit.privacy import secrets
from turgit.store import ref
from turgit.sync import failures
from turgit.sync.failures import OutOfReach

_DURABLE = ("-c", "core.fsync=objects", "-c", "core.fsyncMethod=batch")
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


class Patience(NamedTuple):
    silence: float
    """Seconds without a sign of life, after which a connection is given up."""
    deadline: float = float("inf")
    """The time, on the monotonic clock, at which even one that is alive is given up."""


class Remote(NamedTuple):
    repo: Repo
    name: str
    ref: str
    read_only: bool = False

    @property
    def label(self) -> str:
        return secrets.mask(self.name)[0]

    def _connect(
        self, patience: Patience, args: tuple[str, ...], is_download: bool, trace: host_errors.Trace
    ) -> Result:
        """git reports the progress of an upload, but not of a small number of large objects that come in.

        So it is asked for a copy of what it downloads, and the growth of that file is the sign of life.
        """
        copy = os.path.join(self.repo.local_dir, DOWNLOAD_PREFIX + os.urandom(6).hex())
        env = self.repo.env | host_errors.NEVER_PROMPT | git.NEVER_LAZY | trace.env
        if is_download:
            env["GIT_TRACE_PACKFILE"] = copy
        heard, heard_at = 0, time.monotonic()

        def watch(size: int) -> None:
            nonlocal heard, heard_at
            with contextlib.suppress(OSError):
                size += os.path.getsize(copy)
            now = time.monotonic()
            if size != heard:
                heard, heard_at = size, now
            if now - heard_at > patience.silence or now > patience.deadline:
                raise OutOfReach("no answer in time", timed_out=True)

        try:
            return git.run_watched((*git.NO_HOOKS, *args), self.repo.root, env, watch)
        finally:
            with contextlib.suppress(OSError):
                os.unlink(copy)

    def _run(
        self, patience: Patience, *args: str, is_download: bool = False
    ) -> tuple[Result, Failure | None]:
        """Run git, and diagnose a failure. A busy remote is retried for as long as a silent one is waited for."""
        # Checked only here, so that a bad setting fails the sync and no other command.
        if self.ref != STATE_REF and not is_ref_name(self.repo, self.ref):
            raise SyncError(f"tur.remoteRef: {self.ref!r} is not a ref's name", OTHER_REF_HINT)
        last_try, pause = min(time.monotonic() + patience.silence, patience.deadline), 0.2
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
            if time.monotonic() + wait > last_try:
                raise OutOfReach(failure.reason, timed_out=True)
            time.sleep(wait)
            pause *= 1.6

    def fetch(self, patience: Patience, *more: str) -> str | None:
        """The remote's state, now among our objects. None if it has none."""
        fetch = (*_DURABLE, "fetch", *_FETCH_FLAGS, *more, "--", self.name, f"+{self.ref}:{FETCHED_REF}")
        last_try = min(time.monotonic() + patience.silence, patience.deadline)
        while True:
            done, failure = self._run(patience, *fetch, is_download=True)
            if failure is None:
                break
            if "couldn't find remote ref" in done.error:
                return None
            raced = ref.is_locked(done.error) or "cannot lock ref" in done.error
            if not raced or time.monotonic() > last_try:
                if raced:
                    failure = failure._replace(cause=Cause.DISK)
                raise failures.fetch_error(failure, self.label)
            ref.clear_stale_locks(self.repo)
        tip = self.repo.commit_of(FETCHED_REF)
        if tip is None:
            raise SyncError(
                f"{self.ref} on {self.label} is not turgit state: it is no commit", OTHER_REF_HINT
            )
        # A partial clone may have got the commit by itself, without its blobs, and git then sees nothing to do.
        if not more and self._lacks_objects(tip):
            return self.fetch(patience, "--refetch")
        return tip

    def _lacks_objects(self, tip: str) -> bool:
        if not glob.glob("objects/pack/*.promisor", root_dir=self.repo.common_dir):
            return False
        listing = self.repo.run(
            "rev-list", "--objects", "--missing=print", "--ignore-missing", tip, f"^{STATE_REF}", "--"
        )
        return any(line.startswith("?") for line in listing.text.split("\n"))

    def push(self, commit: str, patience: Patience, replacing: str | None = None) -> Failure | None:
        """Offer a commit. None if it was accepted, else why not.

        Only a purge is `replacing` history, and then only if the remote is still at that very commit.
        """
        flags = (*_PUSH_FLAGS, *([f"--force-with-lease={self.ref}:{replacing}"] if replacing else []))
        not_mirror = (
            ("-c", f"remote.{self.name}.mirror=false") if self.name.replace("-", "_").isidentifier() else ()
        )
        _, failure = self._run(patience, *not_mirror, "push", *flags, "--", self.name, f"{commit}:{self.ref}")
        if failure and failures.is_final(failure):
            raise failures.push_error(failure, self.label, self.ref)
        return failure

    def branch_tips(self, patience: Patience) -> list[str]:
        """The commits of its branches, but for one that holds the state."""
        done, failure = self._run(patience, "ls-remote", "--heads", "--", self.name)
        if failure:
            raise failures.fetch_error(failure, self.label)
        pairs = (line.partition("\t") for line in done.text.splitlines())
        return [commit for commit, _, name in pairs if name != self.ref]

    def has_some_of(self, commit: str, patience: Patience) -> bool:
        """Whether it has this commit or an ancestor. An old server can't say, which counts as no."""
        ask = ("fetch", "--negotiate-only", "--no-recurse-submodules", f"--negotiation-tip={commit}")
        done, _ = self._run(patience, *ask, "--", self.name)
        return bool(done.text)


# Which remote a clone uses. Its git config says so.


def _settings(repo: Repo) -> dict[str, str]:
    return repo.settings(r"^tur\.")


def _may_be_shared(repo: Repo) -> bool:
    """A glance at the clone's own config, which spares most commands a process. Sharing is each clone's choice."""
    try:
        with open(os.path.join(repo.common_dir, "config"), "rb") as file:
            own = file.read().lower()
    except OSError:
        return True
    return any(clue in own for clue in (b"[tur", b"[include", b"worktreeconfig"))


def _remote(repo: Repo, settings: dict[str, str], name: str | None, ref: str | None = None) -> Remote | None:
    read_only = settings.get("tur.readonly", "no").lower() not in ("false", "no", "off", "0")
    return Remote(repo, name, full_ref(ref or settings.get("tur.remoteref")), read_only) if name else None


class Sharing(NamedTuple):
    remote: Remote | None
    """The remote that state is shared through."""
    awaited: Remote | None
    """Failing that, the one that `tur init` could not ask whether it has state."""
    is_declined: bool
    """The user has set `tur.remote` to nothing, to work alone on purpose."""


def sharing(repo: Repo) -> Sharing:
    settings = _settings(repo) if _may_be_shared(repo) else {}
    name = settings.get("tur.remote")
    awaited = settings.get("tur.joining") if name is None else None
    return Sharing(_remote(repo, settings, name), _remote(repo, settings, awaited), name == "")


def configured(repo: Repo) -> Remote | None:
    """The remote that state is shared through, if it is."""
    return sharing(repo).remote


def choose(repo: Repo, name: str | None = None, remote_ref: str | None = None) -> Remote | None:
    """The remote named, else the configured one, else origin or the only one there is."""
    settings = _settings(repo)
    if name and name not in repo.run("remote").text.split():
        # A relative path would mean something else in the next folder or worktree.
        folder = os.path.normpath(os.path.join(repo.cwd, name))
        name = folder if os.path.isdir(folder) else name
    name = name or settings.get("tur.remote") or settings.get("tur.defaultremote")
    if not name:
        names = repo.run("remote").text.split()
        name = "origin" if "origin" in names else names[0] if len(names) == 1 else None
    return _remote(repo, settings, name, remote_ref)


def is_ref_name(repo: Repo, name: str) -> bool:
    return not name.startswith("refs/heads/-") and repo.run("check-ref-format", name).ok


def full_ref(name: str | None) -> str:
    return STATE_REF if not name else name if name.startswith("refs/") else f"refs/heads/{name}"


def adopt(remote: Remote) -> None:
    """Make this the remote that state is shared through."""
    _store_choice(remote, "tur.remote")


def prefer(remote: Remote) -> None:
    """Make this the remote that the first sync goes to, without sharing anything yet."""
    _store_choice(remote, "tur.defaultRemote")


def keep_trying(remote: Remote) -> None:
    """Note that this remote may have state, which the clone is to adopt once it answers."""
    _store_choice(remote, "tur.joining")


def stop_trying(repo: Repo) -> None:
    repo.run("config", "--unset", "tur.joining")


def make_read_only(remote: Remote) -> Remote:
    remote.repo.must("config", "tur.readOnly", "true")
    return remote._replace(read_only=True)


def _store_choice(remote: Remote, key: str) -> None:
    settings = _settings(remote.repo)
    if key != "tur.remote" and settings.get("tur.remote"):
        return  # the ref in use belongs to the remote in use
    # The ref first: a claim in between must not publish state under the default name.
    if remote.ref != full_ref(settings.get("tur.remoteref")):
        remote.repo.must("config", "--", "tur.remoteRef", remote.ref)
    if remote.name != settings.get(key.lower()):
        remote.repo.must("config", "--", key, remote.name)
    if key == "tur.remote" and "tur.joining" in settings:
        stop_trying(remote.repo)
