"""The briefing, at a session's start and after a compaction."""

from __future__ import annotations

from turgit import text
from turgit.errors import TurError
from turgit.hooks.harness.firing import Firing
from turgit.kinds import Doc, at
from turgit.lifecycle import context_level, wake
from turgit.lifecycle.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.swarm import agents

# Harnesses cut what a hook says at 10,000 characters. A token is four at most, and the rest is for warnings.
_MOST_TOKENS, _WARNINGS_ROOM = 2300, 790
_PATIENCE = 10.0


def start(firing: Firing) -> Doc | None:
    ws = firing.workspace()
    if ws is None:
        return None
    root = ws.repo.worktree
    if firing.adapter is not firing.configured and firing.adapter.is_set_up(root):
        return None  # its own hook briefs it, and twice would cost twice the tokens
    if not (ws.store.tip() or firing.configured.is_set_up(root)):
        return None  # a hook in the user's own settings must not create state in every repository
    return brief(firing, ws, compacted=firing.payload.get("source") == "compact")


def brief(firing: Firing, ws: Workspace, compacted: bool) -> Doc | None:
    ws.store.patience = _PATIENCE
    try:
        budget, has_reading = ws.run(_situation)
        if compacted and has_reading:
            ws.run(context_level.observe, 0)  # or the briefing would call the emptied context full
        briefing = wake.run(ws, min(budget, _MOST_TOKENS))["briefing"]
    except TurError as error:
        return firing.tell(
            text.printable(f"tur has no briefing for you: {error.message}\nhint: {error.hint}")
        )
    warnings = text.printable("\n".join(f"tur: {warning}" for warning in ws.warnings))
    return firing.tell(briefing.rstrip("\n"), warnings[:_WARNINGS_ROOM])


@query("hook.start")
def _situation(view: View) -> tuple[int, bool]:
    context = agents.current(view).get("context")
    has_reading = bool(at(context, "automatic")) and at(context, "level") != agents.GREEN
    return view.setting("budget.tokens"), has_reading
