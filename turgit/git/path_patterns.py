"""Targets: paths, folders and globs, relative to the repository's root. Only `*`, `?` and `**` are special."""

from __future__ import annotations

import os
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import product, takewhile
from typing import Generic, TypeVar
from unicodedata import normalize

from turgit import git_folder
from turgit.errors import ValidationError
from turgit.git import Repo

T = TypeVar("T")
_IGNORES_CASE = sys.platform in ("darwin", "win32")
_OUTSIDE_HINT = "name a path inside the repository"


def relative(repo: Repo, typed: str) -> str | None:
    """Return a typed path relative to its worktree's root. None if it lies outside the repository."""
    full = os.path.normpath(os.path.join(repo.cwd, typed))
    # git sees a symlink as a file, so only the folders that lead to it are resolved.
    folder, name = os.path.split(full)
    for path in (os.path.join(os.path.realpath(folder), name), os.path.realpath(full), full):
        root = _worktree_around(repo, path)
        if root:
            return os.path.relpath(path, root).replace(os.sep, "/")
    return None


def _worktree_around(repo: Repo, path: str) -> str | None:
    """Return the innermost worktree of this repository that contains a path, or None."""
    for folder in git_folder.upwards(path):
        if folder == repo.root:
            return folder
        has_git = os.path.lexists(os.path.join(folder, ".git"))
        if has_git and os.path.realpath(git_folder.common_dir(folder) or "") == repo.common_dir:
            return folder
    return None


def target(repo: Repo, typed: str) -> str:
    """Return a typed target in its stored form: relative to the root, and ending in a slash if it is a folder."""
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
    """Return the targets, plus the paths that any symlinks among them point to, since a write changes those."""
    found = list(targets)
    for each in targets:
        behind = repo.inside(os.path.realpath(os.path.join(repo.root, each)))
        if behind and not any_covers(found, behind) and not covers(".git", behind):
            is_folder = os.path.isdir(os.path.join(repo.root, behind))
            found.append(f"{behind}/" if is_folder else behind)
    return found


def files_named(repo: Repo, typed: Sequence[str]) -> list[str]:
    """Return the typed paths as the gates check them, with each folder's files added."""
    named = with_links_followed(repo, [target(repo, each) for each in typed])
    folders = [path for path in named if path.endswith("/") or path == "**"]
    inside = [path for path in repo.files() if any_covers(folders, path)] if folders else []
    return [*inside, *(path for path in named if path != "**")]


def is_glob(pattern: str) -> bool:
    """Return whether a pattern has a wildcard."""
    return "*" in pattern or "?" in pattern


def comparable(path: str) -> str:
    """Return a path normalised for comparing: in Unicode NFC, and in lower case on macOS and Windows."""
    if not path.isascii():
        path = normalize("NFC", path)
    return path.lower() if _IGNORES_CASE else path


@lru_cache(maxsize=8192)
def _parts(path: str) -> tuple[str, ...]:
    """Return a path's normalised components."""
    return tuple(part for part in comparable(path).split("/") if part not in ("", "."))


@lru_cache(maxsize=8192)
def _literal_prefix(pattern: str) -> tuple[str, ...]:
    """Return a pattern's components before its first wildcard."""
    return tuple(takewhile(lambda part: not is_glob(part), _parts(pattern)))


@lru_cache(maxsize=8192)
def required_text(pattern: str) -> str:
    """Return literal text that every path covered by a pattern must contain, for a quick check before matching."""
    pieces = (
        piece
        for part in _parts(pattern)[len(_literal_prefix(pattern)) :]
        for piece in part.replace("?", "*").split("*")
    )
    return max(pieces, key=len, default="")


def covers(pattern: str, path: str) -> bool:
    """Return whether a target matches this path, or a folder above it."""
    wanted, parts = _parts(pattern), _parts(path)
    if not is_glob(pattern):
        return parts[: len(wanted)] == wanted
    if required_text(pattern) not in comparable(path):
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
    """Return whether any of the targets covers a path."""
    return any(covers(pattern, path) for pattern in patterns)


