"""Reads and writes the state's git objects with dulwich. It is slow to import, and most reads don't need it."""

from __future__ import annotations

import contextlib
import io
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from dulwich.object_format import get_object_format
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree, object_class

from turgit.errors import DamagedObject
from turgit.git import NO_LAZY_FETCH, Repo
from turgit.store import files, packing

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

_Object = TypeVar("_Object", bound=ShaFile)
_FILE, _FOLDER = 0o100644, stat.S_IFDIR
_MAX_LOOSE_OBJECTS = 48  # more objects than this go into one pack, which needs far fewer fsyncs
_PACKED_READS_BY_GIT = 4  # most writes need no more, and so never import dulwich's code for packs


class Objects:
    """The repository's object database."""

    _reads_by_git = 0
    """Counted for the whole process."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._folder = os.path.join(repo.common_dir, "objects")
        self._format = get_object_format(repo.object_format)
        self._store: DiskObjectStore | None = None
        self._new: dict[str, ShaFile] = {}

    def close(self) -> None:
        """Close any open pack files."""
        # After a read of a corrupt pack, the error still holds a view of its mapped file.
        with contextlib.suppress(BufferError):
            if self._store is not None:
                self._store.close()
        self._store = None

    def _raw(self, oid: str, wanted: type[ShaFile]) -> bytes:
        """Return an object's content. Raise `DamagedObject` if it is missing, corrupt or of another type."""
        if len(oid) != self._format.hex_length:
            raise DamagedObject("there is no such object")
        try:
            type_num, data = self._loose_or_packed(oid)
        except Exception as error:  # for corrupt data dulwich raises a dozen unrelated types
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise
            # git finds an object that a repack has just moved, and a sound copy of one that is corrupt.
            self.close()
            found = self._ask_git(oid)
            if found is None:
                raise DamagedObject(f"object {oid[:12]} is missing or corrupt", oid) from None
            type_num, data = found
        if type_num != wanted.type_num:
            raise DamagedObject(f"object {oid[:12]} is not a {wanted.type_name.decode()}")
        return data

    def _loose_or_packed(self, oid: str) -> tuple[int, bytes]:
        """Read an object's type and content with dulwich, from its loose file or else from a pack."""
        if self._store is None:
            with contextlib.suppress(FileNotFoundError):
                loose = ShaFile.from_path(self._path(oid), ObjectID(oid.encode()), object_format=self._format)
                return loose.type_num, loose.as_raw_string()
            if Objects._reads_by_git < _PACKED_READS_BY_GIT:
                Objects._reads_by_git += 1
                found = self._ask_git(oid)
                if found:
                    return found
            from dulwich.object_store import DiskObjectStore

            self._store = DiskObjectStore(self._folder, object_format=self._format)
        return self._store.get_raw(ObjectID(oid.encode()))

    def _path(self, oid: str) -> str:
        return os.path.join(self._folder, oid[:2], oid[2:])

    def _ask_git(self, oid: str) -> tuple[int, bytes] | None:
        """Read an object's type and content with `git cat-file`. Return None if git can't."""
        question = ("--no-replace-objects", "cat-file", "--batch=%(objecttype)")
        answer = self._repo.run(*question, stdin=oid.encode(), env=NO_LAZY_FETCH)
        type_name, _, data = answer.data.removesuffix(b"\n").partition(b"\n")
        found = object_class(type_name)
        return (found.type_num, data) if answer.ok and found else None

    def _read(self, oid: str, wanted: type[_Object]) -> _Object:
        found = ShaFile.from_raw_string(wanted.type_num, self._raw(oid, wanted), object_format=self._format)
        assert isinstance(found, wanted)
        return found

    def blob(self, oid: str) -> bytes:
        """Return a blob's content."""
        return self._raw(oid, Blob)

    def root(self, commit: str | None) -> str | None:
        """Return the id of a commit's tree, or None for no commit."""
        return self._read(commit, Commit).tree.decode() if commit else None

    def parents(self, commit: str) -> list[str]:
        """Return the ids of a commit's parents."""
        return [parent.decode() for parent in self._read(commit, Commit).parents]

    def time(self, commit: str) -> int:
        """Return a commit's time, in seconds since the epoch."""
        return int(self._read(commit, Commit).commit_time)

    def find(self, commit: str | None, path: str) -> str | None:
        """Return the id of the object at a path in a commit, or None."""
        oid = self.root(commit)
        for name in path.split("/"):
            entry = self._entries(oid).get(name.encode())
            oid = entry[1].decode() if entry else None
        return oid

    def _entries(self, tree: str | None) -> dict[bytes, tuple[int, ObjectID]]:
        """Return the mode and id of each entry of a tree, by name."""
        return {name: (mode, oid) for name, mode, oid in self._read(tree, Tree).iteritems()} if tree else {}

    def changes(
        self, old: str | None, new: str | None, skip_damage: bool = False
    ) -> Iterator[tuple[str, str | None, str | None]]:
        """Yield (path, old blob, new blob) for each file that differs between two commits.

        With `skip_damage`, the trees that can't be read are left out.
        """
        return self._changes(self.root(old), self.root(new), "", skip_damage)

    def files(self, commit: str, folder: str) -> Iterator[tuple[str, str]]:
        """Yield (path, blob) for each file below a folder of a commit."""
        listing = self._changes(None, self.find(commit, folder), f"{folder}/")
        return ((path, blob) for path, _, blob in listing if blob)

    def _changes(
        self, old: str | None, new: str | None, prefix: str, skip_damage: bool = False
    ) -> Iterator[tuple[str, str | None, str | None]]:
        if old == new:
            return
        if prefix.count("/") > 16:
            raise DamagedObject(f"{prefix} is nested deeper than any state")
        try:
            before, after = self._entries(old), self._entries(new)
        except DamagedObject:
            if skip_damage:
                return
            raise
        # Removals come first, since an id that changed its case is removed and added under one key.
        names = [*(name for name in before if name not in after), *after]
        for name in names:
            sides = (before.get(name), after.get(name))
            if sides[0] == sides[1]:
                continue
            path = prefix + name.decode("utf-8", "backslashreplace")
            trees = [side[1].decode() if side and side[0] == _FOLDER else None for side in sides]
            blobs = [side[1].decode() if side and stat.S_ISREG(side[0]) else None for side in sides]
            yield from self._changes(trees[0], trees[1], path + "/", skip_damage)
            if blobs[0] != blobs[1]:
                yield path, blobs[0], blobs[1]

    def commit(
        self,
        parents: Sequence[str],
        changes: Mapping[str, bytes | None],
        author: str,
        when: float,
        message: str,
    ) -> str:
        """Write a commit that applies `changes` to its first parent. All of it is on disk when this returns."""
        self._new = {}
        commit = Commit()
        commit.tree = self._tree(self.root(parents[0]) if parents else None, changes) or self._add(Tree())
        commit.parents = [ObjectID(parent.encode()) for parent in parents]
        commit.author = commit.committer = f"{author} <{author}@turgit.invalid>".encode()
        commit.author_time = commit.commit_time = int(when)
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.encode()
        oid = self._add(commit).decode()
        if len(self._new) > _MAX_LOOSE_OBJECTS:
            self._write_pack()
        else:
            self._write_loose()
        return oid

    def _add(self, new: ShaFile) -> ObjectID:
        """Queue a new object for writing, and return its id."""
        new.object_format = self._format
        oid = ObjectID(new.get_id(self._format))
        self._new[oid.decode()] = new
        return oid

    def _tree(self, base: str | None, changes: Mapping[str, bytes | None]) -> ObjectID | None:
        """Apply changes to a tree, queue the new objects, and return the new tree's id, or None if it is empty."""
        tree = self._read(base, Tree) if base else Tree()
        below: dict[bytes, dict[str, bytes | None]] = {}
        for path, data in changes.items():
            first, slash, rest = path.partition("/")
            name = first.encode()
            if slash:
                below.setdefault(name, {})[rest] = data
            elif data is not None:
                tree[name] = _FILE, self._add(Blob.from_string(data))
            elif name in tree:
                del tree[name]
        for name, inner in below.items():
            old = tree[name][1].decode() if name in tree and tree[name][0] == _FOLDER else None
            new = self._tree(old, inner)
            if new:
                tree[name] = _FOLDER, new
            elif old:
                del tree[name]
        return self._add(tree) if len(tree) else None

    def _write_loose(self) -> None:
        """Write the queued objects as loose files, durably."""
        # Not `add_object`: it locks through a fixed name, which a killed writer leaves for good, and it
        # trusts an existing file that a crash may have left unsynced.
        contents = {
            self._path(oid): new.as_legacy_object(compression_level=1) for oid, new in self._new.items()
        }
        for attempts_left in range(5, -1, -1):
            try:
                for path in contents:
                    files.make_folder(os.path.dirname(path))
                files.write_durably(contents, "tmp_obj_", parents=[self._folder])
                return
            except FileNotFoundError:  # `git gc` removes empty folders, and packs what it finds
                if not attempts_left:
                    raise

    def _write_pack(self) -> None:
        """Write the queued objects as one pack, durably."""
        from dulwich import pack

        data, index = io.BytesIO(), io.BytesIO()
        records = (
            pack.UnpackedObject(new.type_num, sha=bytes.fromhex(oid), decomp_chunks=new.as_raw_chunks())
            for oid, new in self._new.items()
        )
        entries, checksum = pack.write_pack_data(
            data.write, records, self._format, num_records=len(self._new), compression_level=1
        )
        pack.write_pack_index_v2(index, sorted((oid, *where) for oid, where in entries.items()), checksum)
        folder = os.path.join(self._folder, "pack")
        name = f"pack-{checksum.hex()}"
        files.make_folder(folder)
        base = os.path.join(folder, name)
        # The index comes last, since it makes the pack visible.
        files.write_durably({f"{base}.pack": data.getvalue(), f"{base}.idx": index.getvalue()}, "tmp_pack_")
        packing.remember(self._repo, name)
