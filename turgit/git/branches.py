"""The trunk and the other branches, as this clone knows them."""

from __future__ import annotations

from functools import cached_property

from turgit.errors import LandingError
from turgit.git import Repo, ref_files


class Branches:
    """A snapshot of the local and remote-tracking branches. Take another after anything may have moved them."""

    def __init__(self, repo: Repo, configured: str | None) -> None:
        self.repo = repo
        self._configured = configured
        rows = ref_files.branches(repo)
        if rows is None:
            listing = repo.run(
                "for-each-ref", "--format=%(refname) %(objectname) %(symref)", *ref_files.FOLDERS
            )
            lines = (line.split(" ") for line in listing.text.splitlines())
            rows = [(name, commit, target) for name, commit, target in lines]
        self._commits = {name: commit for name, commit, _ in rows}
        self._defaults = {name: target for name, _, target in rows if target}
        self._has_remote_branches = any(name.startswith("refs/remotes/") for name in self._commits)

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

    def local_names(self) -> list[str]:
        """Return the names of the local branches."""
        return [name.removeprefix("refs/heads/") for name in self._commits if name.startswith("refs/heads/")]

    def on_remote(self, branch: str | None) -> str | None:
        """Return the commit of a branch on the remote as of the last fetch, or None."""
        return (
            self._commits.get(f"refs/remotes/{self.remote}/{branch}")
            if branch and self._has_remote_branches
            else None
        )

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
