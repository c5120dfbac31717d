"""Reads uncommitted files into memory, and writes such copies into a worktree without overwriting work."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Container, Sequence
from typing import NamedTuple

from turgit import git_folder, text
from turgit.errors import StoreError, ValidationError
from turgit.git import Repo, working_tree
from turgit.git.working_tree import Change
from turgit.store import files, limits

MAX_BYTES = 10 * limits.MIB
FILE, EXECUTABLE, LINK, DELETED = "file", "executable", "link", "deleted"


class FileCopy(NamedTuple):
    """A copy of one uncommitted file, from a snapshot, a handover or another worktree."""

    path: str
    base: str | None
    """The blob that the change was made to. None for a new file."""
    form: str
    data: bytes
    is_private: bool = False
    """Only its owner could read it. Only snapshots record that."""


def read(repo: Repo, change: Change) -> FileCopy:
    """Return a copy of a changed file. If it is larger than `MAX_BYTES`, the copy is cut one byte after that."""
    full = working_tree.locate(repo, change.path)
    if full and os.path.islink(full):
        return FileCopy(change.path, change.base, LINK, os.fsencode(os.readlink(full)))
    if not (full and os.path.isfile(full)):
        return FileCopy(change.path, change.base, DELETED, b"")
    try:
        with open(full, "rb") as file:
            form = EXECUTABLE if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else FILE
            return FileCopy(change.path, change.base, form, file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ValidationError(f"can't read {change.path}: {error.strerror}", "make it readable") from None


def is_present(repo: Repo, carried: Sequence[FileCopy]) -> bool:
    """Return whether this worktree already has all of these files, exactly as they are."""
    return repo.worktree is not None and all(
        read(repo, Change(*each[:2]))[:4] == each[:4] for each in carried
    )


def to_apply(
    repo: Repo, carried: Sequence[FileCopy], hint: str, may_overwrite: Container[str] | None = None
) -> list[FileCopy]:
    """Return the copies that this worktree lacks. Raise if any would overwrite work, or can't be written.

    By default a file may be overwritten if it equals the copy's base. If given, `may_overwrite` decides instead.
    """
    root = working_tree.root(repo)
    deleted = {each.path for each in carried if each.form == DELETED}
    written = {each.path.casefold() for each in carried if each.form != DELETED}
    wanted = [each for each in carried if not is_present(repo, [each])]
    present = working_tree.blob_ids(repo, [each.path for each in wanted])

    def is_blocked(each: FileCopy) -> bool:
        # A link on the way could lead anywhere, and a file there is in the way.
        for folder in (each.path[: found.start()] for found in re.finditer("/", each.path)):
            if folder.casefold() in written:
                return True
            if _is_file_or_link(repo, folder) and folder not in deleted:
                return True
        return _is_folder_in_way(repo, each.path, deleted)

    def would_lose(each: FileCopy) -> bool:
        if may_overwrite is None:
            return present.get(each.path) != each.base
        return each.path in present and each.path not in may_overwrite

    def is_writable(each: FileCopy) -> bool:
        above = git_folder.upwards(os.path.dirname(os.path.join(root, each.path)))
        return os.access(next(filter(os.path.isdir, above)), os.W_OK)

    clashes = [
        each.path for each in wanted if would_lose(each) or (each.form != DELETED and is_blocked(each))
    ]
    if clashes:
        raise ValidationError(
            f"the carried changes would overwrite what is here in {text.list_first(clashes)}; nothing was changed",
            hint,
            files=clashes,
        )
    locked = [each.path for each in wanted if not is_writable(each)]
    if locked:
        raise StoreError(
            f"can't write {text.list_first(locked)}; nothing was changed",
            "make the folder writable, and try again",
            files=locked,
        )
    return wanted


def _is_file_or_link(repo: Repo, path: str) -> bool:
    full = working_tree.locate(repo, path)
    return full is not None and (os.path.islink(full) or os.path.isfile(full))


def _is_folder_in_way(repo: Repo, path: str, deleted: set[str]) -> bool:
    """Return whether a folder is at `path`, and would remain after the `deleted` files are removed."""
    full = working_tree.locate(repo, path)
    if full is None or os.path.islink(full) or not os.path.isdir(full):
        return False
    inside = [f"{path}/{name}" for name in os.listdir(full)]
    return not inside or any(
        _is_folder_in_way(repo, each, deleted) if _is_folder(repo, each) else each not in deleted
        for each in inside
    )


def _is_folder(repo: Repo, path: str) -> bool:
    return stat.S_ISDIR(os.lstat(os.path.join(working_tree.root(repo), path)).st_mode)


def apply(repo: Repo, carried: Sequence[FileCopy], hint: str) -> None:
    """Write the copies into the worktree, deletions first. Check them with `to_apply` beforehand."""
    working_tree.clear_cache()
    for each in sorted(carried, key=lambda each: each.form != DELETED):
        try:
            _write(repo, each)
        except OSError as error:
            raise StoreError(f"{each.path} can't be written: {error.strerror or error}", hint) from None


def _write(repo: Repo, each: FileCopy) -> None:
    """Write or delete one file in the worktree."""
    root = working_tree.root(repo)
    full = os.path.join(root, each.path)
    if each.form in (DELETED, LINK) and os.path.lexists(full):
        os.unlink(full)
    if each.form == DELETED:
        folder = os.path.dirname(full)
        with contextlib.suppress(OSError):  # as git does, take away the folders that this empties
            while folder not in (root, repo.cwd):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
        return
    os.makedirs(os.path.dirname(full), exist_ok=True)
    if each.form == LINK:
        os.symlink(os.fsdecode(each.data), full)
    else:
        mode = 0o777 if each.form == EXECUTABLE else 0o666
        if each.is_private:
            mode &= 0o700
        files.write_atomically(full, each.data, mode=mode)
        if each.is_private:
            os.chmod(full, mode)  # in a folder that a group shares, the write has opened it to the group
