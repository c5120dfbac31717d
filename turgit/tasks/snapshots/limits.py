"""The limits of snapshots, and the choice of the folders to leave out when a worktree has too many changes."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections.abc import Collection, Sequence

from turgit.git.working_tree import Change

MIB = 2**20
FILE_BYTES = 10 * MIB
SNAPSHOT_BYTES = 100 * MIB
"""All files of one snapshot. The largest are left out."""
FILE_HISTORY_BYTES = 30 * MIB
"""All versions of one file in one worktree, compressed."""
TOTAL_BYTES = 1024 * MIB
FILE_COUNT = 10_000
"""Untracked files in one snapshot. Changes to tracked files have a separate limit of the same size."""
STAGED_FILE_COUNT = 100
"""Files whose change is only in the index. Each costs two runs of git."""
BASE_BYTES = 10 * MIB
BASE_COMMITS = 1000

TOO_LARGE = f"a file may have at most {FILE_BYTES // MIB} MiB"
TOO_MUCH = f"a snapshot holds at most {SNAPSHOT_BYTES // MIB} MiB, and these are the largest files"
TOO_MANY = (
    f"a snapshot holds at most {FILE_COUNT:,} new and {FILE_COUNT:,} changed files; "
    "commit them, or add generated files to .gitignore"
)
TOO_MANY_STAGED = (
    f"a snapshot holds at most {STAGED_FILE_COUNT} files whose change is only staged; commit them"
)
UNCOPIED_COMMITS = (
    f"snapshots hold no copy of this branch's unpublished commits, which are over {BASE_COMMITS:,} "
    f"or {BASE_BYTES // MIB} MiB; keep the branch, or push it"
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
    untracked = sorted([each.path for each in changes if not (each.base or each.mode)])
    tracked = sorted([each.path for each in changes if each.base or each.mode])
    for names in (untracked, tracked):
        # Each round shrinks the largest top-level folder. A heap keeps that quick where there are thousands.
        heap = [(-len(files), folder, files) for folder, files in _groups(names, "").items()]
        heapq.heapify(heap)
        count = len(names)
        while count > FILE_COUNT:
            _, top, files = heapq.heappop(heap)
            folder, crowd = _crowded_folder(top, files)
            left_out.append(folder)
            count -= len(crowd)
            if len(crowd) < len(files):
                rest = sorted(set(files).difference(crowd))
                heapq.heappush(heap, (-len(rest), top, rest))
        for _, _, files in heap:
            kept.update(files)
    return [each for each in changes if each.path in kept], list(dict.fromkeys(left_out))


def _groups(names: list[str], parent: str) -> dict[str, list[str]]:
    """Split the sorted files of a folder by subfolder. Those directly in the folder get the key `FOLDER/*`."""
    groups: dict[str, list[str]] = {}
    direct = []
    position = 0
    while position < len(names):
        name = names[position]
        slash = name.find("/", len(parent))
        if slash < 0:
            direct.append(name)
            position += 1
            continue
        end = bisect_left(names, name[:slash] + "0", position)  # "0" is the character after "/"
        groups[name[: slash + 1]] = names[position:end]
        position = end
    if direct:
        groups[parent + "*"] = direct
    return groups


def _crowded_folder(folder: str, files: list[str]) -> tuple[str, list[str]]:
    """Descend into the subfolder that has most of the files, while there is one. Return it with its files."""
    while not folder.endswith("*"):
        groups = _groups(files, folder)
        largest, inside = max(groups.items(), key=lambda group: len(group[1]))
        is_whole_folder = largest.endswith("*") and len(groups) == 1
        if is_whole_folder or len(inside) <= len(files) / 2:
            break
        folder, files = largest, inside
    return folder, files
