"""The limits of snapshots, and the choice of the folders to leave out when a worktree has too many changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from turgit.code.worktree import Change

MIB = 2**20
FILE_BYTES = 10 * MIB
SNAPSHOT_BYTES = 100 * MIB
"""All files of one snapshot. The largest are left out."""
FILE_HISTORY_BYTES = 30 * MIB
"""All versions of one file in one worktree, compressed."""
TOTAL_BYTES = 1024 * MIB
FILE_COUNT = 10_000
"""Untracked files in one snapshot. Changes to tracked files have a separate limit of the same size."""
BASE_BYTES = 10 * MIB
BASE_COMMITS = 1000

TOO_LARGE = f"a file may have at most {FILE_BYTES // MIB} MiB"
TOO_MUCH = f"a snapshot holds at most {SNAPSHOT_BYTES // MIB} MiB, and these are the largest files"
TOO_MANY = (
    f"a snapshot holds at most {FILE_COUNT:,} new and {FILE_COUNT:,} changed files; "
    "commit them, or add generated files to .gitignore"
)
UNREADABLE = "no permission to read"
REPOSITORY = "a repository keeps its own commits"


def without_crowded_folders(
    changes: Sequence[Change], protected: Collection[str] = ()
) -> tuple[Sequence[Change], list[str]]:
    """Return the changes that fit in a snapshot, and the folders that were left out to make them fit.

    The `protected` paths are kept wherever they are.
    """
    if len(changes) <= FILE_COUNT:
        return changes, []
    kept = set(protected)
    left_out = []
    for is_tracked in (False, True):
        names = [each.path for each in changes if each.is_tracked == is_tracked]
        while len(names) > FILE_COUNT:
            parent, children = _crowded_children(names)
            left_out += [parent + (child or "*") for child in children]
            dropped = set(children)
            names = [
                name for name in names if not name.startswith(parent) or _child(name, parent) not in dropped
            ]
        kept.update(names)
    return [each for each in changes if each.path in kept], list(dict.fromkeys(left_out))


def _child(name: str, parent: str) -> str:
    """Return the subfolder of `parent` that holds a file, or "" if the file is directly in `parent`."""
    return name[len(parent) : name.find("/", len(parent)) + 1]


def _crowded_children(names: list[str]) -> tuple[str, list[str]]:
    """Return a folder and those of its children that should be left out next.

    That is the deepest folder with most of the files, or else the largest folders at the top level.
    """
    excess = len(names) - FILE_COUNT
    parent = ""
    choice = None
    while True:
        sizes = Counter(_child(name, parent) for name in names).most_common()
        child, size = sizes[0]
        if size <= len(names) / 2:
            break
        if not child:  # most files lie directly in this folder, so its subfolders can stay
            return choice if choice and len(sizes) == 1 else (parent, [child])
        choice = (parent, [child])
        parent += child
        names = [name for name in names if name.startswith(parent)]
    if choice:
        return choice
    largest = []
    for child, size in sizes:
        if excess > 0:
            largest.append(child)
        excess -= size
    return "", largest
