"""Reads whole commits of the state in bulk, and writes changed copies of them."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turgit import git
from turgit.errors import StoreError
from turgit.git import Repo
from turgit.store import attachments
from turgit.sync.purge.scrub import as_bytes, as_text, is_named_by_content

_AT_ONCE = 500  # commits or objects, which bounds the memory
_SCRATCH_REF = b"refs/tur/rewriting"
_SUBMODULE = "160000"


class Change(NamedTuple):
    path: str
    mode: str
    blob: str | None
    """None where the file is removed."""

    @property
    def has_content(self) -> bool:
        return self.blob is not None and self.mode != _SUBMODULE


class Commit(NamedTuple):
    id: str
    parents: list[str]
    author: str
    committer: str
    message: str
    changes: list[Change]
    """Against its first parent. The files that others refer to by a hash come first."""

    @property
    def time(self) -> int:
        return int(self.committer.split()[-2])

    @property
    def words(self) -> list[str]:
        """Its message, and its author and committer without their dates."""
        return [self.message, *(each.rsplit(" ", 2)[0] for each in (self.author, self.committer))]


def _git(repo: Repo, *args: str, lines: Sequence[str] = ()) -> git.Result:
    stdin = "".join(f"{line}\n" for line in lines).encode()
    return repo.must("--no-replace-objects", *args, stdin=stdin, env=git.NEVER_LAZY)


def listing(repo: Repo, tip: str, known: Sequence[str]) -> list[tuple[int, list[str]]]:
    """For each commit that the `known` ones lack, parents first: its time, and its id with those of its parents."""
    order = ("--reverse", "--topo-order", "--parents", "--timestamp")
    rows = _git(repo, "rev-list", *order, tip, *(f"^{each}" for each in known), "--").text.splitlines()
    return [(int(when), ids) for when, *ids in map(str.split, rows)]


def _objects(repo: Repo, ids: Sequence[str]) -> Iterator[bytes]:
    for start in range(0, len(ids), _AT_ONCE):
        some = ids[start : start + _AT_ONCE]
        stream = io.BytesIO(_git(repo, "cat-file", "--batch", "--buffer", lines=some).data)
        for oid in some:
            _, *facts = stream.readline().split()
            if len(facts) != 2:
                raise StoreError(f"the state is damaged: object {oid[:12]} is missing or corrupt")
            yield stream.read(int(facts[1]))
            stream.read(1)


def contents(repo: Repo, changes: Sequence[Change]) -> Iterator[bytes]:
    """The content of each, in order. Attachments are large, and so are read one at a time."""
    is_large = [each.path.startswith(f"{attachments.FOLDER}/") for each in changes]
    small = _objects(
        repo, [each.blob or "" for each, large in zip(changes, is_large, strict=True) if not large]
    )
    for change, large in zip(changes, is_large, strict=True):
        yield next(_objects(repo, [change.blob or ""]) if large else small)


def read(repo: Repo, rows: Sequence[list[str]]) -> Iterator[list[Commit]]:
    """The commits of a listing, some hundreds at a time."""
    for start in range(0, len(rows), _AT_ONCE):
        some = rows[start : start + _AT_ONCE]
        changes = _changes(repo, some)
        batch = []
        for (oid, *parents), raw in zip(some, _objects(repo, [row[0] for row in some]), strict=True):
            head, _, message = as_text(raw).partition("\n\n")
            fields = {name: value for name, _, value in (line.partition(" ") for line in head.split("\n"))}
            ordered = sorted(changes[oid], key=lambda change: not is_named_by_content(change.path))
            batch.append(Commit(oid, parents, fields["author"], fields["committer"], message, ordered))
        yield batch


def _changes(repo: Repo, rows: Sequence[list[str]]) -> dict[str, list[Change]]:
    flags = ("--stdin", "-r", "-z", "--raw", "--root", "--always", "--no-abbrev", "--no-renames")
    said = _git(repo, "diff-tree", *flags, lines=[" ".join(row[:2]) for row in rows]).data
    found: dict[str, list[Change]] = {}
    fields, current = iter(as_text(said).split("\0")[:-1]), []
    for field in fields:
        if field.startswith(":"):
            _, mode, _, blob, how = field.split()
            current.append(Change(next(fields), mode, None if how == "D" else blob))
        else:
            current = found[field] = []
    return found


class Writer:
    """Collects commits for one run of `git fast-import`. Until then, each is known by a mark such as `:7`."""

    def __init__(self) -> None:
        self._stream = io.BytesIO()
        self._marks: list[str] = []

    def _data(self, data: bytes) -> None:
        self._stream.write(b"data %d\n%b\n" % (len(data), data))

    def add(self, commit: Commit, new_contents: dict[str, bytes]) -> str:
        """`new_contents` has the blobs that git doesn't have yet, by their ids."""
        write = self._stream.write
        self._marks.append(mark := f":{len(self._marks) + 1}")
        if not commit.parents:
            write(b"reset %b\n" % _SCRATCH_REF)
        write(b"commit %b\n" % _SCRATCH_REF)
        write(as_bytes(f"mark {mark}\nauthor {commit.author}\ncommitter {commit.committer}\n"))
        self._data(as_bytes(commit.message))
        for number, parent in enumerate(commit.parents):
            write(f"{'merge' if number else 'from'} {parent}\n".encode())
        for change in sorted(commit.changes, key=lambda change: change.blob is not None):
            path = b'"%b"' % re.sub(rb'["\\\n]', lambda char: b"\\%03o" % char[0][0], as_bytes(change.path))
            if change.blob is None:
                write(b"D %b\n" % path)
            elif change.blob in new_contents:
                write(b"M %b inline %b\n" % (change.mode.encode(), path))
                self._data(new_contents[change.blob])
            else:
                write(b"M %b %b %b\n" % (change.mode.encode(), change.blob.encode(), path))
        return mark

    def store(self, repo: Repo) -> dict[str, str]:
        """Put the objects on disk, and move no ref. The id that each mark stands for."""
        if not self._marks:
            return {}
        questions = "".join(f"get-mark {mark}\n" for mark in self._marks).encode()
        self._stream.write(b"\n%breset %b\n\ndone\n" % (questions, _SCRATCH_REF))
        settings = (*git.NO_HOOKS, "-c", "core.fsync=objects,pack-metadata", "-c", "core.ignoreCase=false")
        # Short delta chains keep dulwich's reads quick.
        done = repo.must(
            *settings, "fast-import", "--quiet", "--done", "--depth=30", stdin=self._stream.getvalue()
        )
        return dict(zip(self._marks, done.text.split(), strict=True))
