"""The snapshots that hooks take. One that fails is only a warning."""

from __future__ import annotations

import contextlib
import os
import re

from turgit.errors import TurError
from turgit.git import working_tree
from turgit.harnesses.base import STOP
from turgit.hooks.harness import edit_gate, tool_window
from turgit.hooks.harness.firing import Firing
from turgit.runtime.workspace import Workspace
from turgit.tasks.snapshots import saved_work

_MOST_PATHS = 200


def after_tool(firing: Firing, ws: Workspace) -> None:
    """In the agent's worktree, or in those that an edit tool reached into."""
    with contextlib.suppress(TurError, OSError):
        is_shell = firing.harness.shell_command(firing.payload)
        named = edit_gate.by_worktree(firing, ws) if not is_shell else {}
        for place, names in named.items():
            place.run(saved_work.after_tool, names, None)
            ws.warnings += [each for each in place.warnings if each not in ws.warnings]
        if is_shell or not firing.harness.edited(firing.payload):
            began = tool_window.close_for(firing)
            own, others = _worktrees(ws)
            for place in own:
                place.run(saved_work.after_tool, [], began)
            ws.run(saved_work.keep_worktrees, _mentioned(firing, ws, others))
            tool_window.note_look(firing)


def before_work(firing: Firing, ws: Workspace) -> None:
    """What lies in the worktree as a session starts may be a person's, and is worth keeping too."""
    with contextlib.suppress(TurError, OSError):
        ws.run(saved_work.keep_unclaimed)
        tool_window.note_look(firing)


def at_pause(firing: Firing, ws: Workspace) -> None:
    """Take snapshots at a session's end, at a compaction, and as the agent stops."""
    with contextlib.suppress(TurError, OSError):
        own, others = _worktrees(ws)
        for place in own:
            place.run(saved_work.keep, "none")  # the agent would not see a warning now
        if firing.hook == STOP:  # a script may have written to any worktree, and the other pauses are short
            ws.run(saved_work.keep_worktrees, others)
        tool_window.close_for(firing)  # a command that the user declined never ended
        tool_window.note_look(firing)


def _worktrees(ws: Workspace) -> tuple[list[Workspace], list[str]]:
    """Return the agent's own worktrees, and the folders of all the others.

    An agent may work in a task's worktree by `cd`, while its session stays where it was started.
    """
    own = [ws] if ws.repo.worktree else []
    if not os.path.isdir(os.path.join(ws.repo.common_dir, "worktrees")):
        return own, []
    task_branches = ws.run(saved_work.task_branches)
    others = []
    for checkout in working_tree.checkouts(ws.repo):
        if checkout.path == ws.repo.worktree or not os.path.lexists(os.path.join(checkout.path, ".git")):
            continue
        if checkout.branch in task_branches:
            own.append(ws.elsewhere(checkout.path))
        else:
            others.append(checkout.path)
    return own, others


def _mentioned(firing: Firing, ws: Workspace, folders: list[str]) -> list[str]:
    """Return the worktrees that a shell command ran in, or whose name or path is in its text."""
    if not folders:
        return []
    command = firing.harness.shell_command(firing.payload)
    start = os.path.join(firing.folder, firing.harness.shell_folder(firing.payload))
    words = {word for word in re.findall(r"""[^\s'";&|()<>=\0]+""", command) if "/" in word or word == ".."}
    # A worktree may lie inside another, and a path belongs to the innermost.
    roots = sorted([*folders, ws.repo.root], key=len, reverse=True)
    reached = set()
    for word in [".", *sorted(words)[:_MOST_PATHS]]:
        path = os.path.join(os.path.realpath(os.path.join(start, os.path.expanduser(word))), "")
        reached.add(next((root for root in roots if path.startswith(os.path.join(root, ""))), None))
    return [
        folder
        for folder in folders
        if folder in reached
        or re.search(rf"(?<![\w.-]){re.escape(os.path.basename(folder))}(?![\w.-])", command)
    ]
