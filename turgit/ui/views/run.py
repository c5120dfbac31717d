"""A run: its state, its agents at work and its timeline; and the transcripts of attempts."""

from __future__ import annotations

from turgit.model.run import ATTEMPT, RUN, RunRecord
from turgit.model.task import TASK
from turgit.runner import transcripts
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import run_report, runs
from turgit.ui.views import PageData

PAGE = 100
_MAX_RUNS = 100


def current(view: View) -> RunRecord | None:
    """Return the latest run that is alive, or None."""
    alive = [each for each in runs.unfinished(view) if runs.state_of(view, each) != "died"]
    return max(alive, key=RUN.order, default=None)


@query
def overview(view: View, run_id: str, limit: int) -> PageData:
    """Return the latest runs, and one of them in full: the one with this id, or else the current or the last."""
    latest = view.find(RUN, reverse=True, limit=_MAX_RUNS)
    run = view.get(RUN, run_id) if run_id else current(view) or next(iter(latest), None)
    if run is None and run_id:
        raise view.not_found(RUN, run_id, "tur report")
    listed = [
        {"id": each["id"], "started_at": each["started_at"], "state": runs.state_of(view, each)}
        for each in latest
    ]
    return {"runs": listed, "run": run and _in_full(view, run, limit)}


def _in_full(view: View, run: RunRecord, limit: int) -> PageData:
    """Return a run with its last `limit` attempts, and what its runner has recorded if that is this clone's."""
    summary = run_report.summary(view, run)
    live = view.local.read(runs.live_record(run["id"]))
    is_alive = summary["state"] in ("running", "waiting")
    stored = view.find(ATTEMPT, run=run["id"], reverse=True, limit=limit)
    attempts = [runs.as_shown(view, each) for each in reversed(stored)]
    actions = {each["attempt_id"]: each for each in live.get("at_work", [])}
    at_work = [
        {**each, **actions.get(each["id"], {}), "title": _title(view, each["task_id"])}
        for each in (view.scan(ATTEMPT, outcome="running", run=run["id"]) if is_alive else ())
    ]
    return {
        **run,
        **summary,
        "next": summary["command"] if not is_alive and _has_left_work(view, run) else None,
        "is_here": bool(live),
        "done": live.get("done"),
        "total": live.get("total"),
        "at_work": at_work,
        "queue": live.get("queue", []) if is_alive else [],
        "spans": live.get("spans", []),
        "latest_attempts": attempts,
    }


def _has_left_work(view: View, run: RunRecord) -> bool:
    return any(each.run["id"] == run["id"] for each in run_report.leftovers(view))


def _title(view: View, task_id: str | None) -> str:
    task = view.get(TASK, task_id) if task_id else None
    return task["title"] if task else ""


@query
def transcript(view: View, attempt_id: str, cursor: int, last: int) -> PageData:
    """Return an attempt's transcript from a cursor: the next page, or with `last` that many of the latest entries."""
    attempt = runs.find_attempt(view, attempt_id)
    is_over = attempt["outcome"] != "running"
    if not transcripts.exists(view.local, attempt["id"]):
        return {"entries": [], "position": 0, "is_missing": True, "is_finished": is_over}
    page = transcripts.read(view.local, attempt["id"], cursor)
    entries = page.entries
    while last and page.entries and not page.is_finished:
        page = transcripts.read(view.local, attempt["id"], page.cursor)
        entries = [*entries[-last:], *page.entries]
    shown = [{"kind": each["kind"], "text": transcripts.render(each)} for each in entries[-last:]]
    return {
        "entries": [each for each in shown if each["text"] and not (last and each["kind"] == "start")],
        "prompt": None if cursor or last else transcripts.prompt(view.local, attempt["id"]),
        "position": page.cursor,
        "is_finished": page.is_finished or (is_over and not page.entries),
    }
