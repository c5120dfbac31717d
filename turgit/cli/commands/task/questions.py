"""`tur task ask`, `answer`, `approve` and `defer`."""

from __future__ import annotations

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.errors import UsageError
from turgit.store.operation import query
from turgit.tasks import questions

_answer_one = display.summarized(questions.answer)
approve = display.summarized(questions.approve)
defer = display.summarized(questions.defer)


def answer(
    call: Call, task_id: str | None, text: str | None, all_failed: str | None, if_version: int | None
) -> Output:
    """Answer one task's questions, or all of the runner's own."""
    if all_failed is None and task_id is not None and text is not None:
        return _answer_one(call, task_id=task_id, text=text, if_version=if_version)
    if all_failed is None or task_id is not None or if_version is not None:
        raise UsageError(
            "give a task's id and the answer, or only --all-failed and the answer",
            "tur task answer ID TEXT; or: tur task answer --all-failed TEXT",
        )
    tasks = call.run(questions.answer_all_failed, text=all_failed)
    task_ids = ", ".join(task["task_id"] for task in tasks)
    return Output(tasks, f"Answered {task_ids}." if tasks else "The runner has no open question.")


def ask(call: Call, text: str, task_id: str | None) -> Output:
    """Add a question for a person to a task."""
    task = call.run(questions.ask, text=text, task_id=task_id)
    then = "The answer will come as a message."
    if call.run(query(lambda view: bool(view.caller.assignment))):
        then = "Commit what you have, and stop. A new agent will continue with the answer."
    return Output(task, f"Asked about {task['task_id']}. {then}")
