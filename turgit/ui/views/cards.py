"""Builds the card of a task: the summary that every view shows."""

from __future__ import annotations

from turgit.model.landing import UNLANDED, gaps_of, open_concerns
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    Task,
    baseline_of,
    completion_of,
    is_deferred,
    landing_of,
    open_questions,
)
from turgit.store.view import View
from turgit.tasks import describe, evidence, transitions
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics
from turgit.ui.views import PageData


def is_lost(view: View, task: Task) -> bool:
    """Return whether an open task's lease has ended, and nobody else has claimed it."""
    found = leases.holder(task, view.now)
    return bool(found and found["how"] in ("expired", "had") and task["status"] not in CLOSED)


def _evidence(task: Task) -> PageData | None:
    """Return the verdict and summary of the task's baseline, or None if it has none."""
    baseline = baseline_of(task)
    if not baseline.get("command"):
        return None
    code = baseline.get("last_run_exit_code")
    verdict = "passed"
    if code is None:
        verdict = "unverified"
    elif code:
        verdict = "failed"
    elif baseline.get("stale"):
        verdict = "stale"
    elif completion_of(task).get("forced"):
        verdict = "forced"  # nobody checked that the run was about the files as they were completed
    return {"verdict": verdict, "summary": describe.baseline_result(task)}


def card(view: View, task: Task) -> PageData:
    """Return a task's card, after refreshing its landing state and its baseline's staleness from git."""
    return from_refreshed(view, evidence.with_staleness(view, landing_state.current(view, [task])[0]))


def from_refreshed(view: View, task: Task) -> PageData:
    """Return the card of a task that was already refreshed from git, as by `task show`."""
    work = landing_of(task)
    is_open = task["status"] not in CLOSED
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
        "proposed": is_open and bool(task.get("proposed")),
        "asks": is_open and bool(open_questions(task)),
        "deferred": epics.deferral(task) if is_open and is_deferred(task, view.now) else None,
        "landing": work
        and {
            "state": work["state"],
            "review": work["review"],
            "error": work["error"],
            "unchecked": gaps_of(work),
            "stage": work.get("stage"),
            "has_concerns": bool(open_concerns(work)),
        },
        "waits_for": transitions.open_dependencies(view, task) if task["status"] == BLOCKED else [],
    }
