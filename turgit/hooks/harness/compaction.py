"""The hook before a harness compacts the model's context."""

from __future__ import annotations

from turgit.git import working_tree
from turgit.hooks.harness import auto_snapshots, records, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.session import context_level

_LOCK_TIMEOUT_SECONDS = 5.0


@working_tree.caching()
def write_checkpoint(call: HookCall) -> None:
    """Take snapshots and write a checkpoint note. If no event will follow, request a new briefing."""
    ws = workspaces.open_with_state(call)
    if ws is None:
        return
    if call.harness.needs_deferred_briefing(call.payload):
        records.request_briefing(call, ws.store.local)
    ws.store.patience = _LOCK_TIMEOUT_SECONDS
    auto_snapshots.at_pause(call, ws)
    ws.run(context_level.checkpoint, "before compaction")
