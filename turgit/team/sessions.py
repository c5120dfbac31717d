"""An agent's stretch of work, from wake to sleep, with its plan and its mode."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from turgit.errors import ValidationError
from turgit.model.task import TASK, Task
from turgit.model.team import AGENT, SESSION, Session
from turgit.store.operation import query, write
from turgit.store.view import View
from turgit.team import agents

if TYPE_CHECKING:
    from turgit.model.results import Plan
    from turgit.store.transaction import Transaction

OPEN, ENDED = "open", "ended"
PLAN, EXECUTE = "plan", "execute"


def current(view: View) -> Session | None:
    session = view.get(SESSION, view.session_id) if view.session_id else None
    return session if session and session["status"] == OPEN else None


def open_or_resume(tx: Transaction) -> Session:
    if session := current(tx):
        if agents.current(tx)["status"] == agents.IDLE:  # a person opened this session for it, as it slept
            agents.heard_from(tx)
        return session
    session = begin(tx, tx.me)
    agents.save(
        tx, {**agents.current(tx), "session_id": session["id"], "status": agents.READY, "context": None}
    )
    return session


def begin(tx: Transaction, agent_id: str) -> Session:
    """A new session plans first, unless its agent has a task in hand. Then it goes on as it was."""
    session = SESSION.blank | {"id": tx.new_id(SESSION, "s-"), "agent_id": agent_id, "started_at": tx.stamp}
    if task := tx.last(TASK, holder=agent_id) or tx.last(TASK, last_holder=agent_id):
        previous = tx.last(SESSION, agent=agent_id, status=ENDED)
        if previous and (previous.get("mode_set_by") or previous["mode"] == EXECUTE):
            session |= {"mode": previous["mode"], "mode_set_by": previous.get("mode_set_by")}
        elif tx.setting("plan.classifier") and not why_plan(task):
            session["mode"] = EXECUTE
    return tx.put(SESSION, session)


def why_plan(task: Task) -> str | None:
    """Why a task should be planned before it is begun, if it should. One with items has been."""
    if task["work_items"]:
        return None
    from turgit.team import complexity

    verdict = complexity.classify(f"{task['title']}\n{task['objective']}")
    return verdict["reasons"][0] if verdict["complexity"] == complexity.COMPLEX else None


def end(tx: Transaction, session: Session, epilogue: str | None) -> Session:
    agent = tx.get(AGENT, session["agent_id"])
    if agent and agent["session_id"] == session["id"]:
        tx.put(AGENT, agent | {"session_id": None, "status": agents.IDLE})
    if tx.is_me(session["agent_id"]):
        tx.ended_session_id = session["id"]
    return tx.put(SESSION, session | {"status": ENDED, "ended_at": tx.stamp, "epilogue": epilogue})


def last_with_epilogue(view: View) -> Session | None:
    """The caller's own last words, else the last that anyone left."""
    return view.last(SESSION, agent=view.me, epilogue="yes") or view.last(SESSION, epilogue="yes")


@query
def list_sessions(view: View, agent_id: str | None = None) -> list[Session]:
    """Sessions, the latest first."""
    return view.find(SESSION, reverse=True, agent=agent_id or None)


@write("session.end", work=False)
def close(tx: Transaction, name: str) -> Session:
    """End a session for its agent, by its own id or the agent's."""
    session = tx.get(SESSION, name) or tx.last(SESSION, agent=name, status=OPEN)
    if session is None:
        raise tx.not_found(SESSION, name, "tur-adm session list")
    tx.did(f"ends session {session['id']} of {session['agent_id']}")
    return end(tx, session, None) if session["status"] == OPEN else session


# A session's plan, and whether it is planning or executing.


def shown(session: Session | None) -> Plan:
    if session is None:
        return {"mode": PLAN, "plan": "", "session_id": None, "version": 0}
    return {
        "mode": session["mode"],
        "plan": session["plan"],
        "session_id": session["id"],
        "version": session["version"],
    }


@query
def show(view: View) -> Plan:
    """Your session's mode and plan."""
    return shown(current(view))


@write("plan.write")
def write_plan(tx: Transaction, *, plan: str, if_version: int | None = None) -> Plan:
    """Replace your session's plan, in Markdown."""
    tx.require_version(current(tx), if_version, "the session")
    tx.did("writes its plan")
    return shown(edit(tx, open_or_resume(tx), plan, None))


@write("plan.write")
def set_mode(tx: Transaction, *, mode: Literal["plan", "execute"], if_version: int | None = None) -> Plan:
    """Move your session to plan or execute mode."""
    tx.require_version(current(tx), if_version, "the session")
    tx.did(f"moves to {mode.lower()} mode")
    return shown(edit(tx, open_or_resume(tx), None, mode))


def edit(tx: Transaction, session: Session, plan: str | None, mode: str | None) -> Session:
    if mode is not None and mode.lower() not in (PLAN, EXECUTE):
        raise ValidationError(f"mode: {mode!r} is neither {PLAN} nor {EXECUTE}")
    session = session if plan is None else session | {"plan": plan}
    return tx.put(SESSION, session | {"mode": mode.lower(), "mode_set_by": tx.me} if mode else session)


def on_claim(tx: Transaction, task: Task, is_renewal: bool) -> None:
    """A claim starts the work, unless it is complex and nobody has thought it through.

    Plan mode that someone chose outlasts a renewal. If it was not the agent's own choice, it outlasts any claim.
    """
    session = current(tx)
    if session is None or session["mode"] == EXECUTE or not tx.setting("plan.classifier"):
        return
    if (chooser := session.get("mode_set_by")) and (is_renewal or not tx.is_me(chooser)):
        tx.warn(f"you stay in plan mode, which {chooser} chose; to leave it: tur plan mode execute")
    elif not session["plan"].strip() and (why := why_plan(task)):
        tx.warn(
            f"{task['task_id']} looks complex ({why}). Plan first: tur plan write TEXT; tur plan mode execute"
        )
    else:
        tx.put(
            SESSION,
            session | {"mode": EXECUTE, "mode_set_by": None} if chooser else session | {"mode": EXECUTE},
        )


def forbids_changes(view: View) -> bool:
    if not view.setting("plan.enforce") or view.caller.person:
        return False
    session = current(view)
    return session is not None and session["mode"] == PLAN
