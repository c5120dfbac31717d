"""The hooks for a session that ends, or that stops on a usage limit."""

from __future__ import annotations

from turgit import log
from turgit.git import working_tree
from turgit.hooks.harness import auto_snapshots, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.runtime import sharing
from turgit.runtime.workspace import Workspace
from turgit.session import sleep
from turgit.tasks.handover import handover
from turgit.team import agents

_LOCK_TIMEOUT_SECONDS = 0.5


@working_tree.caching()
def end_session(call: HookCall) -> None:
    """Take snapshots and close the agent's session. A harness waits a second or two, so no memories are asked for."""
    ws = workspaces.open_with_state(call)
    if ws is None:
        return
    ws.store.patience = _LOCK_TIMEOUT_SECONDS
    try:
        auto_snapshots.at_pause(call, ws)
        _hand_over_on_usage_limit(call, ws)
        if ws.run(agents.whoami)["session_id"]:
            ws.run(sleep.sleep_without_sync)
            sharing.sync_in_background(ws.store)
    finally:
        ws.identity.harness_ended()  # last, since sleeping counts as a sign of life


def after_api_error(call: HookCall) -> None:
    """Take snapshots after a turn that ended in an error, and hand the tasks over if it was a usage limit."""
    ws = workspaces.open_with_state(call)
    if ws:
        auto_snapshots.at_pause(call, ws)
        _hand_over_on_usage_limit(call, ws)
        sharing.sync_in_background(ws.store)


def _hand_over_on_usage_limit(call: HookCall, ws: Workspace) -> None:
    """Offer the agent's tasks to others if it hit a usage limit, since it may be gone for hours."""
    if call.harness.hit_usage_limit(call.payload) and not call.subagent:
        log.debug("handing the tasks over, after a usage limit")
        ws.run(handover.offer_all, handover.USAGE_LIMIT)
