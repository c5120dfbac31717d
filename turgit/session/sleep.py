"""`tur sleep`: ends the session. The epilogue is committed first, so an unanswered prompt loses nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from turgit.errors import ValidationError
from turgit.memory import concepts, learning, model_answers
from turgit.memory.drafts import GivenMemory
from turgit.memory.prompts import Request
from turgit.model.kind import Doc
from turgit.model.team import SESSION, Session
from turgit.session import epilogue, sleep_prompt
from turgit.store import limits
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.snapshots import automatic
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.model.results import Slept


@procedure
def run(
    ws: WorkspaceProtocol,
    *,
    note: str | None = None,
    memories: Sequence[GivenMemory] | str | None = None,
    transcript: str = "",
    session_id: str | None = None,
    token_budget: int | None = None,
) -> Slept:
    """End your session with a last note and any lasting lessons. If `delegation` comes back, follow its prompt."""
    if memories is not None:
        return ws.run(sleep_with_memories, model_answers.memories([memories]), note, session_id)
    slept = ws.run(sleep, note, session_id)
    request = ws.run(_memory_prompt, slept["session_id"], transcript, token_budget, ws.by_tool)
    if request is None:
        return slept
    if ws.sampler is None:
        return {**slept, "delegation": request.delegation, "budget": request.report}
    entries = model_answers.memories([ws.sampler(request.sampling_prompt)])
    return ws.run(sleep_with_memories, entries, None, slept["session_id"])


@query
def _memory_prompt(
    view: View, session_id: str, log: str, budget: int | None, by_tool: bool
) -> Request | None:
    return sleep_prompt.build(view, _require_session(view, session_id), log, budget, by_tool)


@write("session.sleep", Reach.SOON, reads_worktree=True)
def sleep(tx: Transaction, note: str | None = None, session_id: str | None = None) -> Slept:
    """End the caller's session and write its epilogue. Its leases stay in force."""
    limits.check(note, "the note")
    automatic.snapshot_afterwards(tx)
    session = _require_session(tx, session_id) if session_id else None
    if session is None or (session["status"] == sessions.OPEN and tx.is_me(session["agent_id"])):
        session = _end_session(tx, note)
    elif session["status"] == sessions.OPEN:
        raise ValidationError(
            f"session {session['id']} is {session['agent_id']}'s, and is still open",
            f"drop --session to end your own; or end that one: tur-adm session end {session['id']}",
        )
    elif not _epilogue_has_note(tx, session, note):
        tx.warn(f"session {session['id']} had ended, so the note is not in its epilogue; keep it: tur note")
    return {
        "session_id": session["id"],
        "epilogue": session["epilogue"] or "",
        "delegation": None,
        "memories": [],
    }


@write("session.sleep")
def sleep_without_sync(tx: Transaction) -> None:
    """End the caller's session without syncing, for a caller that can't wait for the remote."""
    sleep(tx)
    tx.reach = Reach.LATER


def _require_session(view: View, session_id: str) -> Session:
    session = view.get(SESSION, session_id)
    if session:
        return session
    raise view.not_found(SESSION, session_id, "tur-adm session list")


def _epilogue_has_note(tx: Transaction, session: Session, note: str | None) -> bool:
    """Return whether the note is empty, or the session's epilogue already starts with it."""
    words = tx.masked(note or "").strip()
    return not words or f"{session['epilogue'] or ''}\n".startswith(f"{words}\n")


def _end_session(tx: Transaction, note: str | None) -> Session:
    """End the caller's session. Without one, record a session for any work since the last sleep."""
    session = sessions.current(tx)
    previous = tx.last(SESSION, agent=tx.me, status=sessions.ENDED)
    since = ""
    if session:
        since = session["started_at"]
    elif previous:
        since = previous.get("ended_at", "")
    tasks = epilogue.tasks_worked_on(tx, since)
    # A note from the very instant of the last sleep is in that epilogue.
    notes = [each for each in epilogue.own_notes(tx, since) if session or each["timestamp"] > since]
    if session is None and previous and not (tasks or notes) and _epilogue_has_note(tx, previous, note):
        return previous  # asleep already
    if session is None:  # an agent that never woke has worked all the same
        session = sessions.open_or_resume(tx)
        session["started_at"] = notes[0]["timestamp"] if notes else tx.stamp
    tx.did("sleeps")
    concepts.decay(tx)
    session["task_ids"] = [task["task_id"] for task in tasks[:50]]
    return sessions.end(tx, session, epilogue.compose(tx, note, tasks, notes) or None)


@write("session.sleep", Reach.SOON, reads_worktree=True)
def sleep_with_memories(
    tx: Transaction, entries: Sequence[Doc], note: str | None = None, session_id: str | None = None
) -> Slept:
    """Store a session's memories, in one commit with its end if it is still open."""
    slept = sleep(tx, note, session_id)
    memories = learning.learn_many(tx, entries, slept["session_id"])
    session = _require_session(tx, slept["session_id"])
    if not memories:
        tx.did(f"finds nothing to remember of session {session['id']}")
    tx.put(SESSION, session | {"learned": True})
    if tx.is_me(session["agent_id"]) and tx.session_id is None:
        tx.ended_session_id = session["id"]  # so that this doesn't count as waking
    return {**slept, "memories": memories}
