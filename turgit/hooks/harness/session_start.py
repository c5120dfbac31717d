"""The hooks that give the briefing: when a session or a subagent starts, and after a compaction."""

from __future__ import annotations

from turgit import text
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.harnesses.base import JsonObject
from turgit.hooks.harness import auto_snapshots, records, verdicts, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.runtime import inbox
from turgit.runtime.workspace import Workspace
from turgit.session import briefing, context_level, wake
from turgit.store.operation import query
from turgit.store.view import View
from turgit.team import agents

# Harnesses cut a hook's text at 10,000 characters. A token has at most four, and the rest is for warnings.
_MAX_BRIEFING_TOKENS = 2300
_MAX_WARNING_CHARACTERS = 790
_LOCK_TIMEOUT_SECONDS = 10.0


def start_session(call: HookCall) -> JsonObject | None:
    """Wake the agent, take a first snapshot, and return the answer that holds the briefing."""
    ws = workspaces.open_any(call)
    if ws is None or call.is_duplicate(ws.repo.worktree):
        return None
    if not (ws.store.tip() or call.configured.is_set_up(ws.repo.worktree)):
        return None  # a hook in the user's own settings must not create state in every repository
    with working_tree.caching():
        answer = brief(call, ws, compacted=call.payload.get("source") == "compact")
        auto_snapshots.at_start(call, ws)
    if call.harness.prompts_first:  # only now, since the prompt's hook may be running beside this one
        records.mark_started(call, ws.store.local)
    return answer


def start_subagent(call: HookCall) -> JsonObject | None:
    """Return the answer that gives a new subagent its short briefing."""
    ws = workspaces.open_with_state(call)
    if ws is None or call.is_duplicate(ws.repo.worktree):
        return None
    return brief(call, ws, compacted=False)


def brief(call: HookCall, ws: Workspace, compacted: bool) -> JsonObject | None:
    """Return the answer that holds the caller's briefing, or that says why there is none."""
    ws.store.patience = _LOCK_TIMEOUT_SECONDS
    try:
        content = (
            ws.run(_subagent_briefing, call.subagent) if call.instance.subagent else _wake(ws, compacted)
        )
    except TurError as error:
        return call.add_context(
            text.printable(f"tur has no briefing for you: {error.message}\nhint: {error.hint}")
        )
    records.clear_inbox_cache(ws.store.local)
    warnings = verdicts.format_warnings(ws.warnings)
    return call.add_context(content.rstrip("\n"), warnings[:_MAX_WARNING_CHARACTERS])


def _wake(ws: Workspace, compacted: bool) -> str:
    """Run `tur wake` within the size that a harness passes on, and return the briefing."""
    budget, is_context_filling = ws.run(_budget_and_context)
    if compacted and is_context_filling:
        ws.run(context_level.observe, 0)  # or the briefing would call the emptied context full
    content = ws.run(wake.run, token_budget=min(budget, _MAX_BRIEFING_TOKENS))["briefing"]
    ws.run(_mark_messages_shown, content)
    return content


@query
def _budget_and_context(view: View) -> tuple[int, bool]:
    """Return the briefing's token budget, and whether the status line last saw a yellow or red context."""
    context = agents.current(view).get("context")
    is_filling = bool(context and context.get("automatic") and context["level"] != agents.GREEN)
    return view.setting("budget.tokens"), is_filling


@query
def _mark_messages_shown(view: View, content: str) -> None:
    """Mark all messages as shown, except direct ones that the briefing left out. Those follow the next tool."""
    inbox.reset_reader(view, inbox.MAIN, lambda each: each["id"] in content or not inbox.is_direct(each))


@query
def _subagent_briefing(view: View, subagent: str | None) -> str:
    """Return a subagent's briefing, and leave the messages that already wait to its parent."""
    if subagent:
        inbox.reset_reader(view, subagent, lambda message: True)
    else:
        inbox.save_main_reader(view)
    return briefing.for_subagent(view)
