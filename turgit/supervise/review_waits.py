"""Says which reviews keep a run from starting a pending task, for `tur task list`."""

from __future__ import annotations

from turgit import text
from turgit.model.landing import UNLANDED
from turgit.model.task import PENDING, TASK, Task, has_open_pull_request
from turgit.plans import sequence
from turgit.store.operation import query
from turgit.store.view import View
from turgit.supervise import run_report
from turgit.tasks import reviews


@query
def of_tasks(view: View, tasks: list[Task], *, at: str | None = None) -> dict[str, str]:
    """Describe, by id, what each pending task that builds on unapproved work waits for."""
    pending = [task for task in tasks if task["status"] == PENDING]
    if not (pending and _has_unapproved_work(view)):
        return {}
    sequences = sequence.Sequences(None)
    found = {}
    for task in pending:
        earlier = run_report.completed_before(view, task, sequences.predecessor(view, task))
        waits = [_describe(view, each) for each in earlier if _is_unapproved(view, each)]
        if waits:
            found[task["task_id"]] = text.list_first(waits, 2)
    return found


def _has_unapproved_work(view: View) -> bool:
    """Check the stored tasks first, so that most listings need no git command."""
    completed = (*view.scan(TASK, landing=UNLANDED), *view.scan(TASK, unreviewed="yes"))
    return any(_is_unapproved(view, each) for each in completed)


def _is_unapproved(view: View, task: Task) -> bool:
    if has_open_pull_request(
        task
    ):  # a run stacks the next task on it, without waiting for the forge's review
        return reviews.awaits_required_review(task)
    return reviews.needs_approval(view, task)


def _describe(view: View, task: Task) -> str:
    state = "awaits review"
    if not reviews.lacks_verdict(task) and reviews.rejection(task):
        state = "rejected"
    elif run_report.why_no_verdict(view, task):
        state = "review failed"
    return f"{task['task_id']} ({state})"