class Matcher(Generic[T]):
    """An index of targets, each with a value. A lookup costs the same however many targets there are."""

    def __init__(self, targets: Iterable[tuple[str, T]]) -> None:
        self._at: dict[tuple[str, ...], list[tuple[str, T]]] = {}
        self._near: dict[tuple[str, ...], list[tuple[str, T]]] = {}
        for pair in targets:
            self._at.setdefault(_literal_prefix(pair[0]), []).append(pair)

    def _above(self, parts: tuple[str, ...]) -> list[tuple[str, T]]:
        """Return the pairs whose literal prefix is a prefix of these path components."""
        return [pair for depth in range(len(parts) + 1) for pair in self._at.get(parts[:depth], ())]

    def covering(self, path: str) -> list[tuple[str, T]]:
        """Return the (target, value) pairs whose target covers a path."""
        plain = comparable(path)
        return [
            pair
            for pair in self._above(_parts(path))
            if required_text(pair[0]) in plain and covers(pair[0], path)
        ]

    @cached_property
    def _sorted_prefixes(self) -> list[tuple[str, ...]]:
        return sorted(self._at)

    def near(self, target: str) -> list[tuple[str, T]]:
        """Return the (target, value) pairs that could share a file with a target, judged by their leading folders."""
        prefix = _literal_prefix(target)
        if prefix not in self._near:
            self._near[prefix] = self._sharing_folders_with(prefix)
        return self._near[prefix]

    def _sharing_folders_with(self, prefix: tuple[str, ...]) -> list[tuple[str, T]]:
        later = (
            self._sorted_prefixes[n]
            for n in range(bisect_right(self._sorted_prefixes, prefix), len(self._sorted_prefixes))
        )
        below = takewhile(lambda other: other[: len(prefix)] == prefix, later)
        return [*self._above(prefix), *(pair for other in below for pair in self._at[other])]


def overlap_candidates(pairs: list[tuple[str, T]], target: str, files: Sequence[str]) -> list[tuple[str, T]]:
    """Return the pairs without those that can't overlap a target, given all the files that it may cover.

    Those that stay begin with a folder of the target or of one of the files, or may themselves be covered by it.
    """
    if len(files) > len(pairs):
        return pairs
    folders = {parts[:depth] for parts in map(_parts, [target, *files]) for depth in range(len(parts) + 1)}
    needed = required_text(target)
    return [pair for pair in pairs if _literal_prefix(pair[0]) in folders or needed in comparable(pair[0])]


def overlap(
    ours: Sequence[str], theirs: Sequence[str], files: Callable[[str], list[str]] | None = None
) -> str | None:
    """Return a target or a file that both lists of targets cover, or None.

    Two targets overlap if one contains the other, or if they share one of the `files` in a folder. That they could
    both match some new file doesn't count, or `**/*.md` would overlap every folder.
    """
    for first, second in product(ours, theirs):
        if covers(second, first):
            return first
        if covers(first, second):
            return second
    if files is None:
        return None
    for first, second in product(ours, theirs):
        folder = shared_folder(first, second)
        if folder is not None:
            one, other = sorted((required_text(first), required_text(second)), key=len, reverse=True)
            for path in [path for path in files(folder) if one in path and other in path]:
                if covers(first, path) and covers(second, path):
                    return path
    return None


def folder_of(target: str) -> str:
    """Return a target's leading path up to its first wildcard."""
    return "/".join(_literal_prefix(target))


def shared_folder(first: str, second: str) -> str | None:
    """Return the folder that holds any files which two targets share. None if neither is a glob, or they can't
    meet.
    """
    if not (is_glob(first) or is_glob(second)):
        return None
    near, far = sorted((_literal_prefix(first), _literal_prefix(second)), key=len)
    return "/".join(far) if far[: len(near)] == near else None


def pathspec(folder: str) -> str:
    """Return a git pathspec for a folder from `folder_of`, cut before any name outside ASCII, which git may spell
    otherwise.
    """
    plain = "/".join(takewhile(str.isascii, folder.split("/")))
    magic = "top,literal,icase" if _IGNORES_CASE else "top,literal"
    return f":({magic}){plain}" if plain else ":/"


def inside(files: list[str], folder: str) -> list[str]:
    """Return those of the sorted files that lie in a folder. "0" is the character that follows "/"."""
    return files[bisect_left(files, f"{folder}/") : bisect_left(files, f"{folder}0")] if folder else files
