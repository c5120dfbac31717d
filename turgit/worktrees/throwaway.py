"""Worktrees with a detached HEAD for a planner or a reviewer. Whatever is written in one is discarded."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator

from turgit import processes
from turgit.git import working_tree
from turgit.privacy import outgoing
from turgit.store import worktree_records
from turgit.store.operation import WorkspaceProtocol
from turgit.worktrees import checkout, installation, settings
from turgit.worktrees.environment import Environment

_NAME = re.compile(r"_(?:draft|review)-(\d+)(?:-\w+)?")
"""The number is the id of the process that uses the worktree."""


@contextlib.contextmanager
def worktree(ws: WorkspaceProtocol, purpose: str, commit: str) -> Iterator[str]:
    """Yield a new worktree for a "draft" or a "review", and remove it afterwards, like those of killed runs."""
    local = ws.store.local
    name = f"_{purpose}-{os.getpid()}-{os.urandom(2).hex()}"
    path = checkout.default_path(ws.repo, ws.run(settings.read), name)
    with local.lock("starting", settings.GIT_TIMEOUT_SECONDS):
        for other, record in worktree_records.read_all(local).items():
            left = _NAME.fullmatch(os.path.basename(other))
            if left and not record.get("task_id") and not processes.is_running(int(left[1]), None):
                _remove(ws, other)
        checkout.create(ws.repo, local, path, None, commit, None)
    try:
        yield path
    finally:
        _remove(ws, path)


def _remove(ws: WorkspaceProtocol, path: str) -> None:
    there = working_tree.open_worktree(ws.repo, path)
    if there:
        installation.tear_down(Environment(ws, there))
    removed = ws.repo.run("worktree", "remove", "--force", "--force", "--", path)
    if not removed.ok and os.path.lexists(path):
        ws.warn(f"can't remove the worktree {path}: {outgoing.one_line(removed.error, 200)}")
        return
    worktree_records.remove(ws.store.local, path)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(path))  # only if it is empty
