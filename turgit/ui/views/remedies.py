"""Which of a person's actions the page offers, for a task and for a row of the report."""

from __future__ import annotations

import shlex

from turgit.model.results import Attention
from turgit.model.run import RUNNER
from turgit.model.task import CLOSED, Task, is_deferred
from turgit.store.view import View
from turgit.tasks.claims import leases
from turgit.ui.views import PageData

_BY_KIND = {
    "expired": ["reassign", "release"],
    "handover": ["reassign", "release"],
    "failing": ["show"],
    "conflict": ["code"],
    "unlanded": ["code"],
    "review": ["code"],
    "pull_request": ["code"],
    "flaky": ["code"],
    "forced": ["history"],
    "reverted": ["code"],
    "proposed": ["approve", "cancel"],
    "run": ["run"],
}


def for_task(view: View, task: Task) -> list[str]:
    """Return the names of the actions that apply to a task."""
    if task["status"] in CLOSED:
        return ["edit", "reopen"]
    actions = ["edit", "part", "reassign"]
    if task.get("proposed"):
        actions.insert(0, "approve")
    if leases.holder(task, view.now):
        actions.append("release")
    actions.append("resume" if is_deferred(task, view.now) else "defer")
    return [*actions, "cancel"]


def for_row(row: Attention, task: Task | None) -> PageData:
    """Return the actions for a row of the report, and a suggested message. A question also gets a form."""
    names = list(_BY_KIND.get(row["kind"], ()))
    message = None
    words = shlex.split(row["hint"])[1:]
    if words[:2] == ["message", "send"]:
        message = {"to": words[2], "content": words[3]}
    elif row["kind"] == "failing" and row["agent_id"]:
        message = {"to": row["agent_id"], "content": ""}
    elif row["kind"] == "question" and row["agent_id"] == RUNNER:
        names = ["attempts"]
    elif row["kind"] == "sync":
        names = ["history"] if task else ["sync"]
    elif words[:2] == ["task", "reopen"] or (row["kind"] == "forced" and task and task["status"] in CLOSED):
        names.append("reopen")
    return {"remedies": ["message", *names] if message else names, "message": message}
