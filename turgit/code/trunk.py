"""The trunk and the other branches, as this clone knows them."""

from __future__ import annotations

import contextlib
from functools import cached_property

from turgit import git
from turgit.errors import LandingError
from turgit.git import Repo

_NEVER_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}


class Branches:
    """One look at the refs. Make another after anything may have moved them."""

    def __init__(self, repo: Repo, configured: str | None) -> None:
        self.repo, self._configured = repo, configured
        listing = repo.run(
            "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes"
        )
        rows = [line.split(" ") for line in listing.text.splitlines()]
        self._commits = {name: commit for name, commit, _ in rows}
        self._defaults = {name: target for name, _, target in rows if target}

    def again(self) -> Branches:
        return Branches(self.repo, self._configured)

    @cached_property
    def remote(self) -> str | None:
        """The remote of the project's code, which need not be that of the state."""
        if any(name.startswith("refs/remotes/origin/") for name in self._commits):
            return "origin"
        names = self.repo.run("remote").text.split()
        return "origin" if "origin" in names else names[0] if len(names) == 1 else None

    def local(self, branch: str | None) -> str | None:
        return self._commits.get(f"refs/heads/{branch}") if branch else None

    def on_remote(self, branch: str | None) -> str | None:
        """As of the last fetch."""
        has_any = any(name.startswith("refs/remotes/") for name in self._commits)
        return self._commits.get(f"refs/remotes/{self.remote}/{branch}") if branch and has_any else None

    def newest(self, branch: str | None) -> str | None:
        """The remote's commit if the local branch is only behind it."""
        ours, theirs = self.local(branch), self.on_remote(branch)
        return (
            theirs
            if theirs and ours != theirs and (not ours or self.repo.is_ancestor(ours, theirs))
            else ours
        )

    @cached_property
    def trunk(self) -> str | None:
        prefix = f"refs/remotes/{self.remote}/" if self._defaults else ""
        default = self._defaults.get(f"{prefix}HEAD", "").removeprefix(prefix)
        names = [self._configured] if self._configured else [default, "main", "master"]
        return next((name for name in names if self.local(name) or self.on_remote(name)), None)

    @cached_property
    def trunk_tips(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.local(self.trunk), self.on_remote(self.trunk)))))

    def require_trunk(self) -> str:
        if self.trunk:
            return self.trunk
        missing = f"{self._configured}, which landing.trunk names" if self._configured else "main or master"
        hint = (
            "name the trunk: tur config write landing.trunk BRANCH"
            if self._commits
            else "make a first commit"
        )
        raise LandingError(f"this repository has no trunk: there is no branch {missing}", hint)

    def fetch(self, branch: str, seconds: float) -> str | None:
        """Bring the remote's branch up to date here. If that fails, it returns git's reason."""
        flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        refspec = f"+refs/heads/{branch}:refs/remotes/{self.remote}/{branch}"
        return self._talk(seconds, *git.NO_HOOKS, "fetch", *flags, "--", self.remote or "", refspec)

    def push(self, commit: str, branch: str, seconds: float) -> str | None:
        """Never by force. If it fails, it returns git's reason."""
        return self._talk(
            seconds,
            "push",
            "--quiet",
            "--no-follow-tags",
            "--",
            self.remote or "",
            f"{commit}:refs/heads/{branch}",
        )

    def _talk(self, seconds: float, *args: str) -> str | None:
        if self.remote is None:
            return "this repository has no remote"
        with contextlib.suppress(TimeoutError):
            done = self.repo.run(*args, env=_NEVER_PROMPT, timeout=seconds)
            lines = [
                line.strip() for line in done.error.splitlines() if not line.startswith(("hint:", "To "))
            ]
            return None if done.ok else "; ".join(filter(None, lines)) or "git gave no reason"
        return "no answer in time"
