"""Targets: paths, folders and globs, relative to the repository's root. Only `*`, `?` and `**` are special."""

from __future__ import annotations

import os
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import product, takewhile
from typing import Generic, TypeVar

from turgit import git_folder
from turgit.errors import ValidationError
from turgit.git import Repo

T = TypeVar("T")
_IGNORES_CASE = sys.platform in ("darwin", "win32")
_OUTSIDE_HINT = "name a path inside the repository"


def relative(repo: Repo, typed: str) -> str | None:
    """The file that a path means, as typed in the current folder. None if it lies outside the repository."""
    full = os.path.normpath(os.path.join(repo.cwd, typed))
    # git sees a symlink as a file, so only the folders that lead to it are resolved.
    folder, name = os.path.split(full)
    for path in (os.path.join(os.path.realpath(folder), name), os.path.realpath(full), full):
        if root := _worktree_around(repo, path):
            return os.path.relpath(path, root).replace(os.sep, "/")
    return None


def _worktree_around(repo: Repo, path: str) -> str | None:
    """The innermost worktree of this repository, since one may lie inside another."""
    while path != repo.root:
        if (
            os.path.lexists(os.path.join(path, ".git"))
            and os.path.realpath(git_folder.common_dir(path) or "") == repo.common_dir
        ):
            break
        if path == (path := os.path.dirname(path)):
            return None
    return path


def target(repo: Repo, typed: str) -> str:
    """The stored form of a target. A folder ends in a slash."""
    if not typed.strip() or "\0" in typed:
        raise ValidationError(f"target_files: {typed!r} is not a path", _OUTSIDE_HINT)
    path = relative(repo, typed)
    if path is None:
        raise ValidationError(f"target_files: {typed} is outside the repository", _OUTSIDE_HINT)
    if path == ".":
        return "**"
    places = (os.path.join(repo.root, path), os.path.join(repo.cwd, typed))
    return path + "/" if typed.endswith(("/", os.sep)) or any(map(os.path.isdir, places)) else path


def with_links_followed(repo: Repo, targets: Sequence[str]) -> list[str]:
    """To write to a link is to change what lies behind it, so a claim on the one needs the other too."""
    found = list(targets)
    for each in targets:
        behind = repo.inside(os.path.realpath(os.path.join(repo.root, each)))
        if behind and not any_covers(found, behind) and not covers(".git", behind):
            found.append(behind + "/" * os.path.isdir(os.path.join(repo.root, behind)))
    return found


def files_named(repo: Repo, typed: Sequence[str]) -> list[str]:
    """The paths as the gates see them. A folder stands for the files in it."""
    named = with_links_followed(repo, [target(repo, each) for each in typed])
    folders = [path for path in named if path.endswith("/") or path == "**"]
    inside = [path for path in repo.files() if any_covers(folders, path)] if folders else []
    return [*inside, *(path for path in named if path != "**")]


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def comparable(path: str) -> str:
    """Without the differences that this system's files don't have."""
    if not path.isascii():
        from unicodedata import normalize

        path = normalize("NFC", path)
    return path.lower() if _IGNORES_CASE else path


@lru_cache(maxsize=8192)
def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in comparable(path).split("/") if part not in ("", "."))


@lru_cache(maxsize=8192)
def _anchor(pattern: str) -> tuple[str, ...]:
    """The parts before its first wildcard."""
    return tuple(takewhile(lambda part: not is_glob(part), _parts(pattern)))


@lru_cache(maxsize=8192)
def telltale(pattern: str) -> str:
    """Some text that every path which it covers must hold. Looking for that is far quicker than matching."""
    pieces = (
        piece
        for part in _parts(pattern)[len(_anchor(pattern)) :]
        for piece in part.replace("?", "*").split("*")
    )
    return max(pieces, key=len, default="")


def covers(pattern: str, path: str) -> bool:
    """Whether a target names this path, or a folder above it."""
    wanted, parts = _parts(pattern), _parts(path)
    if not is_glob(pattern):
        return parts[: len(wanted)] == wanted
    if telltale(pattern) not in comparable(path):
        return False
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


class Matcher(Generic[T]):
    """Many targets, each with a value. A question about one path costs the same however many there are."""

    def __init__(self, targets: Iterable[tuple[str, T]]) -> None:
        self._at: dict[tuple[str, ...], list[tuple[str, T]]] = {}
        for pair in targets:
            self._at.setdefault(_anchor(pair[0]), []).append(pair)

    def _above(self, parts: tuple[str, ...]) -> list[tuple[str, T]]:
        return [pair for depth in range(len(parts) + 1) for pair in self._at.get(parts[:depth], ())]

    def covering(self, path: str) -> list[tuple[str, T]]:
        plain = comparable(path)
        return [
            pair for pair in self._above(_parts(path)) if telltale(pair[0]) in plain and covers(pair[0], path)
        ]

    @cached_property
    def _anchors(self) -> list[tuple[str, ...]]:
        return sorted(self._at)

    def near(self, target: str) -> list[tuple[str, T]]:
        """Those that could share a file with it, going by the folders that they begin with."""
        anchor = _anchor(target)
        later = (self._anchors[n] for n in range(bisect_right(self._anchors, anchor), len(self._anchors)))
        below = takewhile(lambda other: other[: len(anchor)] == anchor, later)
        return [*self._above(anchor), *(pair for other in below for pair in self._at[other])]


def within_reach(pairs: list[tuple[str, T]], target: str, files: Sequence[str]) -> list[tuple[str, T]]:
    """Leaves out targets that can't overlap this one, given all the files that it may cover.

    Those that stay begin with a folder of the target or of one of the files, or may themselves be covered by it.
    """
    if len(files) > len(pairs):
        return pairs
    folders = {parts[:depth] for parts in map(_parts, [target, *files]) for depth in range(len(parts) + 1)}
    needed = telltale(target)
    return [pair for pair in pairs if _anchor(pair[0]) in folders or needed in comparable(pair[0])]


def overlap(
    ours: Sequence[str], theirs: Sequence[str], files: Callable[[str], list[str]] | None = None
) -> str | None:
    """Something that both lists of targets name, or None.

    Two targets overlap if one contains the other, or if they share one of the `files` in a folder. That they could
    meet at some new file doesn't count, or `**/*.md` would overlap every folder.
    """
    for first, second in product(ours, theirs):
        if covers(second, first):
            return first
        if covers(first, second):
            return second
    for first, second in product(ours, theirs):
        if files and (folder := common_ground(first, second)) is not None:
            one, other = sorted((telltale(first), telltale(second)), key=len, reverse=True)
            for path in [path for path in files(folder) if one in path and other in path]:
                if covers(first, path) and covers(second, path):
                    return path
    return None


def folder_of(target: str) -> str:
    """The deepest folder that holds all that it covers."""
    return "/".join(_anchor(target))


def common_ground(first: str, second: str) -> str | None:
    """The folder that holds whatever two targets share. None if their shapes leave nothing to look for."""
    if not (is_glob(first) or is_glob(second)):
        return None
    near, far = sorted((_anchor(first), _anchor(second)), key=len)
    return "/".join(far) if far[: len(near)] == near else None


def pathspec(folder: str) -> str:
    """For git: a folder that `folder_of` gave, as far as git can be trusted to spell it alike."""
    plain = "/".join(takewhile(str.isascii, folder.split("/")))
    return f":(top,literal{',icase' * _IGNORES_CASE}){plain}" if plain else ":/"
