"""A task in brief, as every view shows it."""

from __future__ import annotations

from turgit.model.kind import Doc
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    UNLANDED,
    Task,
    baseline_of,
    completion_of,
    gaps_of,
    is_deferred,
    landing_of,
    open_questions,
)
from turgit.store.view import View
from turgit.tasks import describe, evidence, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics


def is_lost(view: View, task: Task) -> bool:
    """Whether its last holder's lease has ended, with nobody in its place."""
    found = leases.holder(task, view.now)
    return bool(found and found["how"] in ("expired", "had") and task["status"] not in CLOSED)


def _evidence(task: Task) -> Doc | None:
    baseline = baseline_of(task)
    if not baseline.get("command"):
        return None
    code = baseline.get("last_run_exit_code")
    verdict = "unverified" if code is None else "failed" if code else "passed"
    if verdict == "passed" and baseline.get("stale"):
        verdict = "stale"
    elif verdict == "passed" and completion_of(task).get("forced"):
        verdict = "forced"  # nobody checked that the run was about the files as they were completed
    return {"verdict": verdict, "summary": describe.baseline_result(task)}


def card(view: View, task: Task) -> Doc:
    return of_shown(view, evidence.with_staleness(view, landing_state.current(view, [task])[0]))


def of_shown(view: View, task: Task) -> Doc:
    """For a task to which git's news has been added already, as `task show` does."""
    work, is_open = landing_of(task), task["status"] not in CLOSED
    parts_done, parts = epics.progress(view, task["task_id"])
    return {
        **{
            name: value
            for name, value in task.items()
            if name in ("task_id", "version", "title", "status", "priority", "labels", "parent")
        },
        "stage": UNLANDED if work and work["state"] == UNLANDED else task["status"],
        "holder": leases.holder(task, view.now),
        "lost": is_lost(view, task),
        "items": len(task["work_items"]),
        "done": sum(item["done"] for item in task["work_items"]),
        "parts": {"done": parts_done, "total": parts} if parts else None,
        "evidence": _evidence(task),
        "forced": bool(completion_of(task).get("forced")),
        "asks": is_open and bool(open_questions(task)),
        "deferred": epics.deferral(task) if is_open and is_deferred(task, view.now) else None,
        "landing": work
        and {
            "state": work["state"],
            "review": work["review"],
            "error": work["error"],
            "unchecked": gaps_of(work),
            "stage": work.get("stage"),
        },
        "waits_for": transitions.unfinished(view, task) if task["status"] == BLOCKED else [],
    }
