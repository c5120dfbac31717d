"""Finds the files of a worktree that exist nowhere else: not committed, and not written by a tool."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from turgit.git import Repo, working_tree
from turgit.tasks.tool_outputs import (
    DELETED,
    Listing,
    changed,
    outputs,
    set_cache_patterns,
    set_outputs,
    signature,
)
from turgit.worktrees import submodules
from turgit.worktrees.checkout import STRICT


def untracked(repo: Repo, skipped: Sequence[str]) -> Listing:
    """List the untracked files, ignored ones too, except those that match a `skipped` pattern.

    A nested repository is one entry, which ends with a slash.
    """
    excludes = [f"--exclude={pattern}" for pattern in skipped]
    paths = repo.must(*STRICT, "ls-files", "-z", "--others", *excludes).fields()
    found = {path: signature(os.path.join(repo.root, path)) for path in paths}
    for folder, inner in submodules.populated(repo):
        found |= _inside(folder, untracked(inner, patterns_inside(folder, skipped)))
    return found


def modified(repo: Repo) -> Listing:
    """List the tracked files that differ from HEAD, whatever the user has told git to overlook."""
    flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
    paths = [entry[3:] for entry in repo.must(*STRICT, "status", *flags).fields()]
    paths += _changed_among(repo, overlooked(repo))
    found = {path: signature(os.path.join(repo.root, path)) for path in paths}
    for folder, inner in submodules.populated(repo):
        found |= _inside(folder, modified(inner))
    return found


def overlooked(repo: Repo) -> dict[str, str]:
    """Return the blob of each file that is marked assume-unchanged or skip-worktree."""
    marks = repo.must(*STRICT, "ls-files", "-z", "-v").data
    if not re.search(rb"\0[^HM]", b"\0" + marks):
        return {}  # the usual case, which needs no parsing
    blobs = {}
    for entry in repo.must(*STRICT, "ls-files", "-z", "-v", "--stage").fields():
        if not entry.startswith(("H ", "M ")):
            facts, _, path = entry.partition("\t")
            blobs[path] = facts.split()[2]
    return blobs


def _changed_among(repo: Repo, blobs: dict[str, str]) -> list[str]:
    return [path for path, blob in working_tree.blob_ids(repo, list(blobs)).items() if blob != blobs[path]]


def _inside(folder: str, listing: Listing) -> Listing:
    return {f"{folder}/{path}": value for path, value in listing.items()}


def patterns_inside(folder: str, patterns: Sequence[str]) -> list[str]:
    """Return the patterns as they apply inside a submodule."""
    prefix = f"/{folder}"
    anywhere = [each for each in patterns if "/" not in each.rstrip("/")]
    return anywhere + [each.removeprefix(prefix) for each in patterns if each.startswith(f"{prefix}/")]


@contextlib.contextmanager
def recording_outputs(repo: Repo, skipped: Sequence[str]) -> Iterator[None]:
    """Note the untracked files that the block writes. A file that held somebody's own work never counts."""
    set_cache_patterns(repo, skipped)
    before = untracked(repo, skipped)
    try:
        yield
    finally:
        if os.path.isdir(repo.root):
            known = outputs(repo)
            precious = set(changed(known, before))
            after = untracked(repo, skipped)
            set_outputs(repo, {path: value for path, value in after.items() if path not in precious})


def find(repo: Repo, skipped: Sequence[str], main_checkout: str) -> list[str]:
    """Return the paths whose content would be lost with the worktree."""
    present = untracked(repo, skipped) | modified(repo)
    paths = [path for path in changed(outputs(repo), present) if present[path] != DELETED]
    whole = _submodules_with_own_commits(repo, main_checkout)
    return sorted([*whole, *(path for path in paths if not path.startswith(tuple(whole)))])


def _submodules_with_own_commits(repo: Repo, main_checkout: str) -> list[str]:
    found = []
    for folder, inner in submodules.populated(repo):
        users_folder = os.path.join(main_checkout, folder)
        if submodules.has_own_commits(inner, users_folder) or _submodules_with_own_commits(
            inner, users_folder
        ):
            found.append(f"{folder}/")
    return found
