"""Brings an agent at work its new messages: after a tool, on a prompt, and before it stops."""

from __future__ import annotations

import contextlib
import json
import re
from functools import cache

from turgit import text
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.harnesses.base import PROMPT
from turgit.hooks import activity
from turgit.hooks.harness import after_tool, auto_snapshots, compaction
from turgit.hooks.harness.firing import Firing
from turgit.hooks.harness.warnings import take_held
from turgit.landing import advice
from turgit.model.kind import Doc
from turgit.model.team import EVERYONE, MESSAGE, Message
from turgit.runtime import inbox, sharing
from turgit.store import index, peek
from turgit.store.operation import query
from turgit.store.view import View

STARTED = "started"
"""The local record of the runs whose start hook has fired."""
_AT_ONCE = 5
_WIDTH = 600
_PATIENCE = 2.0


@working_tree.one_look()
def deliver(firing: Firing) -> Doc | None:
    ws = firing.with_state()
    if ws is None or firing.is_left_to_its_own(ws.repo.worktree):
        return None
    if firing.may_have_written:
        auto_snapshots.after_tool(firing, ws)
    warnings = [*take_held(firing, ws), *ws.warnings]
    if (
        firing.hook == PROMPT
        and firing.harness.prompts_first
        and firing.run_id not in ws.store.local.read(STARTED)
    ):
        return None  # the briefing is about to show them
    if compaction.settle_debt(firing, ws):
        from turgit.hooks.harness import session

        return session.brief(firing, ws, compacted=True)
    ws.store.patience = _PATIENCE
    words = ws.run(_news, firing)
    activity.note(ws)  # an agent that only reads and runs tests is at work too
    with contextlib.suppress(TurError):
        sharing.listen(ws.store, ws.clock())
    with contextlib.suppress(TurError):
        warnings += ws.run(advice.news)
    return firing.tell(words, text.printable("\n".join(f"tur: {each}" for each in warnings)))


def hold_back(firing: Firing) -> Doc | None:
    """Only a message for this agent alone is worth another turn. A subagent's parent gets it next anyway."""
    ws = firing.with_state()
    if ws is None or firing.is_left_to_its_own(ws.repo.worktree):
        return None
    auto_snapshots.at_pause(firing, ws)
    if firing.subagent or not firing.harness.may_hold_back(firing.payload):
        return None
    ws.store.patience = _PATIENCE
    words = ws.run(_last_news)
    return firing.harness.hold_back(words) if words else None


@query
def _news(view: View, firing: Firing) -> str:
    payload = cache(lambda: json.dumps(firing.payload, ensure_ascii=False))

    def is_in_result(message: Message) -> bool:
        """The tool that has just run may have shown it, as `tur message read` does."""
        return all(part in payload() for part in (message["id"], *re.findall(r"\w+", message["content"])[:3]))

    if firing.harness.ends_subagent(firing.payload):
        inbox.take_back(view)
    new, more = inbox.take(view, firing.subagent or inbox.MAIN, _AT_ONCE, is_in_result)
    if not more:
        tags = [index.tag_of(MESSAGE.name, "to", recipient) for recipient in (view.me, EVERYONE)]
        after_tool.note(firing, view.local, tags, peek.summary(view.index.db, tags))
    return _worded(new, more)


@query
def _last_news(view: View) -> str:
    return _worded(*inbox.take(view, inbox.MAIN, _AT_ONCE)) if inbox.has_new_direct(view, inbox.MAIN) else ""


def _worded(new: list[Message], more: int) -> str:
    if not new:
        return ""
    from turgit.session import briefing

    entries = [briefing.message_entry(each, _WIDTH) for each in new]
    ending = f"Once dealt with: tur message ack {' '.join(each['id'] for each in new)}"
    if more or any(entry.full for entry in entries):
        ending += f"\nFor {f'{more} more, and ' if more else ''}the full texts: tur message read"
    return "\n".join(
        [f"tur: {text.plural(len(new), 'new message')}", *(each.text for each in entries), ending]
    )
