"""The edit gate. Every edit waits for it, so it imports neither click nor dulwich unless it renews a lease."""

from __future__ import annotations

import os
from collections.abc import Iterator

from turgit import text
from turgit.errors import FileClaimedError, InvalidTransitionError, TurError
from turgit.git import path_patterns
from turgit.hooks import activity
from turgit.hooks.harness import after_tool
from turgit.hooks.harness.firing import Firing
from turgit.hooks.harness.warnings import before_tool
from turgit.model.kind import Doc
from turgit.runtime.workspace import Workspace
from turgit.tasks.claims import guard
from turgit.tasks.commits import branch_names


def judge(firing: Firing) -> Doc | None:
    warnings: list[str] = []
    for ws, edited in by_worktree(firing).items():
        try:
            _check(firing, ws, edited)
        except (FileClaimedError, InvalidTransitionError) as refusal:
            reason = text.printable(f"{refusal.message}\nhint: {refusal.hint}")
            return firing.harness.deny(reason, firing.payload)
        except TurError as error:  # the commit gate still stands behind this one
            ws.warn(f"this edit was not checked: {error.message} ({error.hint})")
        finally:
            activity.note(ws)  # an agent whose edit is refused is still at work
        warnings += ws.warnings
        if branch_names.is_topic(ws.repo.branch):  # the hook after this edit is to look for a conflict
            after_tool.forget(ws.store.local, firing)
    return before_tool(firing, warnings)


def _check(firing: Firing, ws: Workspace, edited: list[str]) -> None:
    try:
        ws.run(guard.check_paths, edited, guard.LEAVE_IT)
    except FileClaimedError:
        # A harness has an agent for each worktree, and one that reaches into another keeps its own claims.
        if _home(firing) == ws.repo.worktree:
            raise
        home = firing.with_state()
        if home is None or home.repo.common_dir != ws.repo.common_dir:
            raise
        home.run(guard.check_paths, edited, guard.LEAVE_IT)
        activity.note(home)


def by_worktree(firing: Firing, own: Workspace | None = None) -> dict[Workspace, list[str]]:
    """The edited files, each in the innermost worktree around it that has state: a submodule may have none."""
    opened: dict[str, Workspace | None] = {}
    found: dict[Workspace, list[str]] = {}
    home = _home(firing)
    if own and home == own.repo.worktree:
        opened[own.repo.root] = own
    for path in _places(firing):
        for root in _roots(os.path.dirname(path)):
            if root not in opened:
                opened[root] = firing.with_state(None if root == home else root)
            if ws := opened[root]:
                inside = path_patterns.relative(ws.repo, path)
                if inside and inside.partition("/")[0] not in (".", ".git"):
                    found.setdefault(ws, []).append(inside)
                break
    return found


def _places(firing: Firing) -> list[str]:
    """Writing to a symlink changes its target, and replacing it changes the link, so both count."""
    places: list[str] = []
    for named in firing.harness.edited(firing.payload):
        full = os.path.join(firing.folder, named)
        folder, name = os.path.split(full)
        places += [os.path.normpath(os.path.join(os.path.realpath(folder), name)), os.path.realpath(full)]
    return list(dict.fromkeys(places))


def _home(firing: Firing) -> str | None:
    """The worktree that the agent is in."""
    return next(_roots(os.path.realpath(firing.folder)), None)


def _roots(folder: str) -> Iterator[str]:
    """The worktrees around a folder, which need not exist yet. Asking git would cost a process for each file."""
    if told := os.environ.get("GIT_WORK_TREE"):
        yield os.path.realpath(told)
        return
    below = None
    while folder != below:
        if os.path.lexists(os.path.join(folder, ".git")):
            yield folder
        below, folder = folder, os.path.dirname(folder)
