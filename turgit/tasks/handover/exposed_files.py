"""Finds uncommitted files that hold a filtered file's plaintext, but that its filter no longer covers."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from turgit.errors import ValidationError
from turgit.git import Repo, filters, working_tree
from turgit.git.working_tree import Change
from turgit.tasks.snapshots import file_copies

_SHORTEST_LINE = 8
"""Shorter lines, such as a closing bracket, are in too many files to show that one is a copy."""


def find(repo: Repo, changes: Sequence[Change]) -> dict[str, str]:
    """Return those of the changed files that would expose filtered content, each with the reason."""
    if not changes:
        return {}
    uncommitted = {each.path: each for each in working_tree.uncommitted(repo)}
    staged = _staged_blobs(repo)
    paths = list({*staged, *uncommitted})
    at_head = _without_pointers(filters.names_at_head(repo, paths))
    current = filters.names(repo, paths)
    filtered = _without_pointers(current) | at_head
    if not filtered:
        return {}

    changed = [uncommitted[path] for path in filtered if path in uncommitted]
    by_blob = {each.base: each.path for each in changed if each.base}
    deleted = [each.path for each in changed if _read(repo, each) is None]
    by_name = {posixpath.basename(path): path for path in deleted}
    originals = _Originals()
    for path, name in filtered.items():
        for content in _plaintexts(repo, uncommitted.get(path, Change(path, None)), name):
            originals.add(path, content)

    exposed = {}
    for change in changes:
        path = change.path
        data = _read(repo, change)
        if not data:
            continue
        if path in at_head and at_head[path] != current.get(path):
            exposed[path] = f"git's filter {at_head[path]} covers it at HEAD, but no longer does"
        elif path not in current:
            source = by_blob.get(staged.get(path, ""))
            committed = b""
            if change.base:
                committed = repo.run("cat-file", "blob", change.base).data
            else:
                source = source or by_name.get(posixpath.basename(path))
            source = source or originals.source_of(data, committed)
            if source:
                exposed[path] = f"it looks like a copy of {source}, without git's filter {filtered[source]}"
    return exposed


class _Originals:
    """The plaintext of the filtered files, by line."""

    def __init__(self) -> None:
        self._files: list[tuple[str, int]] = []
        self._holders: dict[bytes, list[int]] = {}

    def add(self, path: str, data: bytes) -> None:
        """Add one version of a filtered file."""
        lines = _lines(data)
        for line in lines:
            self._holders.setdefault(line, []).append(len(self._files))
        self._files.append((path, sum(map(len, lines))))

    def source_of(self, data: bytes, committed: bytes) -> str | None:
        """Return a file that shares half of its own text, or half of what `data` adds to `committed`."""
        added = _lines(data) - _lines(committed)
        added_size = sum(map(len, added))
        shared: Counter[int] = Counter()
        for line in added:
            for number in self._holders.get(line, ()):
                shared[number] += len(line)
        for number, shared_size in shared.most_common():
            path, size = self._files[number]
            if 2 * shared_size >= min(size, added_size):
                return path
        return None


def _lines(data: bytes) -> set[bytes]:
    """Return the lines that can identify a file. An editor's swap file separates them with zero bytes."""
    lines = {line.strip() for line in re.split(rb"[\n\0]", data)} - {b""}
    return {line for line in lines if len(line) >= _SHORTEST_LINE} or {data.strip()} - {b""}


def _without_pointers(names: Mapping[str, str]) -> dict[str, str]:
    return {path: name for path, name in names.items() if name not in filters.POINTER_FILTERS}


def _staged_blobs(repo: Repo) -> dict[str, str]:
    """Return the blob of each path in the index. `git mv` keeps it, whatever the file holds afterwards."""
    entries = (line.partition("\t") for line in repo.must("ls-files", "-z", "--stage").fields())
    return {path: facts.split()[1] for facts, _, path in entries}


def _read(repo: Repo, change: Change) -> bytes | None:
    """Return a file's content, or None if it is deleted, unreadable or a link."""
    with contextlib.suppress(ValidationError):
        copy = file_copies.read(repo, change)
        if copy.form in (file_copies.FILE, file_copies.EXECUTABLE):
            return copy.data
    return None


def _plaintexts(repo: Repo, change: Change, filter_name: str) -> Iterator[bytes]:
    """Yield a filtered file's content in the worktree and, if it has changed, at HEAD."""
    yield _read(repo, change) or b""
    if change.base:
        stored = repo.run("cat-file", "blob", change.base).data
        yield filters.smudge(repo, filter_name, change.path, stored) or b""
