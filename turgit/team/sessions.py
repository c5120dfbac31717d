"""Sessions: an agent's work from `wake` to `sleep`, with its plan and its mode (plan or execute)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from turgit.errors import ValidationError
from turgit.model.task import TASK, Task
from turgit.model.team import AGENT, SESSION, Session
from turgit.store.operation import query, write
from turgit.store.view import View
from turgit.team import agents, complexity

if TYPE_CHECKING:
    from turgit.model.results import Plan
    from turgit.store.transaction import Transaction

OPEN, ENDED = "open", "ended"
PLAN, EXECUTE = "plan", "execute"


def current(view: View) -> Session | None:
    """Return the caller's open session, if it has one."""
    session = view.get(SESSION, view.session_id) if view.session_id else None
    return session if session and session["status"] == OPEN else None


def open_or_resume(tx: Transaction) -> Session:
    """Return the caller's open session, starting one if necessary."""
    if session := current(tx):
        if agents.current(tx)["status"] == agents.IDLE:  # a person opened this session for it, as it slept
            agents.record_heartbeat(tx)
        return session
    session = begin(tx, tx.me)
    agents.save(
        tx, {**agents.current(tx), "session_id": session["id"], "status": agents.READY, "context": None}
    )
    return session


def begin(tx: Transaction, agent_id: str) -> Session:
    """Store a new session for an agent. It starts in plan mode, unless the agent is continuing a task."""
    session = SESSION.blank | {"id": tx.new_id(SESSION, "s-"), "agent_id": agent_id, "started_at": tx.stamp}
    previous = tx.last(SESSION, agent=agent_id, status=ENDED)
    if previous and previous.get("carry_plan"):
        session["plan"] = previous["plan"]
    mode, chooser = next_mode(tx, agent_id)
    session["mode"] = mode
    if chooser:
        session["mode_set_by"] = chooser
    return tx.put(SESSION, session)


def next_mode(view: View, agent_id: str) -> tuple[str, str | None]:
    """Return the mode in which an agent's next session starts, and who chose it, if anybody did."""
    task = view.last(TASK, holder=agent_id) or view.last(TASK, last_holder=agent_id)
    if task is None:
        return PLAN, None
    previous = view.last(SESSION, agent=agent_id, status=ENDED)
    if previous and (previous.get("mode_set_by") or previous["mode"] == EXECUTE):
        return previous["mode"], previous.get("mode_set_by")
    is_simple = view.setting("plan.classifier") and not _reason_to_plan(task)
    return EXECUTE if is_simple else PLAN, None


def _reason_to_plan(task: Task) -> str | None:
    """Return why a task needs a plan first, or None. A task with items counts as planned."""
    if task["work_items"]:
        return None
    verdict = complexity.classify(f"{task['title']}\n{task['objective']}")
    return verdict["reasons"][0] if verdict["complexity"] == complexity.COMPLEX else None


def end(tx: Transaction, session: Session, epilogue: str | None) -> Session:
    """Store the session as ended with its epilogue, and mark its agent as idle."""
    agent = tx.get(AGENT, session["agent_id"])
    if agent and agent["session_id"] == session["id"]:
        tx.put(AGENT, agent | {"session_id": None, "status": agents.IDLE})
    if tx.is_me(session["agent_id"]):
        tx.ended_session_id = session["id"]
    return tx.put(SESSION, session | {"status": ENDED, "ended_at": tx.stamp, "epilogue": epilogue})


def last_with_epilogue(view: View) -> Session | None:
    """Return the caller's latest session that has an epilogue, or else anyone's."""
    return view.last(SESSION, agent=view.me, epilogue="yes") or view.last(SESSION, epilogue="yes")


@query
def list_sessions(view: View, agent_id: str | None = None) -> list[Session]:
    """Return the sessions, latest first."""
    return view.find(SESSION, reverse=True, agent=agent_id or None)


@write("session.end", work=False)
def close(tx: Transaction, name: str) -> Session:
    """End a session, given its id or its agent's id."""
    session = tx.get(SESSION, name) or tx.last(SESSION, agent=name, status=OPEN)
    if session is None:
        raise tx.not_found(SESSION, name, "tur-adm session list")
    tx.did(f"ends session {session['id']} of {session['agent_id']}")
    return end(tx, session, None) if session["status"] == OPEN else session


# A session's plan, and whether it is planning or executing.


def _as_plan(session: Session | None) -> Plan:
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
    return _as_plan(current(view))


@write("plan.write")
def write_plan(tx: Transaction, *, plan: str, if_version: int | None = None) -> Plan:
    """Replace your session's plan, in Markdown."""
    tx.require_version(current(tx), if_version, "the session")
    tx.did("writes its plan")
    return _as_plan(edit(tx, open_or_resume(tx), plan, None))


@write("plan.write")
def set_mode(tx: Transaction, *, mode: Literal["plan", "execute"], if_version: int | None = None) -> Plan:
    """Move your session to plan or execute mode."""
    tx.require_version(current(tx), if_version, "the session")
    tx.did(f"moves to {mode.lower()} mode")
    return _as_plan(edit(tx, open_or_resume(tx), None, mode))


def edit(tx: Transaction, session: Session, plan: str | None, mode: str | None) -> Session:
    """Store the session with a new plan or mode. None leaves the value as it is."""
    if mode is not None and mode.lower() not in (PLAN, EXECUTE):
        raise ValidationError(f"mode: {mode!r} is neither {PLAN} nor {EXECUTE}")
    if plan is not None:
        session = session | {"plan": plan}
        session.pop("carry_plan", None)
    if mode:
        session = session | {"mode": mode.lower(), "mode_set_by": tx.me}
    return tx.put(SESSION, session)


def on_claim(tx: Transaction, task: Task, is_renewal: bool) -> None:
    """Move the caller's session to execute mode after a claim, unless the task is complex and has no plan.

    Plan mode that the agent chose survives a renewal. If somebody else chose it, it survives any claim.
    """
    session = current(tx)
    if session is None or session["mode"] == EXECUTE or not tx.setting("plan.classifier"):
        return
    chooser = session.get("mode_set_by")
    if chooser and (is_renewal or not tx.is_me(chooser)):
        tx.warn(f"you stay in plan mode, which {chooser} chose; to leave it: tur plan mode execute")
    elif not session["plan"].strip() and (why := _reason_to_plan(task)):
        tx.warn(
            f"{task['task_id']} looks complex ({why}). Plan first: tur plan write TEXT; tur plan mode execute"
        )
    elif chooser:
        tx.put(SESSION, session | {"mode": EXECUTE, "mode_set_by": None})
    else:
        tx.put(SESSION, session | {"mode": EXECUTE})


def forbids_changes(view: View) -> bool:
    """Return whether `plan.enforce` stops the caller from changing files, because it is in plan mode."""
    if not view.setting("plan.enforce") or view.caller.person:
        return False
    session = current(view)
    return session is not None and session["mode"] == PLAN
