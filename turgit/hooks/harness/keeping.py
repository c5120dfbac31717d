"""The snapshots that hooks take. One that fails is only a warning."""

from __future__ import annotations

import contextlib

from turgit.errors import TurError
from turgit.hooks.harness import edit_gate, tool_window
from turgit.hooks.harness.firing import Firing
from turgit.runtime.workspace import Workspace
from turgit.tasks import saved_work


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
            for place in _places(ws):
                place.run(saved_work.after_tool, [], began)
            tool_window.note_look(firing)


def before_work(firing: Firing, ws: Workspace) -> None:
    """What lies in the worktree as a session starts may be a person's, and is worth keeping too."""
    with contextlib.suppress(TurError, OSError):
        ws.run(saved_work.keep_unclaimed)
        tool_window.note_look(firing)


def at_pause(firing: Firing, ws: Workspace) -> None:
    """At a session's end, at a compaction, and as the agent stops."""
    with contextlib.suppress(TurError, OSError):
        for place in _places(ws):
            place.run(saved_work.keep)
        tool_window.close_for(firing)  # a command that the user declined never ended
        tool_window.note_look(firing)


def _places(ws: Workspace) -> list[Workspace]:
    """An agent may work in its task's worktree by `cd`, while its session stays where it was started."""
    if ws.repo.worktree is None:
        return []
    other = ws.run(saved_work.task_worktree)
    return [ws, *([ws.elsewhere(other)] if other else [])]
