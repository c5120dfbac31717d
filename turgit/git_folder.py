"""Finds a repository's folders from the files on disk, for code that has no time to start git."""

from __future__ import annotations

import os
from collections.abc import Iterator


def upwards(path: str) -> Iterator[str]:
    """Yield a path, and then each folder above it. They need not exist."""
    yield path
    while path != os.path.dirname(path):
        path = os.path.dirname(path)
        yield path


def nearest_existing(path: str) -> str:
    """Return an absolute path if it exists, or else the nearest one above it that does."""
    return next(filter(os.path.lexists, upwards(path)), path)


def worktrees_around(path: str) -> Iterator[str]:
    """Yield the folders at or above a path that have a `.git`, innermost first."""
    return (folder for folder in upwards(path) if os.path.lexists(os.path.join(folder, ".git")))


def common_dir(folder: str) -> str | None:
    """Return the git folder that all worktrees share, for the repository around a folder."""
    root = next(worktrees_around(folder), None)
    if root is None:
        return None
    dot_git = os.path.join(root, ".git")
    if os.path.isdir(dot_git):
        return dot_git
    git_dir = os.path.join(root, first_line(dot_git).removeprefix("gitdir: "))
    return os.path.join(git_dir, first_line(os.path.join(git_dir, "commondir")))


def first_line(path: str) -> str:
    """Return the first line of a small file, or an empty string if it can't be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(5000)).strip()
    except (OSError, ValueError):
        return ""
