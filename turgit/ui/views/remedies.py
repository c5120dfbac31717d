"""Which of a person's actions the page offers, for a task and for a row of the report."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from turgit.model.kind import Doc
from turgit.model.task import CLOSED, Task, is_deferred
from turgit.store.view import View
from turgit.tasks.claims import leases

if TYPE_CHECKING:
    from turgit.model.results import Attention

_BY_KIND = {
    "expired": ["reassign", "release"],
    "handover": ["reassign", "release"],
    "failing": ["show"],
    "conflict": ["code"],
    "unlanded": ["code"],
    "flaky": ["code"],
    "forced": ["history"],
}


def for_task(view: View, task: Task) -> list[str]:
    if task["status"] in CLOSED:
        return ["edit", "reopen"]
    release = ["release"] if leases.holder(task, view.now) else []
    return ["edit", "reassign", *release, "resume" if is_deferred(task, view.now) else "defer", "cancel"]


def for_row(row: Attention, task: Task | None) -> Doc:
    """The remedies, and the message that one of them suggests. A question has none: its remedy is its answer."""
    names, message = list(_BY_KIND.get(row["kind"], ())), None
    words = shlex.split(row["hint"])[1:]
    if words[:2] == ["message", "send"]:
        message = {"to": words[2], "content": words[3]}
    elif row["kind"] == "failing" and row["agent_id"]:
        message = {"to": row["agent_id"], "content": ""}
    elif row["kind"] == "sync":
        names = ["history"] if task else ["sync"]
    elif words[:2] == ["task", "reopen"] or (row["kind"] == "forced" and task and task["status"] in CLOSED):
        names.append("reopen")
    return {"remedies": ["message", *names] if message else names, "message": message}
