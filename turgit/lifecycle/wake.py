"""`tur wake`."""

from __future__ import annotations

from turgit.kinds import SESSION, Doc
from turgit.lifecycle import briefing, inbox, janitor
from turgit.lifecycle.workspace import Workspace
from turgit.memory import persona
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.swarm import sessions
from turgit.tasks import claims, leases, queries


def run(ws: Workspace, budget: int | None = None, persona_name: str | None = None) -> Doc:
    woken = ws.run(wake, budget, persona_name)
    janitor.small_round(ws)
    return woken


@write("session.wake", Reach.AROUND, begins_work=True)
def wake(tx: Transaction, budget: int | None = None, persona_name: str | None = None) -> Doc:
    """Register the caller, open or resume its session, heal expired leases, and brief it."""
    tx.say(f"{tx.me} wakes")
    session = sessions.open_or_resume(tx)
    if persona_name is not None:
        session = tx.put(SESSION, {**session, "persona": persona.get(tx, persona_name)["name"]})
    claims.heal(tx)
    if tx.changes or leases.any_due(tx):
        leases.renew(tx)
    task = queries.show(tx)
    fitted, report = briefing.build(tx, session, task, budget)
    inbox.count_as_announced(tx)
    return {
        "agent_id": tx.me,
        "session_id": session["id"],
        "mode": session["mode"],
        "active_task": task,
        "briefing": fitted.text,
        "tokens": fitted.tokens,
        "omitted": fitted.omitted,
        "budget": report,
    }
