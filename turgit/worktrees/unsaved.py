"""Finds the files of a worktree that exist nowhere else: not committed, and not written by a tool.

turgit notes the size and time of every file that a copy, a set-up or a check writes. Such a file can be made
again, unless it has changed since.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence

from turgit.git import Repo, working_tree
from turgit.store.local import Local, Record
from turgit.worktrees import submodules
from turgit.worktrees.checkout import STRICT

DELETED = "deleted"

Listing = dict[str, str]
"""For each path, a signature that changes when the file does."""
_OUTPUTS: Record[Listing] = Record("tur-outputs")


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


def signature(path: str) -> str:
    """Return a text that changes when a file does, or when any file in a folder does."""
    try:
        status = os.lstat(path.rstrip("/"))
    except OSError:
        return DELETED
    if os.path.isdir(path) and not os.path.islink(path.rstrip("/")):
        return folder_signature([path])
    return f"{status.st_size} {status.st_mtime_ns}"


def folder_signature(folders: Sequence[str]) -> str:
    """Return a digest of the names, sizes and times of all files in these folders, apart from bytecode."""
    digest = hashlib.sha256()
    pending = list(folders)
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    digest.update(os.fsencode(f"{entry.path} {status.st_size} {status.st_mtime_ns}\0"))
                elif entry.name != "__pycache__":
                    pending.append(entry.path)
    return digest.hexdigest()[:32]


def changed(before: Listing, after: Listing) -> list[str]:
    """Return the paths that are new or different in the second listing."""
    return [path for path, value in after.items() if before.get(path) != value]


def outputs(repo: Repo) -> Listing:
    """Return the files that tools have written in a worktree, as they left them."""
    return Local(repo.git_dir).read(_OUTPUTS)


def set_outputs(repo: Repo, listing: Listing) -> None:
    """Record which files tools have written in a worktree."""
    Local(repo.git_dir).write(_OUTPUTS, listing)


@contextlib.contextmanager
def recording_outputs(repo: Repo, skipped: Sequence[str]) -> Iterator[None]:
    """Note the untracked files that the block writes. A file that held somebody's own work never counts."""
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
