"""Rescues files from a worktree. They stay in `_kept`, beside it, for `janitor.retention`."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence

from turgit import git, text, times
from turgit.git import Repo
from turgit.store import files
from turgit.store.operation import WorkspaceProtocol
from turgit.store.view import View
from turgit.worktrees.kept_record import RECORD


def move(ws: WorkspaceProtocol, there: Repo, name: str, paths: Sequence[str]) -> None:
    """Move files out of a worktree into `_kept/NAME`, and tell the user. An earlier file is never replaced."""
    if not paths:
        return
    folder = os.path.join(os.path.dirname(there.root), "_kept", name)
    moved: list[str] = []
    try:
        for path in paths:
            source = os.path.join(there.root, path.rstrip("/"))
            target = _free_name(os.path.join(folder, path.rstrip("/")))
            os.makedirs(os.path.dirname(target), exist_ok=True)
            _take_git_folder_along(there, source)
            shutil.move(source, target)
            moved.append(os.path.relpath(target, folder))
    finally:
        with ws.store.local.edit(RECORD) as record:
            earlier = record[folder]["files"] if folder in record else []
            record[folder] = {"name": name, "at": times.stamp(ws.clock()), "files": [*earlier, *moved]}
    them = "it" if len(moved) == 1 else "them"
    ws.warn(f"kept {text.list_first(moved, 10)} in {folder}, since git has no copy of {them}")


def _free_name(path: str) -> str:
    candidate = path
    number = 1
    while os.path.lexists(candidate):
        number += 1
        candidate = f"{path}.{number}"
    return candidate


def _take_git_folder_along(there: Repo, folder: str) -> None:
    """Move a submodule's git folder into the submodule, since it would be deleted with the worktree's."""
    link = os.path.join(folder, ".git")
    if os.path.islink(folder) or not os.path.isfile(link):
        return
    git_dir = git.run(["rev-parse", "--absolute-git-dir"], folder, there.env).text
    if git_dir and os.path.realpath(git_dir).startswith(os.path.join(there.git_dir, "")):
        there.run("config", "--file", os.path.join(git_dir, "config"), "--unset", "core.worktree")
        os.unlink(link)
        shutil.move(git_dir, link)


def drop_old(view: View, dry_run: bool) -> list[str]:
    """Delete the files that were kept longer ago than `janitor.retention`. Return their folders."""
    cutoff = view.now - times.duration(view.setting("janitor.retention"))
    old = {
        folder: entry
        for folder, entry in view.local.read(RECORD).items()
        if times.seconds(entry["at"]) < cutoff
    }
    if dry_run or not old:
        return list(old)
    for folder, entry in old.items():
        for name in entry["files"]:
            _delete(os.path.join(folder, name))
        # Only what turgit put there is deleted, so a folder with other files stays.
        for parent, _, _ in os.walk(folder, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(parent)
    with view.local.edit(RECORD) as record:
        for folder in old:
            record.pop(folder, None)
    return list(old)


def _delete(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        files.remove(path)
