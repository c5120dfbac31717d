"""Reads many files of the state at once. For that, a git process is several times quicker than dulwich."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turgit.errors import DamagedObject
from turgit.git import NEVER_LAZY, Repo

_AT_ONCE = 2000  # bounds the memory, and the work for a caller that stops early
# git knows these without storing them.
_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


class Change(NamedTuple):
    path: str
    old: str | None
    new: str | None


def _git(repo: Repo, *args: str, stdin: bytes | None = None) -> bytes:
    done = repo.run("--no-replace-objects", *args, stdin=stdin, env=NEVER_LAZY)
    if not done.ok:
        raise DamagedObject(done.error.rpartition("\n")[2].removeprefix("fatal: "))
    return done.data


def changes(repo: Repo, old: str | None, new: str | None, within: Sequence[str] = ()) -> list[Change]:
    """The blobs of each file that differs between two commits, perhaps only `within` some folders or files."""
    if old == new:
        return []
    sides = [side or _EMPTY_TREES[repo.object_format] for side in (old, new)]
    flags = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames")
    listing = _git(repo, "diff-tree", *flags, *sides, "--", *(f":(top){name}" for name in within))
    fields = listing.decode("utf-8", "backslashreplace").split("\0")
    found = []
    for facts, path in zip(fields[0:-1:2], fields[1::2], strict=True):
        old_mode, new_mode, before, after, _ = facts[1:].split()
        change = Change(
            path, before if old_mode[:2] == "10" else None, after if new_mode[:2] == "10" else None
        )
        if change.old != change.new:
            found.append(change)
    return found


def blobs(repo: Repo, ids: Sequence[str]) -> Iterator[bytes]:
    """The content of each, in order."""
    for start in range(0, len(ids), _AT_ONCE):
        some = ids[start : start + _AT_ONCE]
        stream = io.BytesIO(_git(repo, "cat-file", "--batch", "--buffer", stdin="\n".join(some).encode()))
        for oid in some:
            _, *facts = stream.readline().split()
            if facts[0] != b"blob":
                raise DamagedObject(f"object {oid[:12]} is missing or corrupt")
            yield stream.read(int(facts[1]))
            stream.read(1)
