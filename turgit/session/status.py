"""`tur status`: an overview of the caller's session, the team and the sync."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import times
from turgit.memory import memories, persona
from turgit.model.task import CLOSED, OPEN, TASK
from turgit.model.team import BOARD, NOTE
from turgit.store.operation import query
from turgit.store.view import View
from turgit.sync import sync_status
from turgit.tasks import lookup, queries
from turgit.tasks.claims import leases
from turgit.team import agents, coordinator, messages, monitors, notes, sessions

if TYPE_CHECKING:
    from turgit.model.results import Status


@query
def status(view: View) -> Status:
    """Your session and task, who holds what, and what is unread or unsynced."""
    session = sessions.current(view)
    since = notes.window_start(view)
    latest = view.find(NOTE, limit=1, reverse=True, since=since)
    memory_counts = memories.counts(view)
    active = lookup.active(view)
    return {
        "agent_id": view.me,
        "persona_name": persona.get(view)["name"],
        "session_id": session["id"] if session else None,
        "mode": session["mode"] if session else None,
        "active_task": queries.as_shown(view, active) if active else None,
        "tasks": {name: view.count(TASK, status=name) for name in (*OPEN, *CLOSED)},
        "leases": [
            {
                "task_id": each.task["task_id"],
                "agent_id": each.agent_id,
                "status": each.task["status"],
                "target_files": each.task["target_files"],
                "expires_at": times.stamp(min(each.until, 2**37)),
            }
            for each in leases.holds(view)
        ],
        "agents": agents.list_agents(view, active_only=True),
        "coordinator": coordinator.current(view),
        "context_level": agents.level(agents.current(view)),
        "handovers": [task["task_id"] for task in lookup.offered(view)],
        "unread_messages": messages.unread_count(view),
        "board_keys": view.count(BOARD),
        "monitors": monitors.list_monitors(view),
        "note_count": view.count(NOTE, since=since),
        "latest_note": latest[0]["content"] if latest else None,
        "sync": sync_status.status(view),
        "memory_count": memory_counts["active"],
        "memories": memory_counts,
    }
