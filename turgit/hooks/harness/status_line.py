"""A harness's status line. It runs after every message, so it writes only when the context's level changes."""

from __future__ import annotations

from turgit import log, text, times
from turgit.errors import TurError
from turgit.hooks.harness import workspaces
from turgit.hooks.harness.call import HookCall
from turgit.model.kind import at
from turgit.session import context_level
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import describe, lookup
from turgit.tasks.claims import leases
from turgit.team import agents, messages

_LOCK_TIMEOUT_SECONDS = 0.5


def status_line(call: HookCall) -> str | None:
    """Return the line with the agent, its task and its context use, and record a new level of that use."""
    ws = workspaces.open_with_state(call)
    if ws is None:
        return None
    parts, recorded_level = ws.run(_parts_and_level)
    used = at(call.payload, "context_window.used_percentage")
    if type(used) in (int, float) and used >= 0:  # it is null until the first answer
        percent = min(used, 100)
        level = agents.level_of(percent)
        suffix = "" if level == agents.GREEN else f" ({level})"
        parts.append(f"context {percent:.0f}%{suffix}")
        if level != recorded_level:
            ws.store.patience = _LOCK_TIMEOUT_SECONDS
            with log.ignoring(TurError):  # the next call tries again
                ws.run(context_level.observe, percent)
    return text.printable(" | ".join(parts))


@query
def _parts_and_level(view: View) -> tuple[list[str], str]:
    """Return the parts of the line that come from the state, and the context level that was last recorded."""
    parts = [view.me]
    task = lookup.active(view)
    if task:
        hold = leases.hold(task, view.now)
        parts.append(
            f"{task['task_id']} {text.one_line(task['title'], 40)} {describe.progress(task)}".rstrip()
        )
        parts.append(f"{times.span(hold.until - view.now)} left" if hold else "lease expired")
    else:
        parts.append("no task")
    unread = messages.unread_count(view)
    if unread:
        parts.append(f"{unread} unread")
    return parts, agents.level(agents.current(view))
