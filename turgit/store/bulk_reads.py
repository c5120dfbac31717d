"""Reads many files of the state at once. For that, a git process is several times quicker than dulwich."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from turgit.errors import DamagedObject
from turgit.git import NO_LAZY_FETCH, Repo

_BATCH_SIZE = 2000  # bounds the memory, and the work for a caller that stops early
_REGULAR_FILE = "10"  # the start of its mode
# git knows these without storing them.
_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


class Change(NamedTuple):
    """A file that differs between two commits, with its old and new blob ids."""

    path: str
    old: str | None
    new: str | None


def _git(repo: Repo, *args: str, stdin: bytes | None = None) -> bytes:
    """Run a git command that reads objects, and return its output. A failure raises `DamagedObject`."""
    done = repo.run("--no-replace-objects", *args, stdin=stdin, env=NO_LAZY_FETCH)
    if not done.ok:
        raise DamagedObject(done.error.rpartition("\n")[2].removeprefix("fatal: "))
    return done.data


def changes(repo: Repo, old: str | None, new: str | None, within: Sequence[str] = ()) -> list[Change]:
    """Return the files that differ between two commits, optionally only `within` some paths. None is the empty
    state.
    """
    if old == new:
        return []
    sides = [side or _EMPTY_TREES[repo.object_format] for side in (old, new)]
    flags = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames")
    listing = _git(repo, "diff-tree", *flags, *sides, "--", *(f":(top){name}" for name in within))
    fields = listing.decode("utf-8", "backslashreplace").split("\0")
    found = []
    for facts, path in zip(fields[0:-1:2], fields[1::2], strict=True):
        old_mode, new_mode, before, after, _ = facts[1:].split()
        old_blob = before if old_mode.startswith(_REGULAR_FILE) else None
        new_blob = after if new_mode.startswith(_REGULAR_FILE) else None
        if old_blob != new_blob:
            found.append(Change(path, old_blob, new_blob))
    return found


def commits_changing(repo: Repo, commits: Sequence[str], path: str) -> set[str]:
    """Return those of the commits in which a file differs from its version in every parent."""
    if not commits:
        return set()
    flags = ("--stdin", "--root", "-c", "-r", "-z", "--name-only", "--no-renames")
    stdin = "".join(f"{commit}\n" for commit in commits).encode()
    fields = _git(repo, "diff-tree", *flags, "--", f":(top,literal){path}", stdin=stdin).decode().split("\0")
    return {commit for commit, following in pairwise(fields) if following == path}


def blobs(repo: Repo, ids: Sequence[str], kind: bytes = b"blob") -> Iterator[bytes]:
    """Yield the content of each blob, or of each object of another `kind`, in order."""
    for start in range(0, len(ids), _BATCH_SIZE):
        batch = ids[start : start + _BATCH_SIZE]
        stream = io.BytesIO(_git(repo, "cat-file", "--batch", "--buffer", stdin="\n".join(batch).encode()))
        for oid in batch:
            _, *facts = stream.readline().split()
            if facts[0] != kind:
                raise DamagedObject(f"object {oid[:12]} is missing or corrupt")
            yield stream.read(int(facts[1]))
            stream.read(1)
