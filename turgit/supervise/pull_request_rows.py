"""The report's rows about pull requests that wait for a person."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from turgit import text
from turgit.model.results import Attention
from turgit.model.task import CANCELLED, COMPLETED, TASK, UNLANDED, Task, author_of, is_published, landing_of
from turgit.store.view import View
from turgit.tasks import describe
from turgit.tasks.commits import landing_state


def attention(view: View) -> Iterator[Attention]:
    """Yield a row for each open pull request that no agent is to work on, as it was last read."""
    for task in landing_state.current(view, view.find(TASK, pull_request="open")):
        work = landing_of(task)
        published = task["pull_request"]
        task_id = task["task_id"]
        step = ["feedback", task_id]
        if task["status"] == CANCELLED:
            need = "the task is cancelled, so close it"
        elif task["status"] != COMPLETED or not (work and work["state"] == UNLANDED):
            continue
        elif not is_published(task):
            need = "it lacks the task's latest work"
            step = ["publish", task_id]
        elif published["problem"]:
            need = published["problem"]
        elif published["ci"] == "failed" or published["comments"]:
            need = f"to have an agent deal with its feedback: tur task reopen {task_id}"
        else:
            need = "it waits to be merged" if published["review"] == "approved" else "it waits for a review"
        title = text.one_line(task["title"], 60)
        summary = f"{title!r}: {describe.pull_request(published)}; {need}: {published['url']}"
        yield {
            "kind": "pull_request",
            "task_id": task_id,
            "agent_id": author_of(task),
            "summary": summary,
            "hint": shlex.join(["tur", "task", *step]),
        }


def covers(task: Task) -> bool:
    """Return whether a task reaches the trunk through its pull request, so that nobody should be told to land it."""
    return "pull_request" in task and (task["pull_request"]["state"] == "open" or is_published(task))
