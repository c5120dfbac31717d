"""Targets: paths, folders and globs, relative to the repository's root. Only `*`, `?` and `**` are special."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile

from turgit.errors import ValidationError
from turgit.git import Repo

_IGNORES_CASE = sys.platform in ("darwin", "win32")
_OUTSIDE_HINT = "name a path inside the repository"


def relative(repo: Repo, typed: str) -> str | None:
    """A path as typed in the current folder, made relative to the root. None if it lies outside."""
    full = os.path.normpath(os.path.join(repo.cwd, typed))
    # git sees a symlink as a file, so only the folders that lead to it are resolved.
    folder, name = os.path.split(full)
    for path in (os.path.join(os.path.realpath(folder), name), os.path.realpath(full), full):
        if found := "." if path == repo.root else repo.inside(path):
            return found
    return None


def target(repo: Repo, typed: str) -> str:
    """The stored form of a target. A folder ends in a slash."""
    if not typed.strip() or "\0" in typed:
        raise ValidationError(f"target_files: {typed!r} is not a path", _OUTSIDE_HINT)
    path = relative(repo, typed)
    if path is None:
        raise ValidationError(f"target_files: {typed} is outside the repository", _OUTSIDE_HINT)
    if path == ".":
        return "**"
    is_folder = typed.endswith(("/", os.sep)) or os.path.isdir(os.path.join(repo.root, path))
    return path + "/" if is_folder else path


def files_named(repo: Repo, typed: Sequence[str]) -> list[str]:
    """The paths as the gates see them. A folder stands for the files in it."""
    named = [target(repo, each) for each in typed]
    folders = [path for path in named if path.endswith("/") or path == "**"]
    inside = [path for path in repo.files() if any_covers(folders, path)] if folders else []
    return [*inside, *(path for path in named if path != "**")]


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


@lru_cache(maxsize=4096)
def _parts(path: str) -> tuple[str, ...]:
    if not path.isascii():
        from unicodedata import normalize

        path = normalize("NFC", path)
    return tuple(
        part for part in (path.lower() if _IGNORES_CASE else path).split("/") if part not in ("", ".")
    )


def covers(pattern: str, path: str) -> bool:
    """Whether a target names this path, or a folder above it."""
    wanted, parts = _parts(pattern), _parts(path)
    if not is_glob(pattern):
        return parts[: len(wanted)] == wanted
    # Every number of the path's parts that the pattern so far can match. No backtracking, so no blow-up.
    reached = {0}
    for part in wanted:
        if part == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            glob = part.replace("[", "[[]")
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], glob)}
        if not reached:
            return False
    return True


def any_covers(patterns: Sequence[str], path: str) -> bool:
    return any(covers(pattern, path) for pattern in patterns)


def overlap(ours: Sequence[str], theirs: Sequence[str], files: Callable[[str], list[str]]) -> str | None:
    """Something that both lists of targets name, or None.

    Two globs overlap if one contains the other or they share a file that exists. That they could meet at
    some new file doesn't count, or `**/*.md` would overlap every folder.
    """
    for first in ours:
        for second in theirs:
            if covers(second, first):
                return first
            if covers(first, second):
                return second
    for first in ours:
        for second in theirs:
            folder = _common_ground(first, second)
            for path in files(folder) if folder is not None else ():
                if covers(first, path) and covers(second, path):
                    return path
    return None


def _common_ground(first: str, second: str) -> str | None:
    """The folder that holds whatever two targets share. None if their shapes show that they share nothing."""
    if not (is_glob(first) or is_glob(second)):
        return None
    shorter, longer = sorted(
        (list(takewhile(lambda part: not is_glob(part), each.split("/"))) for each in (first, second)),
        key=len,
    )
    near, far = (_parts("/".join(parts)) for parts in (shorter, longer))
    return "/".join(longer) if far[: len(near)] == near[: len(far)] else None
