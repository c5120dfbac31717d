"""Opens the workspaces that a hook works in: the agent's own, and those of the files that it edits."""

from __future__ import annotations

import os
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from turgit import git_folder, log
from turgit.errors import NotARepositoryError
from turgit.git import Repo, path_patterns
from turgit.hooks.harness.call import HookCall
from turgit.runtime import workspace

if TYPE_CHECKING:
    from turgit.runtime.workspace import Workspace


def open_any(call: HookCall, other_worktree: str | None = None) -> Workspace | None:
    """Open the agent's repository, or another worktree that it reaches into. Return None outside a repository."""
    folder = other_worktree or call.folder
    if not os.path.isdir(folder):
        return None
    instance = call.instance._replace(is_main=False) if other_worktree else call.instance
    try:
        repo = Repo(folder, meanwhile=lambda: import_module("turgit.runtime.workspace"))
        return workspace.Workspace(repo, harness=instance)
    except NotARepositoryError:
        return None


def open_with_state(call: HookCall, other_worktree: str | None = None) -> Workspace | None:
    """Open a workspace as `open_any` does, but return None if the repository has no turgit state."""
    ws = open_any(call, other_worktree)
    if ws and ws.store.tip():
        return ws
    log.debug("there is no state in %s", other_worktree or call.folder)
    return None


def of_edited_files(call: HookCall, own: Workspace | None = None) -> dict[Workspace, list[str]]:
    """Group the edited files by the innermost worktree around each that has state. A submodule may have none."""
    opened: dict[str, Workspace | None] = {}
    found: dict[Workspace, list[str]] = {}
    home = agent_worktree(call)
    if own and home == own.repo.worktree:
        opened[own.repo.root] = own
    for path in _edited_paths(call):
        for root in _worktrees_around(os.path.dirname(path)):
            if root not in opened:
                opened[root] = open_with_state(call, None if root == home else root)
            ws = opened[root]
            if ws:
                relative = path_patterns.relative(ws.repo, path)
                if relative and relative.partition("/")[0] not in (".", ".git"):
                    found.setdefault(ws, []).append(relative)
                break
    return found


def agent_worktree(call: HookCall) -> str | None:
    """Return the root of the worktree that the agent is in."""
    return next(_worktrees_around(os.path.realpath(call.folder)), None)


def _edited_paths(call: HookCall) -> list[str]:
    """Return the absolute paths of the edited files. For a symlink, both the link and its target may change."""
    paths: list[str] = []
    for edited in call.harness.edited_files(call.payload):
        full = os.path.join(call.folder, edited)
        folder, name = os.path.split(full)
        paths += [os.path.normpath(os.path.join(os.path.realpath(folder), name)), os.path.realpath(full)]
    return list(dict.fromkeys(paths))


def _worktrees_around(folder: str) -> Iterator[str]:
    """Yield the worktrees around a folder, innermost first, without starting git. The folder need not exist."""
    if os.environ.get("GIT_WORK_TREE"):
        yield os.path.realpath(os.environ["GIT_WORK_TREE"])
    else:
        yield from git_folder.worktrees_around(folder)
