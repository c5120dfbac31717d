"""The hooks that run while an agent works: after each tool, on a prompt, and before it stops."""

from __future__ import annotations

from turgit import log
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.harnesses.base import PROMPT, JsonObject
from turgit.hooks import activity
from turgit.hooks.harness import auto_snapshots, messages, records, session_start, verdicts, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.landing import agent_warnings
from turgit.runtime import sharing


@working_tree.caching()
def after_tool_or_prompt(call: HookCall) -> JsonObject | None:
    """Take a snapshot, renew the leases, and show the agent its new messages and warnings."""
    ws = workspaces.open_with_state(call)
    if ws is None or call.is_duplicate(ws.repo.worktree):
        return None
    local = ws.store.local

    # 1. Save what the tool wrote.
    if call.may_have_written:
        auto_snapshots.after_tool(call, ws)
    warnings = records.pop_held_warnings(call, local) + ws.warnings

    # 2. A briefing includes the messages, so stop here if one is on its way or due.
    if call.hook == PROMPT and call.harness.prompts_first and not records.has_started(call, local):
        return None
    if records.pop_pending_briefing(call, local):
        return session_start.brief(call, ws, compacted=True)

    # 3. Take the new messages.
    ws.store.patience = activity.LOCK_TIMEOUT_SECONDS
    new_messages = ws.run(messages.take_new, call)

    # 4. Renew the leases. An agent that only reads and runs tests is at work too.
    activity.record(ws)

    # 5. Fetch from other clones in the background, if that is due.
    with log.ignoring(TurError):
        sharing.fetch_if_due(ws.store, ws.clock())

    # 6. Warn if the agent's changes would conflict with other work.
    with log.ignoring(TurError):
        warnings += ws.run(agent_warnings.new_warnings)
    return call.add_context(new_messages, verdicts.format_warnings(warnings))


def before_stop(call: HookCall) -> JsonObject | None:
    """Take snapshots, and keep the agent from stopping if it has not been shown a direct message."""
    ws = workspaces.open_with_state(call)
    if ws is None or call.is_duplicate(ws.repo.worktree):
        return None
    auto_snapshots.at_pause(call, ws)
    if call.subagent or not call.harness.may_block_stop(call.payload):
        return None  # a subagent's parent gets the message next anyway
    ws.store.patience = activity.LOCK_TIMEOUT_SECONDS
    new_messages = ws.run(messages.take_new_if_any_is_direct)
    if not new_messages:
        return None
    log.debug("stop: blocked, to show a direct message")
    return call.harness.block_stop(new_messages)
