"""Finds a repository's git folder by reading files, for hooks that have no time to start git."""

from __future__ import annotations

import os


def common_dir(folder: str) -> str | None:
    """Return the git folder that all worktrees share, for the repository around a folder."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    dot_git = os.path.join(folder, ".git")
    if os.path.isdir(dot_git):
        return dot_git
    git_dir = os.path.join(folder, first_line(dot_git).removeprefix("gitdir: "))
    return os.path.join(git_dir, first_line(os.path.join(git_dir, "commondir")))


def first_line(path: str) -> str:
    """Return the first line of a small file, or an empty string if it can't be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(5000)).strip()
    except (OSError, ValueError):
        return ""
