"""`tur task forecast`, `diff` and `review`."""

from __future__ import annotations

from turgit import text
from turgit.cli import output
from turgit.cli.command import Call, Output
from turgit.landing import forecast as forecasts
from turgit.landing import review as reviews
from turgit.model.landing import open_concerns
from turgit.model.results import Forecast
from turgit.model.task import landing_of
from turgit.tasks import describe, queries
from turgit.tasks.reviews import is_reviewable


def review(call: Call, task_id: str, approve: bool, reject: bool, note: str) -> Output:
    """Approve or reject a task, and confirm the verdict."""
    task = call.run(reviews.review, task_id=task_id, approve=approve, reject=reject, note=note)
    lines = [f"{'Approved' if approve else 'Rejected'}: {describe.line(task, call.now)}"]
    if call.ws.identity.assignment:
        lines.append("Your verdict takes effect when you have ended. Stop now.")
    elif reject and is_reviewable(task):
        lines.append(f"To have it done again: tur task reopen {task['task_id']}")
    return Output(task, lines)


def forecast(call: Call, task_id: str | None) -> Output:
    """List the pairs of tasks that change the same files, with their merge conflicts."""

    def row(pair: Forecast) -> list[str]:
        conflicts = text.list_first(pair["conflicts"], 3) or "none"
        return [pair["task_id"], pair["other"] or "the trunk", conflicts, text.list_first(pair["files"])]

    found = call.run(forecasts.forecast, task_id=task_id)
    return output.tabled(
        found, "TASK, WITH, CONFLICTS, BOTH CHANGED", row, "No two pieces of work change the same file."
    )


def diff(call: Call, task_id: str | None, stat: bool) -> Output:
    """Print a task's code changes."""
    found = call.run(reviews.diff, task_id=task_id, stat=stat)
    patch = found["diff"].removesuffix("\n").replace("\r\n", "\n") or "No changes."
    task = call.run(queries.show, task_id=found["task_id"]) if found["concerns"] else None
    work = landing_of(task) if task else None
    # git skips the text before a patch, so the output can still be applied.
    lines = describe.concerns(work) if work else []
    if open_concerns(work):
        task_id = found["task_id"]
        lines.append(f"To let it land: tur task review {task_id} --approve")
        lines.append(
            f'To send it back: tur task review {task_id} --reject -n "WHY" && tur task reopen {task_id}'
        )
    return Output(found, "\n".join([*lines, "", patch]) if lines else patch)
