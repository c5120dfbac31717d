"""Packs uncommitted work, byte for byte, and restores it in another worktree or clone."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
import stat
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from turgit import text
from turgit.code import worktree
from turgit.code.worktree import Change
from turgit.errors import LimitExceededError, StoreError, ValidationError
from turgit.git import Repo
from turgit.model.task import Changes
from turgit.store import attachments, files, limits, secrets
from turgit.store.transaction import Transaction
from turgit.store.view import View

MOST = 10 * limits.MIB
_LISTED = 200
FILE, EXECUTABLE, LINK, DELETED = "file", "executable", "link", "deleted"


class Carried(NamedTuple):
    path: str
    base: str | None
    """The blob that the change was made to. None for a new file."""
    form: str
    data: bytes


def read(repo: Repo, change: Change) -> Carried:
    full = worktree.locate(repo, change.path)
    if full and os.path.islink(full):
        return Carried(change.path, change.base, LINK, os.fsencode(os.readlink(full)))
    if not (full and os.path.isfile(full)):
        return Carried(change.path, change.base, DELETED, b"")
    try:
        with open(full, "rb") as file:
            form = EXECUTABLE if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else FILE
            return Carried(change.path, change.base, form, file.read(MOST + 1))
    except OSError as error:
        raise ValidationError(f"can't read {change.path}: {error.strerror}", "make it readable") from None


def pack(tx: Transaction, is_wanted: Callable[[str], bool]) -> Changes | None:
    """Attach the uncommitted work in the paths that are wanted. None if there is none."""
    taken, left, size = [], [], 0
    for change in worktree.uncommitted(tx.repo):
        if not is_wanted(change.path) or change.is_submodule or not is_safe(change.path):
            left.append(change.path)
            continue
        taken.append(read(tx.repo, change))
        size += len(taken[-1].data)
        if size > MOST:
            raise LimitExceededError(
                f"the uncommitted changes are over the limit of {limits.size(MOST)}, at {change.path}",
                "commit or ignore the large files, or narrow the task's targets",
            )
        _refuse_new_secrets(tx, taken[-1])
    if left:
        tx.warn(f"not carried, since they are not this task's, or no plain files: {text.some(left)}")
    if not taken:
        tx.warn("there are no uncommitted changes to carry")
        return None
    bundle = [{**each._asdict(), "data": base64.b64encode(each.data).decode()} for each in taken]
    return {
        "attachment": attachments.add(tx, json.dumps({"files": bundle}, indent=1).encode()),
        "taken": _listed([each.path for each in taken]),
        "left": _listed(left),
    }


def _listed(names: list[str]) -> list[str]:
    more = [f"and {len(names) - _LISTED} more"] if len(names) > _LISTED else []
    return [text.printable(name) for name in names[:_LISTED]] + more


def _refuse_new_secrets(tx: Transaction, carried: Carried) -> None:
    def words(data: bytes) -> str:
        return data.replace(b"\0", b"").decode("latin-1")  # finds ASCII in UTF-16 too

    content = words(carried.data)
    if carried.base and secrets.may_hold_one(content):  # what is committed already is no news
        committed = set(words(tx.repo.run("cat-file", "blob", carried.base).data).splitlines())
        content = "\n".join(line for line in content.splitlines() if line not in committed)
    tx.refuse_secrets(content, carried.path)


def is_safe(path: object) -> bool:
    """Inside the worktree and outside `.git`, however a file system may spell that."""
    if not isinstance(path, str) or "\0" in path or (os.name == "nt" and ":" in path):
        return False
    parts = (
        re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", part)
        for part in re.split(r"[/\\]", path)
    )
    return not any(re.fullmatch(r"(\.git|git~\d+)?[. ]*", part, re.IGNORECASE) for part in parts)


# Restores carried changes in a worktree: all of them, or none.


def unpack(view: View, changes: Changes) -> list[Carried]:
    try:
        bundle = json.loads(attachments.read(view, changes["attachment"]))["files"]
        carried = [
            Carried(each["path"], each["base"], each["form"], base64.b64decode(each["data"]))
            for each in bundle
        ]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise StoreError(
            f"the carried changes can't be read: {error}", "ask for the handover again"
        ) from None
    for each in carried:
        if not is_safe(each.path) or each.form not in (FILE, EXECUTABLE, LINK, DELETED):
            raise ValidationError(f"the carried changes name {each.path!r}, which is no path of a worktree")
        if each.form == LINK and (not each.data or b"\0" in each.data):
            raise ValidationError(f"the carried changes make {each.path!r} a link that leads nowhere")
    return carried


def is_present(repo: Repo, carried: Sequence[Carried]) -> bool:
    """Whether this worktree has all of them, as the one that they were made in does."""
    return repo.worktree is not None and all(read(repo, Change(*each[:2])) == each for each in carried)


def to_apply(
    repo: Repo, carried: Sequence[Carried], hint: str, may_overwrite: Container[str] | None = None
) -> list[Carried]:
    """Those that this worktree lacks. Refuses them all if one would overwrite anything, or can't be written.

    A file may be overwritten if it is the one that the change was made to, or else if it is in `may_overwrite`.
    """
    root = worktree.root(repo)
    deleted = {each.path for each in carried if each.form == DELETED}
    written = {each.path.casefold() for each in carried if each.form != DELETED}
    wanted = [each for each in carried if not is_present(repo, [each])]
    present = worktree.blob_ids(repo, [each.path for each in wanted])

    def is_blocked(each: Carried) -> bool:
        # A link on the way could lead anywhere, and a file there is in the way.
        for folder in (each.path[: found.start()] for found in re.finditer("/", each.path)):
            if folder.casefold() in written:
                return True
            if _is_no_folder(repo, folder) and folder not in deleted:
                return True
        return _is_folder_in_way(repo, each.path, deleted)

    def would_lose(each: Carried) -> bool:
        if may_overwrite is None:
            return present.get(each.path) != each.base
        return each.path in present and each.path not in may_overwrite

    if clashes := [
        each.path for each in wanted if would_lose(each) or (each.form != DELETED and is_blocked(each))
    ]:
        raise ValidationError(
            f"the carried changes would overwrite what is here in {text.some(clashes)}; nothing was changed",
            hint,
            files=clashes,
        )
    if locked := [each.path for each in wanted if not _is_writable(os.path.join(root, each.path))]:
        raise StoreError(
            f"can't write {text.some(locked)}; nothing was changed",
            "make the folder writable, and try again",
            files=locked,
        )
    return wanted


def _is_no_folder(repo: Repo, path: str) -> bool:
    full = worktree.locate(repo, path)
    return full is not None and (os.path.islink(full) or os.path.isfile(full))


def _is_folder_in_way(repo: Repo, path: str, deleted: set[str]) -> bool:
    """A folder where a file must go gives way only if the change deletes all that is in it."""
    full = worktree.locate(repo, path)
    if full is None or os.path.islink(full) or not os.path.isdir(full):
        return False
    inside = [f"{path}/{name}" for name in os.listdir(full)]
    return not inside or any(
        _is_folder_in_way(repo, each, deleted) if _is_folder(repo, each) else each not in deleted
        for each in inside
    )


def _is_folder(repo: Repo, path: str) -> bool:
    return stat.S_ISDIR(os.lstat(os.path.join(worktree.root(repo), path)).st_mode)


def _is_writable(full: str) -> bool:
    folder = os.path.dirname(full)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return os.access(folder, os.W_OK)


def apply(repo: Repo, carried: Sequence[Carried], hint: str) -> None:
    worktree.forget_looks()
    for each in sorted(carried, key=lambda each: each.form != DELETED):
        try:
            _write(repo, each)
        except OSError as error:
            raise StoreError(f"{each.path} can't be written: {error.strerror or error}", hint) from None


def _write(repo: Repo, each: Carried) -> None:
    root = worktree.root(repo)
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
        files.write_whole(full, each.data, mode=0o777 if each.form == EXECUTABLE else 0o666)
