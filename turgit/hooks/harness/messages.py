"""Picks the messages that a hook shows an agent, and formats them."""

from __future__ import annotations

import json
import re
from functools import cache

from turgit import text
from turgit.hooks.harness import records
from turgit.hooks.harness.call import HookCall
from turgit.model.team import EVERYONE, MESSAGE, Message
from turgit.runtime import inbox
from turgit.session import briefing
from turgit.store import index, index_peek
from turgit.store.operation import query
from turgit.store.view import View

_MAX_MESSAGES = 5
_MAX_MESSAGE_CHARACTERS = 600


@query
def take_new(view: View, call: HookCall) -> str:
    """Return the text of the messages that the caller has not been shown, and mark them as shown."""
    payload_text = cache(lambda: json.dumps(call.payload, ensure_ascii=False))

    def is_in_tool_result(message: Message) -> bool:
        """Return whether the tool that just ran has shown the message, as `tur message read` does."""
        first_words = re.findall(r"\w+", message["content"])[:3]
        return all(part in payload_text() for part in (message["id"], *first_words))

    if call.harness.ends_subagent(call.payload):
        inbox.restore_main_reader(view)
    new, remaining = inbox.take(view, call.subagent or inbox.MAIN, _MAX_MESSAGES, is_in_tool_result)
    if not remaining:
        tags = [index.tag_of(MESSAGE.name, "to", recipient) for recipient in (view.me, EVERYONE)]
        records.cache_inbox(call, view.local, tags, index_peek.summary(view.index.db, tags))
    return _format(new, remaining)


@query
def take_new_if_any_is_direct(view: View) -> str:
    """Return the text of the new messages and mark them as shown, but only if one is for this agent alone."""
    if not inbox.has_new_direct(view, inbox.MAIN):
        return ""
    return _format(*inbox.take(view, inbox.MAIN, _MAX_MESSAGES))


def _format(messages: list[Message], remaining: int) -> str:
    """Return the messages as text, with the commands that acknowledge them and show the rest."""
    if not messages:
        return ""
    entries = [briefing.message_entry(message, _MAX_MESSAGE_CHARACTERS) for message in messages]
    lines = [f"tur: {text.plural(len(messages), 'new message')}", *(entry.text for entry in entries)]
    lines.append(f"Once dealt with: tur message ack {' '.join(message['id'] for message in messages)}")
    if remaining:
        lines.append(f"For {remaining} more, and the full texts: tur message read")
    elif any(entry.full for entry in entries):
        lines.append("For the full texts: tur message read")
    return "\n".join(lines)
