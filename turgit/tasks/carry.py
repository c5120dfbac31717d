"""Packs uncommitted work, byte for byte, for another worktree or clone."""

from __future__ import annotations

import base64
import json
import os
import re
import stat
from typing import NamedTuple

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.git import Repo
from turgit.kinds import Doc
from turgit.store import attachments, limits, secrets
from turgit.store.transaction import Transaction
from turgit.tasks import leases, paths, worktree
from turgit.tasks.worktree import Change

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


def pack(tx: Transaction, task: Doc, holder: str) -> Doc | None:
    """Attach the uncommitted work in a task's targets. The packet's `changes`, or None if there is none."""
    others = [each for each in leases.guards(tx) if each.agent_id.lower() != holder.lower()]
    taken, left, size = [], [], 0
    for change in worktree.uncommitted(tx.repo):
        targets = task["target_files"]
        ours = paths.any_covers(targets, change.path) if targets else not leases.owner(others, change.path)
        if not ours or change.is_submodule or not is_safe(change.path):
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
