"""The snapshots that hooks take of uncommitted work. A failure to take one never stops the agent."""

from __future__ import annotations

import os
import re

from turgit import log
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.harnesses.base import STOP
from turgit.hooks.harness import tool_start, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.runtime.workspace import Workspace
from turgit.tasks.snapshots import automatic

_MAX_PATHS = 200


def after_tool(call: HookCall, ws: Workspace) -> None:
    """Snapshot the worktrees that a tool may have changed, and record which edits are the agent's."""
    with log.ignoring(TurError, OSError):
        if not call.shell_command and call.harness.edited_files(call.payload):
            for edited, paths in workspaces.of_edited_files(call, ws).items():
                edited.run(automatic.after_tool, paths, None)
                ws.warnings += [each for each in edited.warnings if each not in ws.warnings]
            return
        started = tool_start.pop_time(call)
        own, others = _own_and_other_worktrees(ws)
        for worktree in own:
            worktree.run(automatic.after_tool, [], started)
        ws.run(automatic.snapshot_worktrees, _reached_by_command(call, ws, others))
        tool_start.mark_snapshot(call)


def at_start(call: HookCall, ws: Workspace) -> None:
    """Snapshot the worktree as a session starts, without a task, since the changes may be a person's."""
    with log.ignoring(TurError, OSError):
        ws.run(automatic.snapshot_without_task)
        tool_start.mark_snapshot(call)


def at_pause(call: HookCall, ws: Workspace) -> None:
    """Take snapshots at a session's end, at a compaction, and as the agent stops."""
    with log.ignoring(TurError, OSError):
        own, others = _own_and_other_worktrees(ws)
        for worktree in own:
            worktree.run(automatic.take_snapshot, "none")  # the agent would not see a warning now
        if call.hook == STOP:  # a script may have written to any worktree, and the other hooks have no time
            ws.run(automatic.snapshot_worktrees, others)
        tool_start.pop_time(call)  # a command that the user declined never ended
        tool_start.mark_snapshot(call)


def _own_and_other_worktrees(ws: Workspace) -> tuple[list[Workspace], list[str]]:
    """Return the agent's own worktrees, and the folders of all the others.

    An agent may work in a task's worktree by `cd`, while its session stays where it was started.
    """
    own = [ws] if ws.repo.worktree else []
    if not os.path.isdir(os.path.join(ws.repo.common_dir, "worktrees")):
        return own, []
    task_branches = ws.run(automatic.task_branches)
    others = []
    for checkout in working_tree.checkouts(ws.repo):
        if checkout.path == ws.repo.worktree or not os.path.lexists(os.path.join(checkout.path, ".git")):
            continue
        if checkout.branch in task_branches:
            own.append(ws.elsewhere(checkout.path))
        else:
            others.append(checkout.path)
    return own, others


def _reached_by_command(call: HookCall, ws: Workspace, folders: list[str]) -> list[str]:
    """Return the worktrees that a shell command ran in, or whose name or path is in its text."""
    if not folders:
        return []
    command = call.shell_command
    words = {word for word in re.findall(r"""[^\s'";&|()<>=\0]+""", command) if "/" in word or word == ".."}
    # A worktree may lie inside another, and a path belongs to the innermost.
    roots = sorted([*folders, ws.repo.root], key=len, reverse=True)
    reached = set()
    for word in [".", *sorted(words)[:_MAX_PATHS]]:
        path = os.path.join(os.path.realpath(os.path.join(call.shell_folder, os.path.expanduser(word))), "")
        reached.add(next((root for root in roots if path.startswith(os.path.join(root, ""))), None))
    return [
        folder
        for folder in folders
        if folder in reached
        or re.search(rf"(?<![\w.-]){re.escape(os.path.basename(folder))}(?![\w.-])", command)
    ]
