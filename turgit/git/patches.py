"""A diff as data: its files with their counts, and one file's lines with their numbers.

git reports the names and counts itself, so no header of a patch is ever parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turgit.git import Repo

_DIFF = ("--literal-pathspecs", "diff-tree", "-r", "--find-renames", "--no-ext-diff")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}


class ChangedFile(NamedTuple):
    path: str
    old_path: str
    status: str
    """One of added, deleted, renamed and modified."""
    added: int | None
    removed: int | None
    """The counts of lines are None for a binary file."""
    modes: tuple[str, str]
    blobs: tuple[str, str]


class Line(NamedTuple):
    sign: str
    """`+`, `-` or a space; `@` for the start of a hunk; or a backslash for git's remark on a missing newline."""
    old: int | None
    new: int | None
    text: str


def changed_files(repo: Repo, base: str, head: str) -> list[ChangedFile]:
    """Return every file that differs between two commits."""
    fields = repo.must(*_DIFF, "--raw", "--numstat", "-z", base, head, "--").fields()[::-1]
    files = []
    while fields and fields[-1].startswith(":"):
        old_mode, new_mode, old_blob, new_blob, letter = fields.pop()[1:].split()
        old_path = fields.pop()
        path = fields.pop() if letter.startswith("R") else old_path
        status = _STATUS.get(letter[0], "modified")
        files.append(
            ChangedFile(path, old_path, status, None, None, (old_mode, new_mode), (old_blob, new_blob))
        )
    for number, file in enumerate(files):  # the counts follow in the same order
        added, removed, name = fields.pop().split("\t", 2)
        if not name:  # a rename's two names come as fields of their own
            del fields[-2:]
        if added != "-":
            files[number] = file._replace(added=int(added), removed=int(removed))
    return files


def lines(repo: Repo, base: str, head: str, paths: Sequence[str], status: str) -> Iterator[Line]:
    """Yield the lines of one file's patch. For a renamed file, `paths` has both names.

    The file's `status` keeps out the files of a folder that has replaced it, or that it has replaced.
    """
    letters = next((letter for letter, name in _STATUS.items() if name == status), "MT")
    output = repo.must(*_DIFF, "--patch", f"--diff-filter={letters}", base, head, "--", *paths)
    patch = output.data.decode("utf-8", "replace")
    old = new = 0
    is_in_hunk = False
    for line in patch.removesuffix("\n").split("\n"):
        sign, content = line[:1] or " ", line[1:]
        hunk = _HUNK.match(line)
        if hunk:
            old, new, is_in_hunk = int(hunk[1]), int(hunk[2]), True
            yield Line("@", None, None, line)
        elif not is_in_hunk or sign not in " +-\\":
            is_in_hunk = False
        else:
            is_old, is_new = sign in " -", sign in " +"
            yield Line(sign, old if is_old else None, new if is_new else None, content)
            old += is_old
            new += is_new
