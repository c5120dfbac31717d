"""Lists the branches from their files, which takes a fraction of the time that starting git does."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from turgit import log
from turgit.git import Repo

FOLDERS = ("refs/heads", "refs/remotes")
Row = tuple[str, str, str]
"""A ref's name, its commit, and for a symbolic ref the name that it points to."""

# Beyond these sizes, git is as quick.
_MAX_LOOSE_REFS = 100
_MAX_PACKED_BYTES = 100_000
_PLAIN_NAME = re.compile(r"[\w+-]+(?:[./][\w+-]+)*", re.ASCII)


def branches(repo: Repo) -> list[Row] | None:
    """Return the local and remote-tracking branches, sorted as `git for-each-ref` lists them.

    Return None if git must be asked: for a reftable, for many refs, and for any ref that is unusual or damaged.
    """
    if os.path.exists(os.path.join(repo.common_dir, "reftable")):
        return None
    with log.ignoring(OSError, ValueError):
        # `git pack-refs` deletes a loose ref after it has packed it, so reading in this order misses none.
        loose = _loose(repo)
        values = _packed(repo) | loose
        commit_id = re.compile(f"(?!0+$)[0-9a-f]{{{64 if repo.object_format == 'sha256' else 40}}}")
        rows = []
        for name, value in sorted(values.items()):
            target = value.removeprefix("ref: ") if value.startswith("ref: ") else ""
            commit = values.get(target, value)
            if not (_PLAIN_NAME.fullmatch(name) and commit_id.fullmatch(commit)):
                return None
            rows.append((name, commit, target))
        return rows
    return None


def _loose(repo: Repo) -> dict[str, str]:
    """Return the content of each branch's own file."""
    all_names = (name for folder in FOLDERS for name in _names_below(repo, folder))
    names = list(islice(all_names, _MAX_LOOSE_REFS + 1))
    if len(names) > _MAX_LOOSE_REFS:
        raise ValueError("there are many loose refs")
    found = {}
    for name in names:
        with open(os.path.join(repo.common_dir, name), "rb", buffering=0) as file:
            found[name] = file.read(1000).decode().removesuffix("\n")
    return found


def _names_below(repo: Repo, folder: str) -> Iterator[str]:
    try:
        entries = os.scandir(os.path.join(repo.common_dir, folder))
    except FileNotFoundError:
        return
    with entries:
        for entry in entries:
            name = f"{folder}/{entry.name}"
            if entry.is_symlink() or name.endswith(".lock"):
                raise ValueError(f"{name} is a link or a lock")
            if entry.is_dir():
                yield from _names_below(repo, name)
            else:
                yield name


def _packed(repo: Repo) -> dict[str, str]:
    """Return the commit of each branch in `packed-refs`."""
    try:
        with open(os.path.join(repo.common_dir, "packed-refs"), "rb") as file:
            data = file.read(_MAX_PACKED_BYTES + 1)
    except FileNotFoundError:
        return {}
    if len(data) > _MAX_PACKED_BYTES or not data.endswith(b"\n"):
        raise ValueError("packed-refs is large or cut short")
    pairs = (line.split(" ") for line in data.decode().splitlines() if not line.startswith(("#", "^")))
    prefixes = tuple(f"{folder}/" for folder in FOLDERS)
    return {name: commit for commit, name in pairs if name.startswith(prefixes)}
