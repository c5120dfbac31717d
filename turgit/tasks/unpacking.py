"""Restores carried changes in a worktree: all of them, or none."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
import stat
from collections.abc import Sequence

from turgit import text
from turgit.errors import StoreError, ValidationError
from turgit.git import Repo
from turgit.kinds import Doc
from turgit.store import attachments, files
from turgit.store.view import View
from turgit.tasks import worktree
from turgit.tasks.carry import DELETED, EXECUTABLE, FILE, LINK, Carried, is_safe, read
from turgit.tasks.worktree import Change


def unpack(view: View, changes: Doc) -> list[Carried]:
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


def to_apply(repo: Repo, carried: Sequence[Carried], where: str) -> list[Carried]:
    """Those that this worktree lacks. Refuses them all if one would overwrite anything, or can't be written."""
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

    if clashes := [
        each.path
        for each in wanted
        if present.get(each.path) != each.base or (each.form != DELETED and is_blocked(each))
    ]:
        raise ValidationError(
            f"the carried changes would overwrite what is here in {text.some(clashes)}; nothing was changed",
            f"they were made on {where}: commit or stash your own edits, check that out, and accept again",
        )
    if locked := [each.path for each in wanted if not _is_writable(os.path.join(root, each.path))]:
        raise StoreError(
            f"can't write {text.some(locked)}; nothing was changed",
            "make the folder writable, and accept again",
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


def apply(repo: Repo, carried: Sequence[Carried], task_id: str) -> None:
    for each in sorted(carried, key=lambda each: each.form != DELETED):
        try:
            _write(repo, each)
        except OSError as error:
            raise StoreError(
                f"{task_id} is yours, but {each.path} can't be written: {error.strerror or error}",
                f"mend that, and get the rest: tur task accept {task_id} --apply",
            ) from None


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
