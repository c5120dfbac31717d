"""What a person can do to tasks and messages from the page. Each is the operation that a command runs.

The person is no agent, so none of these is a heartbeat, and none registers its author.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from turgit.api.tool import Effect, Tool
from turgit.errors import InvalidTransitionError, KeyNotFoundError, ValidationError, VersionConflictError
from turgit.landing import review
from turgit.model.task import CLOSED, Task, holder_id, landing_of, open_questions
from turgit.runtime.workspace import Workspace
from turgit.store import yaml_files
from turgit.store.operation import Operation, WorkspaceProtocol, procedure, write
from turgit.store.transaction import Transaction
from turgit.supervise import runs, undo
from turgit.sync import sync_and_join
from turgit.tasks import as_yaml, edit, finish, items, lookup, questions
from turgit.tasks.commits import landing_state
from turgit.tasks.handover import handover
from turgit.team import messages
from turgit.text import one_line


@write("task.update")
def _edit(tx: Transaction, *, task_id: str, fields: dict, if_version: int) -> Task:  # type: ignore[type-arg]
    """Set the given fields of a task, as `task edit` does."""
    return as_yaml.save(tx, task_id, yaml_files.dump(fields), "the form", if_version, False)


@write("task.check")
def _check(tx: Transaction, *, task_id: str, item: int, title: str, done: bool) -> Task:
    """Check an item off. Refuse only if the item was reworded since it was shown, whatever else has changed."""
    if items.find(lookup.get(tx, task_id), item)["title"] != title:
        raise VersionConflictError(
            f"item {item} of {task_id} was reworded just now", "read it, and tick again"
        )
    return items.check(tx, task_id=task_id, item=item, done=done)


@write("task.answer", questions.answer.reach)
def _answer(tx: Transaction, *, task_id: str, text: str, asked_at: Sequence[str]) -> Task:
    """Answer a task's questions, unless they are no longer those that were shown."""
    asked = [each["at"] for each in open_questions(lookup.get(tx, task_id))]
    if asked and asked != list(asked_at):
        raise VersionConflictError(f"the questions of {task_id} have changed", "read them, and answer again")
    return questions.answer(tx, task_id=task_id, text=text)


@write("task.answer", questions.answer.reach)
def _answer_all_failed(tx: Transaction, *, text: str, task_ids: Sequence[str]) -> None:
    """Answer all of the runner's own questions, unless there are more than those of `task_ids`, which were shown."""
    if not {task["task_id"] for task in questions.given_up(tx)} <= set(task_ids):
        raise VersionConflictError("the runner has asked more questions", "read them, and answer again")
    questions.answer_all_failed(tx, text=text)


@write("task.handover", handover.hand_over.reach)
def _reassign(tx: Transaction, *, task_id: str, to: str, if_version: int, note: str | None = None) -> Task:
    return handover.hand_over(tx, task_id=task_id, to=to, note=note, if_version=if_version)


@write("task.review", review.review.reach)
def _review(tx: Transaction, *, task_id: str, head: str, approve: bool, note: str = "") -> Task:
    """Approve or reject a task, unless it has commits after `head`, the commit whose diff was shown."""
    (task,) = landing_state.current(tx, [lookup.get(tx, task_id)])
    work = landing_of(task)
    if work and work["head"] != head:
        raise VersionConflictError(
            f"{task_id} has new commits since its diff was shown", "read the diff again", version=work["head"]
        )
    return review.review(tx, task_id=task_id, approve=approve, reject=not approve, note=note)


@write("task.release", finish.release.reach)
def _stop(tx: Transaction, *, attempt_id: str, reason: str = "") -> Task:
    """Take a task from a runner's agent, which makes the runner end it, and defer the task so that none follows."""
    attempt = runs.find_attempt(tx, attempt_id)
    task = lookup.get(tx, attempt["task_id"] or "")
    task_id = task["task_id"]
    if task["status"] in CLOSED or holder_id(task) != attempt["agent_id"]:
        raise InvalidTransitionError(f"that agent no longer works on {task_id}", "look at the run again")
    finish.release(tx, task_id=task_id)
    return questions.defer(tx, task_id=task_id, reason=reason or f"{tx.me} stopped its agent")


@write("message.ack")
def _mark_read(tx: Transaction, *, message_ids: Sequence[str]) -> None:
    messages.ack(tx, message_ids=message_ids)


@procedure
def _sync(ws: WorkspaceProtocol) -> None:
    """Sync with the remote that this clone already uses."""
    ws.run(sync_and_join.run)


_OPERATIONS: dict[str, Operation[..., Any]] = {
    "create": edit.create,
    "edit": _edit,
    "check": _check,
    "note": edit.write_note,
    "answer": _answer,
    "answer_all_failed": _answer_all_failed,
    "approve": questions.approve,
    "defer": questions.defer,
    "reassign": _reassign,
    "release": finish.release,
    "stop": _stop,
    "cancel": finish.cancel,
    "reopen": finish.reopen,
    "review": _review,
    "message": messages.send,
    "read": _mark_read,
    "undo": undo.undo,
    "sync": _sync,
}


def run(ws: Workspace, name: str, given: object) -> dict[str, object]:
    """Run the named action. Return its warnings, and the id of the task that it changed."""
    if name not in _OPERATIONS:
        raise KeyNotFoundError(
            f"there is no action {one_line(name, 60)!r}", f"the actions: {', '.join(_OPERATIONS)}"
        )
    if not isinstance(given, dict) or "cwd" in given:
        raise ValidationError("the body must be a JSON object of the action's arguments")
    # A tool reads arguments by their declared types.
    tool: Tool[..., object] = Tool(_OPERATIONS[name], name, Effect.OVERWRITES)
    tool.name = name
    result = ws.run(_as_person(tool.operation), **tool.checked(given))
    return {"task_id": (result or {}).get("task_id"), "warnings": ws.warnings}


def _as_person(operation: Operation[..., Any]) -> Operation[..., Any]:
    """Return a write that may change any agent's task, and does not count as a heartbeat."""
    if operation.form != "write":
        return operation

    def in_charge(tx: Transaction, /, **arguments: object) -> object:
        tx.caller = tx.caller._replace(in_charge=True)
        return operation(tx, **arguments)

    return write(operation.name, operation.reach, work=False)(in_charge)
