"""Talks to the remote through the user's own git, so that credentials, SSH config and proxies just work."""

from __future__ import annotations

import glob
import os
import time
from typing import NamedTuple

from turgit import git, text
from turgit.errors import StoreError, SyncError
from turgit.git import FETCHED_REF, STATE_REF, Repo, Result
from turgit.store import ref, secrets

_NEVER_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
_DURABLE = ("-c", "core.fsync=objects", "-c", "core.fsyncMethod=batch")


class OutOfReach(Exception):
    def __init__(self, reason: str, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


class Remote(NamedTuple):
    repo: Repo
    name: str
    ref: str

    @property
    def label(self) -> str:
        return secrets.mask(self.name)[0]

    def _run(self, deadline: float, *args: str) -> Result:
        # Checked only here, so that a bad setting fails the sync and no other command.
        if self.ref != STATE_REF and not is_ref_name(self.repo, self.ref):
            raise SyncError(f"tur.remoteRef: {self.ref!r} is not a ref's name", OTHER_REF_HINT)
        try:
            left = max(deadline - time.monotonic(), 0.05)
            return self.repo.run(*git.NO_HOOKS, *args, env=_NEVER_PROMPT | git.NEVER_LAZY, timeout=left)
        except TimeoutError as error:
            raise OutOfReach(str(error), timed_out=True) from None

    def fetch(self, deadline: float, *more: str) -> str | None:
        """The remote's state, now among our objects. None if it has none."""
        flags: tuple[str, ...] = (
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        )
        # An empty refmap keeps the user's own refspecs out of it. dulwich can't fetch what a filter left out.
        flags += (
            "--no-auto-gc",
            "--no-write-commit-graph",
            "--refmap=",
            "--no-filter",
            "--negotiation-tip=refs/tur/*",
            *more,
        )
        while not (
            done := self._run(
                deadline, *_DURABLE, "fetch", *flags, "--", self.name, f"+{self.ref}:{FETCHED_REF}"
            )
        ).ok:
            if "couldn't find remote ref" in done.error:
                return None
            raced = ref.is_locked(done.error) or "cannot lock ref" in done.error
            if not raced or time.monotonic() > deadline:
                raise self._failure(done)
            ref.clear_stale_locks(self.repo)
        tip = self.repo.commit_of(FETCHED_REF)
        if tip is None:
            raise SyncError(
                f"{self.ref} on {self.label} is not turgit state: it is no commit", OTHER_REF_HINT
            )
        # A partial clone may have got the commit by itself, without its blobs, and git then sees nothing to do.
        if not more and self._lacks_objects(tip):
            return self.fetch(deadline, "--refetch")
        return tip

    def _lacks_objects(self, tip: str) -> bool:
        if not glob.glob("objects/pack/*.promisor", root_dir=self.repo.common_dir):
            return False
        listing = self.repo.run(
            "rev-list", "--objects", "--missing=print", "--ignore-missing", tip, f"^{STATE_REF}", "--"
        )
        return any(line.startswith("?") for line in listing.text.split("\n"))

    def _failure(self, done: Result) -> Exception:
        local_trouble = (
            "insufficient permission",
            "No space left",
            "Read-only file system",
            "unpack-objects failed",
        )
        if any(phrase in done.error for phrase in local_trouble):
            return StoreError(f"can't store what {self.label} sent: {_reason(done.error)}", ref.WRITE_HINT)
        return OutOfReach(_reason(done.error))

    def push(self, commit: str, deadline: float) -> str | None:
        """Offer a commit, never by force. None if it was accepted, else why not."""
        flags = ("--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        not_mirror = (
            ("-c", f"remote.{self.name}.mirror=false") if self.name.replace("-", "_").isidentifier() else ()
        )
        done = self._run(deadline, *not_mirror, "push", *flags, "--", self.name, f"{commit}:{self.ref}")
        if done.ok:
            return None
        verdicts = [line.split("\t")[-1] for line in done.text.split("\n") if line.startswith("!")]
        said = [line for line in done.error.split("\n") if line.startswith("remote: ")]
        return _reason("\n".join([*verdicts, *said]) if verdicts else done.error)


OTHER_REF_HINT = "choose another ref: git config tur.remoteRef NAME"


def _reason(complaint: str) -> str:
    lines = [
        line.strip()
        for line in complaint.split("\n")
        if line.strip() and not line.startswith(("warning:", "hint:"))
    ]
    return text.one_line(secrets.mask("; ".join(lines[:2]))[0], 300) or "git gave no reason"


def _settings(repo: Repo) -> dict[str, str]:
    return {key: value for key, value in repo.settings(r"^tur\.").items() if value}


def _may_be_shared(repo: Repo) -> bool:
    """A glance at the clone's own config, which spares most commands a process. Sharing is each clone's choice."""
    try:
        with open(os.path.join(repo.common_dir, "config"), "rb") as file:
            own = file.read().lower()
    except OSError:
        return True
    return any(clue in own for clue in (b"[tur", b"[include", b"worktreeconfig"))


def configured(repo: Repo) -> Remote | None:
    """The remote that state is shared through, if it is."""
    settings = _settings(repo) if _may_be_shared(repo) else {}
    name = settings.get("tur.remote")
    return Remote(repo, name, full_ref(settings.get("tur.remoteref"))) if name else None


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
    return Remote(repo, name, full_ref(remote_ref or settings.get("tur.remoteref"))) if name else None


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


def _store_choice(remote: Remote, key: str) -> None:
    settings = _settings(remote.repo)
    if key != "tur.remote" and "tur.remote" in settings:
        return  # the ref in use belongs to the remote in use
    # The ref first: a claim in between must not publish state under the default name.
    if remote.ref != full_ref(settings.get("tur.remoteref")):
        remote.repo.must("config", "--", "tur.remoteRef", remote.ref)
    if remote.name != settings.get(key.lower()):
        remote.repo.must("config", "--", key, remote.name)
