"""Tasks as a person watching wants them: in columns by status, or one in full."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain, islice

from turgit.kinds import NOTE, TASK, Doc, at
from turgit.kinds.task import BLOCKED, CLOSED, OPEN
from turgit.store import history, log
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import describe, leases, lookup, queries, transitions

PAGE = 25
_RECENT_OPERATIONS = 500
_LISTED = 100


def _evidence(task: Doc) -> Doc | None:
    if not at(task, "verification_baseline.command"):
        return None
    code = at(task, "verification_baseline.last_run_exit_code")
    verdict = "unverified" if code is None else "failed" if code else "passed"
    return {"verdict": verdict, "summary": describe.baseline_result(task)}


def card(view: View, task: Doc) -> Doc:
    return {
        **{name: task[name] for name in ("task_id", "title", "status", "priority", "labels")},
        "holder": leases.holder(task, view.now),
        "items": len(task["work_items"]),
        "done": sum(item["done"] for item in task["work_items"]),
        "evidence": _evidence(task),
        "waits_for": transitions.unfinished(view, task) if task["status"] == BLOCKED else [],
    }


@query("task.columns", history=True)
def columns(view: View, search: str = "", agent_id: str = "", limits: Mapping[str, int] = {}) -> list[Doc]:
    """For each status, how many tasks match and the first of them. With no filter it reads only those."""
    lately = _lately_closed(view)
    matches = _matching(view, search, agent_id) if search.strip() or agent_id else None
    found = []
    for status in (*OPEN, *CLOSED):
        first = [task for task in lately if task["status"] == status]
        rest: Iterator[Doc]
        if matches is None:
            count, rest = view.count(TASK, status=status), view.scan(TASK, status=status)
        else:
            own = {task["task_id"]: task for task in matches if task["status"] == status}
            count, rest = len(own), iter(own.values())
            first = [task for task in first if task["task_id"] in own]
        ahead = {task["task_id"] for task in first}
        tasks = chain(first, (task for task in rest if task["task_id"] not in ahead))
        cards = [card(view, task) for task in islice(tasks, limits.get(status, PAGE))]
        found.append({"status": status, "count": count, "cards": cards})
    return found


def _matching(view: View, search: str, agent_id: str) -> list[Doc]:
    return [
        task
        for task in queries.list_tasks(view, search=search)
        if not agent_id or (at(leases.holder(task, view.now), "agent_id") or "").lower() == agent_id.lower()
    ]


def _lately_closed(view: View) -> list[Doc]:
    """The index has closed tasks oldest first, which would bury what was finished a minute ago."""
    rows = islice(history.entries(view.index, None, None), _RECENT_OPERATIONS)
    ids = dict.fromkeys(row["task_id"] for row, _ in rows if row["op"] in ("task.complete", "task.cancel"))
    tasks = (view.index.get(TASK, task_id) for task_id in ids if task_id)
    return [task for task in tasks if task and task["status"] in CLOSED]


@query("task.detail", history=True)
def detail(view: View, task_id: str) -> Doc:
    task = lookup.get(view, task_id)
    task_id = task["task_id"]
    needs = (view.get(TASK, other) for other in task["depends_on"])
    return {
        "task": task,
        "card": card(view, task),
        "needs": [card(view, other) for other in needs if other],
        "needed_by": [card(view, other) for other in view.find(TASK, limit=_LISTED, depends_on=task_id)],
        "notes": view.find(NOTE, limit=_LISTED, reverse=True, task=task_id),
        "history": log.operations(view, task_id, limit=_LISTED),
    }
