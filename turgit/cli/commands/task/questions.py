"""`tur task ask`, `answer`, `approve` and `defer`."""

from __future__ import annotations

from turgit.cli.command import Call, Output
from turgit.cli.commands.task import display
from turgit.tasks import questions

answer = display.summarized(questions.answer)
approve = display.summarized(questions.approve)
defer = display.summarized(questions.defer)


def ask(call: Call, text: str, task_id: str | None) -> Output:
    """Add a question for a person to a task."""
    task = call.run(questions.ask, text=text, task_id=task_id)
    return Output(task, f"Asked about {task['task_id']}. The answer will come as a message.")
