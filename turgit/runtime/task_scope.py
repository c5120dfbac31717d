"""Keeps a runner's agent to its own task, and keeps that task whole.

The check looks at what a write has changed, so it holds for every way to change a task: an update, the board, the
checklist or an undo.
"""

from __future__ import annotations

from collections.abc import Iterator

from turgit.model.task import (
    CANCELLED,
    CLOSED,
    COMPLETED,
    TASK,
    Task,
    author_of,
    baseline_of,
    files_named_by,
    given_baseline,
    holder_id,
    open_questions,
)
from turgit.runtime import roles
from turgit.store.transaction import Transaction
from turgit.store.view import Assignment
from turgit.tasks import summaries
from turgit.tasks.dependencies import epics

# Only the task's writer sets these.
_FIXED = ("title", "objective", "priority", "parent", "deferred", "proposed", "source", "imported")
# These never change as a side effect, as a status or an expired lease does.
_DELIBERATE = (
    *_FIXED,
    *("labels", "depends_on", "work_items", "target_files", "shared_files", "context_breadcrumbs"),
    *("verification_baseline", "questions", "completion", "reviews"),
)
_ADD_ONLY_HINT = 'you may add to your task; if part of it is wrong, say so and stop: tur task ask "QUESTION"'


def require(tx: Transaction, assignment: Assignment) -> None:
    """Raise NotAllowedError if the transaction has changed a task in a way that the agent's role doesn't allow."""
    for task_id in tx.changed_tasks:
        after = tx.get(TASK, task_id)
        if after is None:
            continue
        before = tx.original(TASK, task_id)
        if _is_assigned(assignment, task_id) and before:
            for action in _weakenings(tx, before, after):
                raise roles.refusal(assignment, action, _ADD_ONLY_HINT)
        elif _is_taken(before, after):
            hint = roles.advice(assignment)
            if assignment.role == "worker":
                hint = f"you were given {assignment.task_id}, and its worktree; work on that: tur task show"
            raise roles.refusal(assignment, f"take {task_id}", hint)
        elif before is None or _is_own_creation(tx, before):
            _require_valid_creation(tx, assignment, before, after)
        elif _changed(before, after, _DELIBERATE) or _closed_status(before) != _closed_status(after):
            raise roles.refusal(assignment, f"change {task_id}, which is not its task")


def _is_assigned(assignment: Assignment, task_id: str) -> bool:
    return task_id.lower() == (assignment.task_id or "").lower()


def _is_taken(before: Task | None, after: Task) -> bool:
    return holder_id(after) not in (None, holder_id(before))


def _is_own_creation(tx: Transaction, task: Task) -> bool:
    """Return whether the caller created the task, and nobody has worked on it."""
    return tx.is_me(task.get("created_by")) and not task.get("branch") and not holder_id(task)


def _closed_status(task: Task) -> str | None:
    return task["status"] if task["status"] in CLOSED else None


def _changed(before: Task, after: Task, fields: tuple[str, ...]) -> list[str]:
    return [name for name in fields if before.get(name) != after.get(name)]


def _require_valid_creation(
    tx: Transaction, assignment: Assignment, before: Task | None, after: Task
) -> None:
    """Raise if the agent approves or moves a task that it created, or makes one a part of unrelated work."""
    task_id = after["task_id"]
    if before:
        for name in _changed(before, after, ("parent", "proposed")):
            raise roles.refusal(assignment, f"change the field `{name}` of {task_id}")
        return
    parent = tx.get(TASK, after["parent"]) if after["parent"] else None
    if parent is None or _is_own_creation(tx, parent):
        return
    own = tx.get(TASK, assignment.task_id or "")
    lineage = [own, *epics.ancestors(tx, own)] if own else []
    if parent["task_id"] not in [each["task_id"] for each in lineage]:
        hint = f"leave out --parent, or split your own task: --parent {assignment.task_id}"
        raise roles.refusal(assignment, f"add a part to {parent['task_id']}", hint)


def _weakenings(tx: Transaction, before: Task, after: Task) -> Iterator[str]:
    """Describe each change by which the agent would be rid of its task, or of a part of it."""
    task_id = before["task_id"]
    if before["status"] != CANCELLED and after["status"] == CANCELLED:
        yield f"cancel its own task {task_id}"
    is_reopened = before["status"] in CLOSED and after["status"] not in CLOSED
    if is_reopened and (before["status"] == CANCELLED or not tx.is_me(author_of(before))):
        yield f"reopen {task_id}, which somebody else closed"
    for name in _changed(before, after, _FIXED):
        yield f"change the field `{name}` of {task_id}"
    if (
        given_baseline(before)
        and baseline_of(before).get("command")
        and not baseline_of(after).get("command")
    ):
        yield f"remove the baseline of {task_id}"
    if any(question not in open_questions(after) for question in open_questions(before)):
        yield f"withdraw a question about {task_id}"
    for removed in _removed_entries(tx, before, after):
        yield f"remove {removed} from {task_id}"


def _removed_entries(tx: Transaction, before: Task, after: Task) -> Iterator[str]:
    """Describe each item, file, dependency, label or breadcrumb that is gone, unless an agent had added it."""
    titles = [item["title"] for item in after["work_items"]]
    for item in before["work_items"]:
        if item["title"] not in titles and "added_by" not in item:
            yield f"item {item['id']}"
    for path in files_named_by(before):
        if path not in (*files_named_by(after), *before.get("added_files", ())):
            yield path
    for other_id in before["depends_on"]:
        if other_id not in after["depends_on"]:
            other = tx.get(TASK, other_id)
            if other and not tx.is_me(other.get("created_by")):
                yield f"the dependency on {other_id}"
    if not set(before["labels"]) <= set(after["labels"]):
        yield "labels"
    # Completing a task moves its kept summary out of the breadcrumbs.
    crumbs = (
        summaries.other_breadcrumbs(before) if after["status"] == COMPLETED else before["context_breadcrumbs"]
    )
    if not set(crumbs) <= set(after["context_breadcrumbs"]):
        yield "breadcrumbs"
