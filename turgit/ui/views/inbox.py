"""The messages between the person and the agents."""

from __future__ import annotations

import heapq
from itertools import islice

from turgit.model.team import EVERYONE, MESSAGE
from turgit.store.operation import query
from turgit.store.view import View
from turgit.ui.views import PageData


@query
def conversation(view: View, limit: int) -> PageData:
    """Return the person's own messages, and those sent to the person or to everyone, newest first."""
    written = (
        each
        for each in view.scan(MESSAGE, reverse=True, sender=view.me)
        if not (each.get("automatic") or view.is_me(each["recipient"]))
    )
    direct = view.scan(MESSAGE, reverse=True, to=view.me)
    for_all = view.scan(MESSAGE, reverse=True, to=EVERYONE, not_sender=view.me)
    found = list(islice(heapq.merge(written, direct, for_all, key=MESSAGE.order, reverse=True), limit + 1))
    shown = [
        {
            **each,
            "own": view.is_me(each["sender"]),
            "unread": view.is_me(each["recipient"]) and not any(map(view.is_me, each["acked_by"])),
        }
        for each in found[:limit]
    ]
    return {"messages": shown, "more": len(found) > limit}
