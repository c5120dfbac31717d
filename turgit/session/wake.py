"""`tur wake`: opens or resumes the caller's session, and briefs it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import log
from turgit.errors import TurError
from turgit.git import working_tree
from turgit.memory import persona
from turgit.model.team import SESSION
from turgit.runtime import inbox
from turgit.session import briefing
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, write
from turgit.store.transaction import Transaction
from turgit.supervise import janitor
from turgit.tasks import queries
from turgit.tasks.claims import claims, leases
from turgit.tasks.commits import landing_state
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.model.results import Woken


@procedure
def run(ws: WorkspaceProtocol, *, persona: str | None = None, token_budget: int | None = None) -> Woken:
    """Call first, and after compaction. Opens or resumes your session; the briefing says where work stands."""
    return wake_and_clean(ws, token_budget, persona)


def wake_and_clean(
    ws: WorkspaceProtocol, budget: int | None, persona_name: str | None = None, is_prompt: bool = False
) -> Woken:
    """Wake the caller, and run the clean-up if it is due. `is_prompt` is for a runner's worker."""
    with working_tree.caching():
        with log.ignoring(TurError):  # the write reports any error
            ws.run(briefing.prefetch)
        woken = ws.run(wake, budget, persona_name, is_prompt)
    janitor.clean_if_due(ws)
    return woken


@write("session.wake", Reach.AROUND, begins_work=True)
def wake(
    tx: Transaction, budget: int | None = None, persona_name: str | None = None, is_prompt: bool = False
) -> Woken:
    """Register the caller, open or resume its session, heal expired leases, and brief it."""
    tx.did("wakes")
    session = sessions.open_or_resume(tx)
    if persona_name is not None:
        session = tx.put(SESSION, session | {"persona": persona.get(tx, persona_name)["name"]})
    claims.end_expired_leases(tx)
    landing_state.record(tx)
    if tx.changes or leases.any_renewal_due(tx):
        leases.renew(tx)
    task = queries.show(tx)
    fitted, report = briefing.build(tx, session, task, budget, is_prompt)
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
