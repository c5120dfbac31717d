"""An agent's mode, plan and items as one value, which a person who supervises it may read and change."""

from __future__ import annotations

import copy
from typing import TypedDict, cast

from turgit import text, times
from turgit.errors import TaskNotFoundError, ValidationError, VersionConflictError
from turgit.git import working_tree
from turgit.model.task import TASK, Task, claimed_at, holder_id
from turgit.model.team import AGENT, MESSAGE, SESSION, Session
from turgit.runtime import agent_bindings
from turgit.store.operation import Reach, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import Caller, View
from turgit.tasks import items, lookup, transitions
from turgit.team import agents, messages, sessions

_FIELDS = {
    "mode": (str, "plan or execute"),
    "plan": (str, "a string"),
    "tasks": (list, "a list of items"),
    "version": (int, "the number that was read"),
}
_PLAN_HEADING = " The plan:\n"
_MAX_QUOTED_CHARACTERS = 8000
_FORMAT_HINT = 'send such as {"plan": "...", "mode": "execute", "tasks": [{"text": "..."}], "version": 1}'


class State(TypedDict, total=False):
    """An agent's mode, plan and checklist items, and a version that covers all three."""

    mode: str
    plan: str
    tasks: list[dict[str, object]]
    version: int


def as_agent(view: View, agent_id: str) -> View:
    """Return a view of the state as another agent sees it. Use it only to read: a change must have its real author."""
    # A lease may have come by an import, with no agent registered for it.
    known = agents.known_id(view, agent_id) or holder_id(view.last(TASK, holder=agent_id))
    if known is None:
        raise view.not_found(AGENT, agent_id, "tur agent list")
    agent_view = copy.copy(view)
    agent_view.caller = Caller(known, "flag")
    if view.count(TASK, holder=known) + view.count(TASK, last_holder=known) > 1:
        # An agent's active task depends on its branch, which may differ from the panel's.
        agent_view.repo = copy.copy(view.repo)
        agent_view.repo.branch = _branch_of(view, known)
    return agent_view


def _branch_of(view: View, agent_id: str) -> str | None:
    """Return the branch of the worktree in which the agent last worked, if that was in this clone."""
    rows = agent_bindings.rows_of(view.local.read(agent_bindings.RECORD))
    own = (row for row in rows if row["agent"].lower() == agent_id.lower())
    latest = max(own, key=lambda row: row["seen"], default=None)
    if latest is None:
        return None
    branches: dict[str, str | None] = view.once("checkouts", lambda: dict(working_tree.checkouts(view.repo)))
    return branches.get(latest["worktree"])


@query
def state(view: View, agent_id: str) -> State:
    """Return an agent's mode, its plan, and the items of its active task."""
    agent_view = as_agent(view, agent_id)
    session = sessions.show(agent_view)
    task = lookup.active(agent_view)
    checklist: list[dict[str, object]] = [
        {"id": item["id"], "text": item["title"], "status": item["status"]}
        for item in (task["work_items"] if task else [])
    ]
    return {
        "mode": session["mode"] if session["session_id"] else _mode_without_session(agent_view),
        "plan": session["plan"],
        "tasks": checklist,
        "version": _version(sessions.current(agent_view), task),
    }


def _mode_without_session(agent_view: View) -> str:
    """Return the mode of an agent that has no open session: the one that it will wake in, if that matters.

    An agent that has never woken is in plan mode, unless `plan.enforce` would then stop the work it is doing.
    """
    if agent_view.last(SESSION, agent=agent_view.me) or agent_view.setting("plan.enforce"):
        return sessions.next_mode(agent_view, agent_view.me)[0]
    return sessions.PLAN


def _version(session: Session | None, task: Task | None) -> int:
    """Return a number that rises when the session or the task changes, or is replaced by a later one."""
    began = sum(times.seconds(each) for each in (session and session["started_at"], claimed_at(task)))
    # It stays below 2**53, and so is exact in JavaScript.
    return round(began * 1000) * 1000 + sum(int(each["version"]) for each in (session, task) if each)


