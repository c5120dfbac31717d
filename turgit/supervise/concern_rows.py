"""The report's rows about concerns: work that waits for an approval, and tests that landed work has changed."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.model.landing import LANDED, Landing, is_approved, open_concerns
from turgit.model.review import Concern
from turgit.model.task import RUNNER_AGENT_PREFIX, TASK, Task, author_of, landing_of
from turgit.store.view import View
from turgit.supervise import run_report
from turgit.tasks import reviews
from turgit.tasks.commits import landing_state

if TYPE_CHECKING:
    from turgit.model.results import Attention, LandedConcern


def attention(view: View, days: Iterable[str], start: float) -> Iterator[Attention]:
    """Yield a row for each task that a concern holds, and for each that landed without some of the trunk's tests."""
    for task in landing_state.unlanded(view):
        waiting = open_concerns(landing_of(task))
        if waiting and not (reviews.rejection(task) or run_report.is_in_review(view, task)):
            summary = f"needs an approval: {'; and '.join(each['summary'] for each in waiting)}"
            if any(each["kind"] == "no_change" for each in waiting):
                summary += f"; to have it done again: tur task reopen {task['task_id']}"
            yield _row(task, summary)
    for task, work in _landed(view, days, start):
        unseen = [each for each in work.get("concerns", []) if not _person_approved(each, work)]
        removed = [name for each in unseen for name in each.get("removed", [])]
        if removed:
            yield _row(task, f"it landed, and removed or skipped {text.list_first(removed)}")


def landed_with(view: View, days: Iterable[str], start: float) -> list[LandedConcern]:
    """Return the concerns of the tasks that have landed since `start`, those about tests first."""
    found: list[LandedConcern] = [
        {"task_id": task["task_id"], **each}
        for task, work in _landed(view, days, start)
        for each in work.get("concerns", [])
    ]
    return sorted(found, key=lambda each: (each["kind"] != "checks_changed", each["kind"] == "outside_files"))


def _landed(view: View, days: Iterable[str], start: float) -> Iterator[tuple[Task, Landing]]:
    for day in days:
        for task in view.scan(TASK, concerns_on=day):
            work = landing_of(task)
            if work and work["state"] == LANDED and times.seconds(work.get("landed_at")) >= start:
                yield task, work


def _person_approved(concern: Concern, work: Landing) -> bool:
    review = work["review"]
    return bool(review and is_approved(concern, work) and not review["by"].startswith(RUNNER_AGENT_PREFIX))


def _row(task: Task, summary: str) -> Attention:
    hint = shlex.join(("tur", "task", "diff", task["task_id"]))
    return {
        "kind": "review",
        "task_id": task["task_id"],
        "agent_id": author_of(task),
        "summary": summary,
        "hint": hint,
    }
