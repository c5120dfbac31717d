"""What the report's modules share: how a row is built and worded, and which days it covers."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.model.task import CLOSED, TASK, Task
from turgit.store.view import View
from turgit.tasks import describe

if TYPE_CHECKING:
    from turgit.model.results import Attention, Headline


def row(kind: str, task: Task | None, agent_id: str | None, summary: str, *command: str) -> Attention:
    """Return a row of the report whose hint is this `tur` command."""
    return {
        "kind": kind,
        "task_id": task and task["task_id"],
        "agent_id": agent_id,
        "summary": summary,
        "hint": shlex.join(("tur", *command)),
    }


def name_of(view: View, agent_id: str) -> str:
    """Return what to call whoever did something, so that a person's own action does not read as an agent's."""
    # A caller that has only inherited the id of this worktree's last agent did not do what that agent did.
    if view.is_me(agent_id) and view.caller.resolved_by != "worktree":
        return "you"
    return describe.name(agent_id)


def waiting_for(view: View, task_id: str) -> str:
    """Return a clause that names the open tasks which depend on this one, or "" if there are none."""
    waiting = [
        each["task_id"] for each in view.scan(TASK, depends_on=task_id) if each["status"] not in CLOSED
    ]
    return f"; waiting for it: {text.list_first(waiting)}" if waiting else ""


def days(view: View, start: float) -> list[str]:
    """Return each date from `start` to today, as the index's tags spell it."""
    return [
        times.stamp(day * times.DAY)[:10]
        for day in range(int(start // times.DAY), int(view.now // times.DAY) + 1)
    ]


def headline(task: Task, agent_id: str | None, at: str | None) -> Headline:
    """Return a task's line in one of the report's lists."""
    return {"task_id": task["task_id"], "title": task["title"], "agent_id": agent_id, "at": at}
