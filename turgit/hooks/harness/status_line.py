"""A harness's status line. It runs after every message, so it writes only when the context's level changes."""

from __future__ import annotations

import contextlib

from turgit import text, times
from turgit.errors import TurError
from turgit.hooks.harness.firing import Firing
from turgit.model.kind import at
from turgit.session import context_level
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import describe, lookup
from turgit.tasks.claims import leases
from turgit.team import agents, messages

_PATIENCE = 0.5


def line(firing: Firing) -> str | None:
    ws = firing.with_state()
    if ws is None:
        return None
    parts, recorded = ws.run(_standing)
    used = at(firing.payload, "context_window.used_percentage")
    if type(used) in (int, float) and used >= 0:  # it is null until the first answer
        percent = min(used, 100)
        level = context_level.level_of(percent)
        parts.append(f"context {percent:.0f}%" + ("" if level == agents.GREEN else f" ({level})"))
        if level != recorded:
            ws.store.patience = _PATIENCE
            with contextlib.suppress(TurError):  # the next firing tries again
                ws.run(context_level.observe, percent)
    return text.printable(" | ".join(parts))


@query
def _standing(view: View) -> tuple[list[str], str]:
    parts = [view.me]
    if task := lookup.active(view):
        hold = leases.hold(task, view.now)
        parts.append(
            f"{task['task_id']} {text.one_line(task['title'], 40)} {describe.progress(task)}".rstrip()
        )
        parts.append(f"{times.span(hold.until - view.now)} left" if hold else "lease expired")
    else:
        parts.append("no task")
    if unread := messages.unread_count(view):
        parts.append(f"{unread} unread")
    return parts, agents.level(agents.current(view))