@write("agent.steer", Reach.SOON, work=False)
def steer(tx: Transaction, agent_id: str, given: object) -> State:
    """Change the fields that are given, and tell the agent. Its leases and heartbeat stay as they are."""
    fields = _checked(given)
    agent_view = as_agent(tx, agent_id)
    before = state(tx, agent_id)
    if fields.get("version", before["version"]) != before["version"]:
        raise VersionConflictError(
            f"the mode, plan or items of {agent_view.me} have changed since that version was read",
            "read the state again, then repeat the change with its version",
        )
    changed = cast(
        State, {name: value for name, value in fields.items() if not text.json_equal(value, before.get(name))}
    )
    if "plan" in changed or "mode" in changed:
        session = sessions.current(agent_view) or _next_session(tx, agent_view) | {"mode": before["mode"]}
        session = sessions.edit(tx, session, changed.get("plan"), changed.get("mode"))
        if len(changed.get("plan", "")) > _MAX_QUOTED_CHARACTERS:
            tx.put(SESSION, session | {"carry_plan": True})
    task = lookup.active(agent_view)
    if "tasks" in changed:
        if task is None:
            raise TaskNotFoundError(f"{agent_view.me} holds no task, so it has no items", "leave `tasks` out")
        edited = items.with_items(task, changed["tasks"])
        transitions.save(tx, edited, f"the items of {task['task_id']} are set", follows=True)
    after = state(tx, agent_id)
    if {**after, "version": 0} == {**before, "version": 0}:
        tx.discard()
        return before
    _announce(tx, agent_view.me, before, after, task and task["task_id"])
    return after


def _checked(given: object) -> State:
    """Return a request's body as a `State`, or raise ValidationError."""
    if not isinstance(given, dict):
        raise ValidationError("the state must be a JSON object", _FORMAT_HINT)
    for name, value in given.items():
        if name not in _FIELDS:
            raise ValidationError(f"the state has no field {text.one_line(name, 60)!r}", _FORMAT_HINT)
        kind, wanted = _FIELDS[name]
        if type(value) is not kind:
            raise ValidationError(f"{name} must be {wanted}", _FORMAT_HINT)
    return cast(State, given)


def _next_session(tx: Transaction, agent_view: View) -> Session:
    """Open the session that a sleeping agent's `wake` will resume. The agent sleeps on until then."""
    session = sessions.begin(tx, agent_view.me)
    agent = tx.get(AGENT, agent_view.me) or AGENT.blank | {"id": agent_view.me}
    tx.put(AGENT, agent | {"session_id": session["id"], "context": None})
    return session


def _announce(tx: Transaction, agent_id: str, before: State, after: State, task_id: str | None) -> None:
    """Send the agent a message that says what changed, since it may not call `wake` again for a long time."""
    descriptions = {
        "plan": ("plan", "your plan (tur plan show)"),
        "mode": ("mode", f"your mode to {after['mode']}"),
        "tasks": ("items", f"the items of {task_id} (tur task show)"),
    }
    names, news = zip(
        *(words for name, words in descriptions.items() if before.get(name) != after.get(name)), strict=True
    )
    about = task_id if "items" in names else None
    tx.did(f"changes the {' and '.join(names)} of {agent_id}", about)
    content = f"A person changed {' and '.join(news)}."
    if "plan" in names:
        for older in tx.find(MESSAGE, waits_for=agent_id, sender=tx.me):
            if older.get("automatic") and _PLAN_HEADING in older["content"]:
                tx.put(MESSAGE, older | {"content": older["content"].partition(_PLAN_HEADING)[0]})
        # A plan ends with its session. Should the agent sleep before it looks, the message still has it.
        agent = tx.get(AGENT, agent_id)
        is_asleep = agent is not None and agent["status"] == agents.IDLE
        if after["plan"].strip() and not is_asleep:
            content += _PLAN_HEADING + after["plan"][:_MAX_QUOTED_CHARACTERS]
            if len(after["plan"]) > _MAX_QUOTED_CHARACTERS:
                content += "…\nFor all of it: tur plan show"
    messages.notify(tx, agent_id, content, about)
