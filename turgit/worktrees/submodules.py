"""Checks out a worktree's submodules, without changing the repository's shared configuration."""

from __future__ import annotations

import os

from turgit import git
from turgit.git import Repo
from turgit.privacy import outgoing
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

_NEVER_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}


def listed(repo: Repo) -> dict[str, str]:
    """Return the commit of each submodule that a checkout declares, except those that a fresh clone would skip."""
    if not os.path.isfile(os.path.join(repo.root, ".gitmodules")):
        return {}
    fields = repo.run("config", "-z", "--file", ".gitmodules", "--list").fields()
    declared = dict(field.partition("\n")[::2] for field in fields)
    paths = {
        path
        for key, path in declared.items()
        if key.endswith(".path") and declared.get(key.removesuffix("path") + "update") != "none"
    }
    staged = repo.must("ls-files", "-z", "--stage").entries()
    return {path: commit for path, (mode, commit, _) in staged if mode == "160000" and path in paths}


def open_at(folder: str, repo: Repo) -> Repo | None:
    """Return the repository whose root is this folder, or None if it is not checked out."""
    if not os.path.lexists(os.path.join(folder, ".git")):
        return None
    return Repo(folder, git.without_repository(repo.env))


def populated(repo: Repo) -> list[tuple[str, Repo]]:
    """Return the path and repository of each submodule that is checked out."""
    opened = [(path, open_at(os.path.join(repo.root, path), repo)) for path in listed(repo)]
    return [(path, inner) for path, inner in opened if inner]


def check_out(repo: Repo, main_checkout: str) -> str | None:
    """Put every submodule at its recorded commit, discarding changes. Return git's reason if that fails."""
    for path, commit in listed(repo).items():
        folder = os.path.join(repo.root, path)
        users_folder = os.path.join(main_checkout, path)
        users_copy = open_at(users_folder, repo)
        if users_copy:
            _fetch_from(users_copy, folder, commit)
        done = repo.run(
            *git.NO_HOOKS,
            *("-c", "submodule.active=.", "--literal-pathspecs"),
            *("submodule", "update", "--quiet", "--force", "--checkout", "--", path),
            env=_NEVER_PROMPT,
            timeout=GIT_TIMEOUT_SECONDS,
        )
        inner = open_at(folder, repo)
        if inner is None or not done.ok:
            reason = outgoing.one_line(done.error, 400)
            return f"the submodule {path} can't be checked out at {commit[:10]}: {reason}"
        problem = check_out(inner, users_folder)
        if problem:
            return problem
    return None


def _fetch_from(source: Repo, folder: str, commit: str) -> None:
    """Take a submodule's commits from the user's copy, which is quick and needs no network or login."""
    inner = open_at(folder, source)
    if inner is None:
        # The clone keeps its own .git folder, so it can be moved whole if it gains commits.
        source.run(
            *git.NO_HOOKS, "clone", "--quiet", "--no-checkout", "--origin=origin", "--", source.root, folder
        )
        inner = open_at(folder, source)
        url = source.config("remote.origin.url")
        if inner and url:
            inner.run("remote", "set-url", "origin", "--", url)
    if inner and not inner.commit_of(commit) and source.commit_of(commit):
        inner.run(*git.NO_HOOKS, "fetch", "--quiet", "--no-tags", "--", source.root, commit)


def has_own_commits(inner: Repo, users_folder: str) -> bool:
    """Return whether a submodule has commits that are neither on its remote nor in the user's copy."""
    commits = inner.run("rev-list", "--all", "--not", "--remotes", "--tags").text.split()
    users_copy = open_at(users_folder, inner)
    return any(not (users_copy and users_copy.commit_of(commit)) for commit in commits)
