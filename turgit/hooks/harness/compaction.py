"""A checkpoint before a compaction, and the briefing that is owed where no event marks its end."""

from __future__ import annotations

from turgit.git import working_tree
from turgit.hooks.harness import after_tool, auto_snapshots
from turgit.hooks.harness.firing import Firing
from turgit.runtime.workspace import Workspace

_RECORD = "compacted"
_MOST_OWED = 50
_PATIENCE = 5.0


def checkpoint(firing: Firing) -> None:
    from turgit.session import context_level

    if ws := firing.with_state():
        if firing.harness.owes_briefing(firing.payload):
            with ws.store.local.edit(_RECORD, _MOST_OWED) as owed:
                owed[_key(firing)] = True
            after_tool.forget(ws.store.local)
        ws.store.patience = _PATIENCE
        with working_tree.one_look():
            auto_snapshots.at_pause(firing, ws)
            ws.run(context_level.checkpoint, "before compaction")


def settle_debt(firing: Firing, ws: Workspace) -> bool:
    """Whether the caller is owed a briefing. Of the hooks of parallel tools, only one is told so."""
    with ws.store.local.edit(_RECORD) as owed:
        return bool(owed.pop(_key(firing), None))


def _key(firing: Firing) -> str:
    return f"{firing.harness.name} {firing.subagent or firing.session or firing.instance.pid}"
