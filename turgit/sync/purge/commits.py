"""Reads whole commits of the state in bulk, and writes changed copies of them."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turgit import git
from turgit.errors import DamagedObject
from turgit.git import Repo
from turgit.store import attachments, bulk_reads
from turgit.sync.purge.scrub import as_bytes, as_text, is_named_by_content

_BATCH_SIZE = 500  # commits, which bounds the memory
_SCRATCH_REF = b"refs/tur/rewriting"
_SUBMODULE = "160000"


class Change(NamedTuple):
    """One file that a commit adds, changes or removes."""

    path: str
    mode: str
    blob: str | None
    """None where the file is removed."""

    @property
    def has_content(self) -> bool:
        """Whether there is a blob to read: the change is neither a removal nor a submodule."""
        return self.blob is not None and self.mode != _SUBMODULE


class Commit(NamedTuple):
    """A commit's metadata, and the files that it changes."""

    id: str
    parents: list[str]
    author: str
    committer: str
    message: str
    changes: list[Change]
    """Against its first parent. The files that others refer to by a hash come first."""

    @property
    def time(self) -> int:
        """The commit time, in seconds since the epoch."""
        return int(self.committer.split()[-2])

    @property
    def words(self) -> list[str]:
        """Its message, and its author and committer without their dates."""
        return [self.message, *(each.rsplit(" ", 2)[0] for each in (self.author, self.committer))]


def _git(repo: Repo, *args: str, lines: Sequence[str] = ()) -> git.Result:
    stdin = "".join(f"{line}\n" for line in lines).encode()
    return repo.must("--no-replace-objects", *args, stdin=stdin, env=git.NO_LAZY_FETCH)


def listing(repo: Repo, tip: str, known: Sequence[str]) -> list[tuple[int, list[str]]]:
    """Return (time, [id, *parent ids]) for each commit of `tip` that the `known` commits lack, parents first."""
    order = ("--reverse", "--topo-order", "--parents", "--timestamp")
    rows = _git(repo, "rev-list", *order, tip, *(f"^{each}" for each in known), "--").text.splitlines()
    return [(int(when), ids) for when, *ids in map(str.split, rows)]


def _read_objects(repo: Repo, ids: Sequence[str], kind: bytes = b"blob") -> Iterator[bytes]:
    try:
        yield from bulk_reads.blobs(repo, ids, kind)
    except DamagedObject as damage:
        raise damage.as_error() from None


def contents(repo: Repo, changes: Sequence[Change]) -> Iterator[bytes]:
    """Yield the content of each change, in order. Attachments are large, so they are read one at a time."""
    is_large = [each.path.startswith(f"{attachments.FOLDER}/") for each in changes]
    small = _read_objects(
        repo, [each.blob or "" for each, large in zip(changes, is_large, strict=True) if not large]
    )
    for change, large in zip(changes, is_large, strict=True):
        yield next(_read_objects(repo, [change.blob or ""]) if large else small)


def read(repo: Repo, rows: Sequence[list[str]]) -> Iterator[list[Commit]]:
    """Yield the commits for rows of [id, *parent ids], in batches."""
    for start in range(0, len(rows), _BATCH_SIZE):
        chunk = rows[start : start + _BATCH_SIZE]
        changes = _changes(repo, chunk)
        batch = []
        objects = _read_objects(repo, [row[0] for row in chunk], b"commit")
        for (oid, *parents), raw in zip(chunk, objects, strict=True):
            head, _, message = as_text(raw).partition("\n\n")
            fields = {name: value for name, _, value in (line.partition(" ") for line in head.split("\n"))}
            ordered = sorted(changes[oid], key=lambda change: not is_named_by_content(change.path))
            batch.append(Commit(oid, parents, fields["author"], fields["committer"], message, ordered))
        yield batch


def _changes(repo: Repo, rows: Sequence[list[str]]) -> dict[str, list[Change]]:
    """Return each commit's changes against its first parent, by commit id."""
    flags = ("--stdin", "-r", "-z", "--raw", "--root", "--always", "--no-abbrev", "--no-renames")
    output = _git(repo, "diff-tree", *flags, lines=[" ".join(row[:2]) for row in rows]).data
    found: dict[str, list[Change]] = {}
    fields = iter(as_text(output).split("\0")[:-1])
    current: list[Change] = []
    for field in fields:
        if field.startswith(":"):
            _, mode, _, blob, status = field.split()
            current.append(Change(next(fields), mode, None if status == "D" else blob))
        else:
            current = found[field] = []
    return found


class Writer:
    """Collects commits for one run of `git fast-import`. Until then, each is known by a mark such as `:7`."""

    def __init__(self) -> None:
        self._stream = io.BytesIO()
        self._marks: list[str] = []

    def _write_data(self, data: bytes) -> None:
        self._stream.write(b"data %d\n%b\n" % (len(data), data))

    def add(self, commit: Commit, new_contents: dict[str, bytes]) -> str:
        """Queue a commit and return its mark. `new_contents` has the blobs that git doesn't have yet, by id."""
        write = self._stream.write
        mark = f":{len(self._marks) + 1}"
        self._marks.append(mark)
        if not commit.parents:
            write(b"reset %b\n" % _SCRATCH_REF)
        write(b"commit %b\n" % _SCRATCH_REF)
        write(as_bytes(f"mark {mark}\nauthor {commit.author}\ncommitter {commit.committer}\n"))
        self._write_data(as_bytes(commit.message))
        for number, parent in enumerate(commit.parents):
            write(f"{'merge' if number else 'from'} {parent}\n".encode())
        for change in sorted(commit.changes, key=lambda change: change.blob is not None):
            path = b'"%b"' % re.sub(rb'["\\\n]', lambda char: b"\\%03o" % char[0][0], as_bytes(change.path))
            if change.blob is None:
                write(b"D %b\n" % path)
            elif change.blob in new_contents:
                write(b"M %b inline %b\n" % (change.mode.encode(), path))
                self._write_data(new_contents[change.blob])
            else:
                write(b"M %b %b %b\n" % (change.mode.encode(), change.blob.encode(), path))
        return mark

    def store(self, repo: Repo) -> dict[str, str]:
        """Write the queued commits to disk without moving a ref. Return the commit id for each mark."""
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
