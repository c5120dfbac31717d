"""A session's plan, and whether it is planning or executing."""

from __future__ import annotations

from turgit.errors import ValidationError
from turgit.kinds import SESSION, Doc
from turgit.store.operation import query, write
from turgit.store.transaction import Transaction, require_version
from turgit.store.view import View
from turgit.swarm import sessions
from turgit.swarm.sessions import EXECUTE, PLAN


def shown(session: Doc | None) -> Doc:
    if session is None:
        return {"mode": PLAN, "plan": "", "session_id": None, "version": 0}
    return {
        "mode": session["mode"],
        "plan": session["plan"],
        "session_id": session["id"],
        "version": session["version"],
    }


@query("plan.show")
def show(view: View) -> Doc:
    return shown(sessions.current(view))


@write("plan.write")
def change(
    tx: Transaction, plan: str | None = None, mode: str | None = None, if_version: int | None = None
) -> Doc:
    """Set the plan or the mode of the caller's session, and open one if there is none."""
    require_version(sessions.current(tx), if_version, "the session")
    tx.say(f"{tx.me} writes its plan" if mode is None else f"{tx.me} moves to {mode.lower()} mode")
    return shown(edit(tx, sessions.open_or_resume(tx), plan, mode))


def edit(tx: Transaction, session: Doc, plan: str | None, mode: str | None) -> Doc:
    if mode is not None and mode.lower() not in (PLAN, EXECUTE):
        raise ValidationError(f"mode: {mode!r} is neither {PLAN} nor {EXECUTE}")
    given = {"plan": plan, "mode": mode and mode.lower(), "mode_set_by": mode and tx.me}
    return tx.put(SESSION, {**session, **{name: value for name, value in given.items() if value is not None}})


def on_claim(tx: Transaction, task: Doc, is_renewal: bool) -> None:
    """A claim starts the work, unless it is complex and nobody has thought it through.

    Plan mode that someone chose outlasts a renewal. If it was not the agent's own choice, it outlasts any claim.
    """
    session = sessions.current(tx)
    if session is None or session["mode"] == EXECUTE or not tx.setting("plan.classifier"):
        return
    if (chooser := session.get("mode_set_by")) and (is_renewal or not tx.is_me(chooser)):
        tx.warn(f"you stay in plan mode, which {chooser} chose; to leave it: tur plan mode execute")
    elif not session["plan"].strip() and (why := sessions.why_plan(task)):
        tx.warn(
            f"{task['task_id']} looks complex ({why}). Plan first: tur plan write TEXT; tur plan mode execute"
        )
    else:
        tx.put(SESSION, {**session, "mode": EXECUTE, **({"mode_set_by": None} if chooser else {})})


def forbids_changes(view: View) -> bool:
    if not view.setting("plan.enforce") or view.caller.person:
        return False
    session = sessions.current(view)
    return session is not None and session["mode"] == PLAN
