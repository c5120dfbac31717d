"""Undoes what an install does to the git hooks, which all worktrees share with the user's own checkout."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import TypedDict

from turgit import processes
from turgit.git import Repo
from turgit.store import files
from turgit.store.local import Local, Record


class _Hooks(TypedDict):
    path_setting: str | None
    scripts: dict[str, tuple[int, str]]
    """The mode and content of each file in the hooks folder."""


class _Installs(TypedDict, total=False):
    hooks: _Hooks
    installs: dict[str, int]
    """The process of each running install, by its worktree."""


_RECORD: Record[_Installs] = Record("hooks-before-install")


@contextlib.contextmanager
def preserved(repo: Repo, local: Local) -> Iterator[None]:
    """Restore the hooks folder and `core.hooksPath` after the block.

    Installs that overlap all restore what the first of them saw.
    """
    with local.edit(_RECORD) as record:
        running = {
            root: pid for root, pid in record.get("installs", {}).items() if processes.is_running(pid, None)
        }
        if not running:
            record["hooks"] = _read(repo)
        record["installs"] = running | {repo.root: os.getpid()}
        before = record["hooks"]
    try:
        yield
    finally:
        with local.edit(_RECORD) as record:
            _restore(repo, before)
            record.get("installs", {}).pop(repo.root, None)
            if not record.get("installs"):
                record.pop("hooks", None)


def _read(repo: Repo) -> _Hooks:
    scripts = {}
    with (
        contextlib.suppress(FileNotFoundError),
        os.scandir(os.path.join(repo.common_dir, "hooks")) as entries,
    ):
        for entry in entries:
            if entry.is_file() and not entry.name.endswith(".sample"):
                with open(entry.path, "rb") as file:
                    scripts[entry.name] = (entry.stat().st_mode & 0o777, file.read().decode("latin-1"))
    setting = repo.run("config", "--local", "core.hooksPath")
    return {"path_setting": setting.text if setting.ok else None, "scripts": scripts}


def _restore(repo: Repo, before: _Hooks) -> None:
    now = _read(repo)
    if before["path_setting"] is None and now["path_setting"] is not None:
        repo.run("config", "--local", "--unset", "core.hooksPath")
    elif before["path_setting"] is not None and before["path_setting"] != now["path_setting"]:
        repo.run("config", "--local", "core.hooksPath", before["path_setting"])

    folder = os.path.join(repo.common_dir, "hooks")
    for name in now["scripts"].keys() - before["scripts"].keys():
        os.unlink(os.path.join(folder, name))
    for name, (mode, content) in before["scripts"].items():
        if now["scripts"].get(name) != (mode, content):
            files.write_atomically(os.path.join(folder, name), content.encode("latin-1"), mode=mode)
