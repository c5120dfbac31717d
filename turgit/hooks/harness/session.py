"""A session's start and end, and the briefing that follows a compaction or opens a subagent's work."""

from __future__ import annotations

from turgit import text
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.hooks.harness import after_tool, auto_snapshots, delivery
from turgit.hooks.harness.firing import Firing
from turgit.model.kind import Doc
from turgit.runtime import inbox
from turgit.runtime.workspace import Workspace
from turgit.session import briefing, context_level, wake
from turgit.store.operation import query
from turgit.store.view import View
from turgit.team import agents

# Harnesses cut what a hook says at 10,000 characters. A token is four at most, and the rest is for warnings.
_MOST_TOKENS, _WARNINGS_ROOM = 2300, 790
_PATIENCE = 10.0


def start(firing: Firing) -> Doc | None:
    ws = firing.workspace()
    if ws is None or firing.is_left_to_its_own(ws.repo.worktree):
        return None
    if not (ws.store.tip() or firing.configured.is_set_up(ws.repo.worktree)):
        return None  # a hook in the user's own settings must not create state in every repository
    with working_tree.one_look():
        answer = brief(firing, ws, compacted=firing.payload.get("source") == "compact")
        auto_snapshots.before_work(firing, ws)
    if firing.harness.prompts_first:  # only now, since the prompt's hook may be running beside this one
        with ws.store.local.edit(delivery.STARTED, most=100) as started:
            started[firing.run_id] = True
    return answer


def start_subagent(firing: Firing) -> Doc | None:
    ws = firing.with_state()
    if ws is None or firing.is_left_to_its_own(ws.repo.worktree):
        return None
    return brief(firing, ws, compacted=False)


def brief(firing: Firing, ws: Workspace, compacted: bool) -> Doc | None:
    ws.store.patience = _PATIENCE
    try:
        words = ws.run(_for_subagent, firing.subagent) if firing.instance.subagent else _woken(ws, compacted)
    except TurError as error:
        return firing.tell(
            text.printable(f"tur has no briefing for you: {error.message}\nhint: {error.hint}")
        )
    after_tool.forget(ws.store.local)
    warnings = text.printable("\n".join(f"tur: {warning}" for warning in ws.warnings))
    return firing.tell(words.rstrip("\n"), warnings[:_WARNINGS_ROOM])


def _woken(ws: Workspace, compacted: bool) -> str:
    budget, has_reading = ws.run(_situation)
    if compacted and has_reading:
        ws.run(context_level.observe, 0)  # or the briefing would call the emptied context full
    words = ws.run(wake.run, token_budget=min(budget, _MOST_TOKENS))["briefing"]
    ws.run(_count_as_shown, words)
    return words


@query
def _count_as_shown(view: View, words: str) -> None:
    """A direct message that found no room comes after the next tool. Older ones to everyone are only counted."""
    inbox.start_afresh(view, inbox.MAIN, lambda each: each["id"] in words or not inbox.is_direct(each))


@query
def _for_subagent(view: View, subagent: str | None) -> str:
    if subagent:  # what waits already is its parent's to deal with
        inbox.start_afresh(view, subagent, lambda message: True)
    else:
        inbox.lend(view)
    return briefing.for_subagent(view)


@query
def _situation(view: View) -> tuple[int, bool]:
    context = agents.current(view).get("context")
    has_reading = bool(context and context.get("automatic") and context["level"] != agents.GREEN)
    return view.setting("budget.tokens"), has_reading


# The session's end. A harness waits a second or two at most, so no memories are asked for.


_END_PATIENCE = 0.5


def offer_tasks(firing: Firing) -> None:
    """An agent that has hit its usage limit may be gone for hours, so others needn't wait for its leases to end."""
    from turgit.runtime import sharing

    if ws := firing.with_state():
        auto_snapshots.at_pause(firing, ws)
        _offer_after_a_limit(firing, ws)
        sharing.sync_in_background(ws.store)


def _offer_after_a_limit(firing: Firing, ws: Workspace) -> None:
    if firing.harness.hit_limit(firing.payload) and not firing.subagent:
        from turgit.tasks.handover import handover

        ws.run(handover.offer_all, "stopped on a usage limit")


@working_tree.one_look()
def seal(firing: Firing) -> None:
    ws = firing.with_state()
    if ws is None:
        return
    ws.store.patience = _END_PATIENCE
    try:
        auto_snapshots.at_pause(firing, ws)
        _offer_after_a_limit(firing, ws)
        if ws.run(agents.whoami)["session_id"]:
            from turgit.runtime import sharing
            from turgit.session import sleep

            ws.run(sleep.sleep_at_once)
            sharing.sync_in_background(ws.store)
    finally:
        ws.identity.harness_ended()  # last, since sleeping counts as a sign of life
