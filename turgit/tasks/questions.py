"""Questions and proposals for a person, and tasks that are set aside. Each keeps a task out of the ready work."""

from __future__ import annotations

from datetime import UTC
from typing import Annotated

from turgit import text as texts
from turgit import times
from turgit.errors import InvalidTransitionError, UsageError, ValidationError
from turgit.model.run import RUNNER
from turgit.model.task import CLOSED, COMPLETED, TASK, Question, Remark, Task, holder_id, open_questions
from turgit.privacy import outgoing
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.team import agents, coordinator, messages


def _require_open(task: Task, action: str) -> None:
    if task["status"] in CLOSED:
        task_id = task["task_id"]
        message = f"can't {action} {task_id}: its status is {task['status']}"
        raise InvalidTransitionError(
            message, f"reopen it first: tur task reopen {task_id}", task_id=task_id, status=task["status"]
        )


@write("task.ask", Reach.SOON)
def ask(tx: Transaction, *, text: str, task_id: str | None = None) -> Task:
    """Ask a person to decide. The answer comes as a message.

    Until then, the task is not handed out. Its holder keeps it, and may go on with what it can.
    """
    task = lookup.named_or_active(tx, task_id)
    task_id = task["task_id"]
    _require_open(task, "ask about")
    if any(each["text"] == tx.masked(text) for each in open_questions(task)):
        return task
    return add(tx, task, text, tx.me)


def add(tx: Transaction, task: Task, text: str, by: str) -> Task:
    """Add a question to an open task, and tell the coordinator."""
    task_id = task["task_id"]
    question: Question = {"text": text, "by": by, "at": tx.stamp, "answer": None}
    task = transitions.save(
        tx,
        task | {"questions": [*task.get("questions", []), question]},
        f"asks about {task_id}: {outgoing.one_line(text, 60)}",
    )
    coordinator.alert(tx, f"{by} asks about {task_id}: {outgoing.one_line(text, 2000)}", task_id, "inform")
    return task


@write("task.answer", Reach.SOON, work=False)
def answer(tx: Transaction, *, task_id: str, text: str, if_version: int | None = None) -> Task:
    """Answer a task's open questions. Those who asked get a message."""
    task = lookup.get(tx, task_id)
    task_id = task["task_id"]
    asked = open_questions(task)
    tx.require_version(task, if_version, task_id)
    if not asked:
        raise InvalidTransitionError(
            f"{task_id} has no open question",
            f"to add to it: tur note --task {task_id} TEXT",
            task_id=task_id,
        )
    given: Remark = {"text": text, "by": tx.me, "at": tx.stamp}
    questions = [each if each["answer"] else each | {"answer": given} for each in task["questions"]]
    task = transitions.save(
        tx, task | {"questions": questions}, f"answers on {task_id}: {outgoing.one_line(text, 60)}"
    )
    question = texts.one_line(asked[-1]["text"], 200)
    words = f"{tx.me} answered on {task_id}: {tx.masked(text)[:8000]}\nThe question was: {question}"
    for agent_id in dict.fromkeys(filter(None, (*(each["by"] for each in asked), holder_id(task)))):
        if not (tx.is_me(agent_id) or agent_id == RUNNER or agents.retired_from(tx, agent_id)):
            messages.notify(tx, agent_id, words, task_id)
    return task


@write("task.answer", Reach.SOON, work=False)
def answer_all_failed(tx: Transaction, *, text: str) -> list[Task]:
    """Answer each task whose only open question is the runner's, after its last attempt."""
    return [answer(tx, task_id=task["task_id"], text=text) for task in given_up(tx)]


def given_up(view: View) -> list[Task]:
    """Return the tasks whose only open question is the runner's, which it asks after their last attempt."""
    asking = view.scan(TASK, asks="yes")
    return [task for task in asking if all(each["by"] == RUNNER for each in open_questions(task))]


@write("task.approve", Reach.SOON, work=False)
def approve(tx: Transaction, *, task_id: str, if_version: int | None = None) -> Task:
    """Let agents work on a task that was proposed. To drop it instead, cancel it."""
    task = lookup.get(tx, task_id)
    task_id = task["task_id"]
    tx.require_version(task, if_version, task_id)
    if not task.get("proposed"):
        hint = f"see: tur task show {task_id}"
        if task["status"] == COMPLETED:
            hint = f"to approve its work: tur task review {task_id} --approve"
        raise InvalidTransitionError(f"{task_id} is not a proposed task", hint, task_id=task_id)
    _require_open(task, "approve")
    return transitions.save(tx, task | {"proposed": False}, f"approves the proposal {task_id}")


def parse_time(typed: str, now: float) -> str:
    """Return the timestamp for a duration or an ISO 8601 date, which is local unless it names its zone."""
    from dateutil.parser import isoparse

    try:
        if typed.strip().lower() == "tomorrow" or typed.strip()[-1:] in tuple("smnhdw"):
            return times.stamp(now + times.duration(typed.strip().lower().replace("tomorrow", "1d")))
        return times.stamp(isoparse(typed.strip()).astimezone(UTC).timestamp())
    except (ValueError, OverflowError, OSError, ValidationError):
        raise ValidationError(
            f"until: {texts.one_line(typed, 60)!r} is not a time",
            "write it like 3d, 2027-01-15 or 2027-01-15T09:00",
        ) from None


@write("task.defer", Reach.SOON, work=False)
def defer(
    tx: Transaction,
    *,
    task_id: str,
    until: Annotated[str, "e.g. 3d or 2027-01-15"] | None = None,
    reason: str = "",
    clear: bool = False,
    if_version: int | None = None,
) -> Task:
    """Keep a task, and its parts, out of the ready work: until a time, or until it is cleared."""
    task = lookup.get(tx, task_id)
    task_id = task["task_id"]
    tx.require_version(task, if_version, task_id)
    if clear and (until or reason):
        raise UsageError(
            "--clear ends a deferral, so it takes no time and no reason", "give one or the other"
        )
    if clear:
        if not task.get("deferred"):
            return task
        return transitions.save(tx, task | {"deferred": None}, f"takes {task_id} up again")
    _require_open(task, "defer")
    moment = parse_time(until, tx.now) if until else None
    if moment and times.seconds(moment) <= tx.now:
        raise ValidationError(f"until: {times.short(moment)} UTC has passed", "give a later time, such as 3d")
    hold = leases.hold(task, tx.now)
    if hold and not tx.is_me(hold.agent_id):
        tx.warn(
            f"{hold.agent_id} still holds {task_id}, and is told. To end that: tur task release {task_id} --force"
        )
        messages.notify(
            tx, hold.agent_id, f"{tx.me} deferred your task {task_id}. {reason}".strip(), task_id, "warn"
        )
    task = task | {"deferred": {"until": moment, "reason": reason, "by": tx.me, "at": tx.stamp}}
    return transitions.save(tx, task, f"defers {task_id}")
