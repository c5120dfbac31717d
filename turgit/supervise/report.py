"""`tur report`: what needs a person, what has landed, and what is under way."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Annotated

from turgit import times
from turgit.model.landing import LANDED, gaps_of, is_taken_off
from turgit.model.task import TASK, Task, author_of, completion_of, landing_of
from turgit.model.team import CONFLICT
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import concern_rows, landing_rows, pull_request_rows, rows, run_report, task_rows
from turgit.sync import sync_status
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics
from turgit.worktrees import kept_record

if TYPE_CHECKING:
    from turgit.model.results import Attention, Completed, Headline, Report, Unchecked

_MOST_DAYS = 3660


@query
def report(view: View, *, since: Annotated[str, "e.g. 2d"] = "12h") -> Report:
    """What needs a person, each with the next command to run; what was finished lately; what is under way."""
    return build(view, since, waiting_only_after_runs=False)


@query
def build(view: View, since: str, waiting_only_after_runs: bool) -> Report:
    """Return the report. With `waiting_only_after_runs`, open tasks are listed as waiting only after a run."""
    start = max(view.now - min(times.duration(since), _MOST_DAYS * times.DAY), 0)
    completed = [task for day in rows.days(view, start) for task in view.scan(TASK, completed_on=day)]
    stored = [task for day in rows.days(view, start) for task in view.scan(TASK, landed_on=day)]
    recorded = [task for task in landing_state.current(view, stored) if not is_taken_off(landing_of(task))]
    seen_in_git = [
        task
        for task in landing_state.current(view, landing_state.possibly_unlanded(view))
        if (work := landing_of(task)) and work["state"] == LANDED
    ]
    landed = [
        rows.headline(task, author_of(task), work.get("landed_at", times.stamp(view.now)))
        for task in (*recorded, *seen_in_git)
        if (work := landing_of(task))
    ]
    landed_tasks = {task["task_id"]: task for task in (*recorded, *seen_in_git)}
    runs = run_report.summaries(view, start)
    return {
        "attention": attention(view, start, landed_tasks.values()),
        "runs": runs,
        "waiting": [
            *(run_report.waiting_tasks(view) if runs or not waiting_only_after_runs else []),
            *run_report.waiting_to_land(view),
        ],
        "landed": run_report.accounts(
            view, [(landed_tasks[each["task_id"]], each) for each in _latest_first(landed, start)]
        ),
        "completed": _completed(view, completed, start),
        "in_progress": [
            rows.headline(each.task, each.agent_id, times.stamp(each.since))
            for each in leases.holds(view)
            if each.task["manifestation"] and not run_report.dead_run_of(view, each.agent_id)
        ]
        + landing_rows.under_way(view),
        "unchecked": _unchecked([*recorded, *seen_in_git], start),
        "concerns": concern_rows.landed_with(view, rows.days(view, start), start),
        "kept": kept_record.listing(view.local),
    }


def _completed(view: View, tasks: list[Task], start: float) -> list[Completed]:
    """Return the tasks that were completed since `start`, each with whether its work has yet to reach the trunk."""
    off_trunk = (*landing_state.unlanded(view), *landing_state.taken_off(view))
    unlanded = {each["task_id"] for task in off_trunk for each in (task, *epics.ancestors(view, task))}
    headlines = [rows.headline(task, author_of(task), completion_of(task).get("at")) for task in tasks]
    return [{**row, "unlanded": row["task_id"] in unlanded} for row in _latest_first(headlines, start)]


def _unchecked(landed: list[Task], start: float) -> list[Unchecked]:
    """Group the tasks that landed since `start` by what could not be checked."""
    groups: dict[str, Unchecked] = {}
    for task in landed:
        work = landing_of(task)
        if work and ("landed_at" not in work or times.seconds(work["landed_at"]) >= start):
            for gap in gaps_of(work):
                group = groups.setdefault(gap["reason"], {"task_ids": [], **gap})
                group["task_ids"].append(task["task_id"])
    return list(groups.values())


def _latest_first(headlines: list[Headline], start: float) -> list[Headline]:
    return sorted(
        (each for each in headlines if times.seconds(each["at"]) >= start),
        key=lambda each: each["at"] or "",
        reverse=True,
    )


def attention(view: View, start: float, landed: Collection[Task] | None = None) -> list[Attention]:
    """Return everything that needs a person, with stopped work first.

    Past events, such as a use of force, are listed only if they happened after `start`. `landed` are the tasks that
    landed since then, if the caller has read them already.
    """
    if landed is None:
        landed = [task for day in rows.days(view, start) for task in view.scan(TASK, landed_on=day)]
    held = list(landing_rows.held_by_trunk(view))
    return [
        *run_report.rows(view, trunk_fails=bool(held)),
        *task_rows.questions(view),
        *held,
        *concern_rows.attention(view, rows.days(view, start), start),
        *task_rows.left_tasks(view),
        *task_rows.failing(view),
        *landing_rows.conflicts(view),
        *landing_rows.reverted(view, start),
        *task_rows.needing_review(view),
        *pull_request_rows.attention(view),
        *pull_request_rows.merged_unlanded(view),
        *pull_request_rows.merged_unfinished(view, start),
        *landing_rows.unlanded(view),
        *landing_rows.behind(view, landed),
        *landing_rows.on_cancelled_work(view, start, landed),
        *task_rows.proposed(view),
        *task_rows.forced(view, start),
        *landing_rows.flaky(view, start),
        *_sync(view, start),
    ]


def _sync(view: View, start: float) -> Iterator[Attention]:
    """Yield a row if the sync is failing, and one for each conflict that it has recorded since `start`."""
    status = sync_status.status(view)
    if status["last_error"] or status["unconfirmed"]:
        yield rows.row("sync", None, None, sync_status.describe(status), "sync")
    for each in view.scan(CONFLICT, since=times.stamp(start), limit=20):
        yield rows.row(
            "sync",
            view.get(TASK, each["task_id"] or ""),
            each["agent_id"],
            each["message"],
            "sync",
            "--conflicts",
        )
