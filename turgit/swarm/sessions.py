"""An agent's stretch of work, from wake to sleep."""

from __future__ import annotations

from turgit.errors import KeyNotFoundError
from turgit.kinds import AGENT, SESSION, TASK, Doc, at
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.swarm import agents

OPEN, ENDED = "open", "ended"
PLAN, EXECUTE = "plan", "execute"


def current(view: View) -> Doc | None:
    session = view.get(SESSION, view.session_id) if view.session_id else None
    return session if session and session["status"] == OPEN else None


def open_or_resume(tx: Transaction) -> Doc:
    if session := current(tx):
        if agents.current(tx)["status"] == agents.IDLE:  # a person opened this session for it, as it slept
            agents.heard_from(tx)
        return session
    session = begin(tx, tx.me)
    agents.change(tx, session_id=session["id"], status=agents.READY, context=None)
    return session


def begin(tx: Transaction, agent_id: str) -> Doc:
    """A new session plans first, unless its agent has a task in hand. Then it goes on as it was."""
    session = {"id": tx.new_id(SESSION, "s-"), "agent_id": agent_id, "started_at": tx.stamp}
    if task := tx.last(TASK, holder=agent_id) or tx.last(TASK, last_holder=agent_id):
        previous = tx.last(SESSION, agent=agent_id, status=ENDED) or {}
        if previous.get("mode_set_by") or previous.get("mode") == EXECUTE:
            session |= {name: previous[name] for name in ("mode", "mode_set_by") if name in previous}
        elif tx.setting("plan.classifier") and not why_plan(task):
            session["mode"] = EXECUTE
    return tx.put(SESSION, session)


def why_plan(task: Doc) -> str | None:
    """Why a task should be planned before it is begun, if it should. One with items has been."""
    if task["work_items"]:
        return None
    from turgit.swarm import complexity

    verdict = complexity.classify(f"{task['title']}\n{task['objective']}")
    return verdict["reasons"][0] if verdict["complexity"] == complexity.COMPLEX else None


def end(tx: Transaction, session: Doc, epilogue: str | None) -> Doc:
    agent = tx.get(AGENT, session["agent_id"])
    if agent and at(agent, "session_id") == session["id"]:
        tx.put(AGENT, {**agent, "session_id": None, "status": agents.IDLE})
    if tx.is_me(session["agent_id"]):
        tx.ended_session_id = session["id"]
    return tx.put(SESSION, {**session, "status": ENDED, "ended_at": tx.stamp, "epilogue": epilogue})


def last_with_epilogue(view: View) -> Doc | None:
    """The caller's own last words, else the last that anyone left."""
    return view.last(SESSION, agent=view.me, epilogue="yes") or view.last(SESSION, epilogue="yes")


@query("session.list")
def list_sessions(view: View, agent_id: str | None = None) -> list[Doc]:
    """Sessions, the latest first."""
    return view.find(SESSION, reverse=True, agent=agent_id) if agent_id else view.find(SESSION, reverse=True)


@write("session.end", work=False)
def close(tx: Transaction, name: str) -> Doc:
    """End a session for its agent, by its own id or the agent's."""
    session = tx.get(SESSION, name) or tx.last(SESSION, agent=name, status=OPEN)
    if session is None:
        raise KeyNotFoundError(f"there is no session {name}", "list them: tur-adm session list")
    tx.say(f"{tx.me} ends session {session['id']} of {session['agent_id']}")
    return end(tx, session, None) if session["status"] == OPEN else session
