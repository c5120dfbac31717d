"""Finds the commits that changed a file, a folder or one line."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from turgit import text
from turgit.errors import KeyNotFoundError
from turgit.git import Repo, Result, revert_detection

_IGNORED_REVISIONS = ".git-blame-ignore-revs"


class Change(NamedTuple):
    """One commit that changed a path."""

    commit: str
    author: str
    message: str
    files: list[str]
    """The files under that path which it changed, by the names that they had then."""


def of_path(repo: Repo, path: str) -> list[Change]:
    """Return the commits that changed a file or folder, newest first. A file is followed through renames."""
    follow = [] if os.path.isdir(os.path.join(repo.root, path)) else ["--follow"]
    return _log(repo, ["--topo-order", *follow, "HEAD"], path) if repo.head else []


def of_line(repo: Repo, path: str, line: int) -> list[Change]:
    """Return the commit that last changed a line of the worktree's file, or no commit if it is not committed.

    If a revert brought the line back, that is the commit which had written it before.
    """
    blamed = _blame(repo, path, line)
    if not blamed.ok:
        if "no such path" in blamed.error and repo.file_at(path):
            return []
        reason = text.one_line(blamed.error.removeprefix("fatal: "), 300)
        raise KeyNotFoundError(f"can't find line {line} of {path}: {reason}", "give PATH or PATH:LINE")
    found: list[Change] = []
    while blamed.ok:
        commit, line_then = blamed.text.split()[:2]
        if not commit.strip("0"):
            break
        (change,) = _log(repo, ["--no-walk", commit], None)
        # For a name that git quotes, the commit's own list of files serves.
        name = re.search(r'(?m)^filename ([^"].*)$', blamed.text)
        found = [change._replace(files=[name[1]]) if name else change]
        path = name[1] if name else path
        earlier = _before_revert(repo, change, path, int(line_then))
        if earlier is None:
            break
        blamed = _blame(repo, path, *earlier)
    return found


def _blame(repo: Repo, path: str, line: int, *revision: str) -> Result:
    flags = ["--porcelain", "-M", f"-L{line},{line}"]
    if repo.file_at(_IGNORED_REVISIONS):
        flags.append(f"--ignore-revs-file={_IGNORED_REVISIONS}")
    return repo.run("blame", *flags, *revision, "--", path)


def _before_revert(repo: Repo, change: Change, path: str, line: int) -> tuple[int, str] | None:
    """Return the number that a line had, and the commit that had it, before the change that a revert has undone."""
    if "\nTur-Task: " in change.message:  # the revert was that task's job
        return None
    for reverted in sorted(revert_detection.named_commits(change.message.encode(errors="replace"))):
        before = f"{reverted}^"
        versions = (f"{before}:{path}", f"{change.commit}:{path}")
        flags = ("-U0", "--inter-hunk-context=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv")
        diff = repo.run("diff", *flags, *versions, "--")
        number = _old_number(diff.text, line) if diff.ok else None
        if number and repo.is_ancestor(before, f"{change.commit}^"):
            return number, before
    return None


def _old_number(diff: str, line: int) -> int | None:
    """Return the number that a line had before a diff without context, or None if the diff adds it."""
    number = line
    for hunk in re.finditer(r"(?m)^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", diff):
        removed, start, added = map(int, hunk.groups("1"))
        if start <= line < start + added:
            return None
        if start < line:
            number += removed - added
    return number


def first_parents(repo: Repo, oldest: str) -> dict[str, str]:
    """Return the first parent of each commit from `oldest` up to HEAD."""
    lines = repo.must("rev-list", "--parents", "HEAD", "--not", f"{oldest}^@", "--").text.splitlines()
    return {ids[0]: ids[1] for ids in map(str.split, lines) if len(ids) > 1}


def shallow_ends(repo: Repo) -> list[str]:
    """Return the commits whose parents this shallow clone lacks. To git, they seem to add every file."""
    path = os.path.join(repo.common_dir, "shallow")
    if not os.path.exists(path):
        return []
    with open(path, encoding="ascii") as file:
        return file.read().split()


def _log(repo: Repo, revisions: Sequence[str], path: str | None) -> list[Change]:
    flags = ("-z", "--name-only", "--no-relative", "--no-show-signature", "--encoding=UTF-8")
    shape = "--format=%x01%H%x00%an%x00%B"
    output = repo.must("--literal-pathspecs", "log", *flags, shape, *revisions, "--", *filter(None, [path]))
    changes = []
    for entry in re.split(r"\x01(?=[0-9a-f]{40,64}\0)", output.text)[1:]:
        commit, author, message, *files = entry.replace("\0\n", "\0").split("\0")
        changes.append(Change(commit, author, message, list(filter(None, files))))
    return changes
