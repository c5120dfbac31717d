"""Records the size and time of each file that a copy, a set-up or a check has written in a worktree.

Such a file is nobody's work and can be made again, unless it has changed since.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Sequence

from turgit.git import Repo
from turgit.store.local import Local, Record

DELETED = "deleted"

Listing = dict[str, str]
"""For each path, a signature that changes when the file does."""
_OUTPUTS: Record[Listing] = Record("tur-outputs")
_CACHES: Record[dict[str, list[str]]] = Record("tur-caches")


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


def set_cache_patterns(repo: Repo, patterns: Sequence[str]) -> None:
    """Record the patterns, as in .gitignore, of a worktree's dependency folders and caches."""
    Local(repo.git_dir).write(_CACHES, {"patterns": list(patterns)})


def new_files(repo: Repo) -> list[str]:
    """Return the untracked files that git doesn't ignore, and that no tool has written."""
    patterns = Local(repo.git_dir).read(_CACHES).get("patterns", [])
    excludes = [f"--exclude={pattern}" for pattern in (*patterns, "__pycache__/", ".DS_Store")]
    paths = repo.must("ls-files", "-z", "--others", "--exclude-standard", *excludes).fields()
    return changed(outputs(repo), {path: signature(os.path.join(repo.root, path)) for path in paths})
