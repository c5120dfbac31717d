"""Keeps a task's summary through rework, so that it describes the whole task and not only the last fix.

While the task is open again, its summary waits in a breadcrumb, where the next agent reads it too.
"""

from __future__ import annotations

import re

from turgit.model.landing import is_taken_off
from turgit.model.task import Task, completion_of, landing_of

_BREADCRUMB = re.compile(r"Completed earlier by \S+, whose summary was: (.*)", re.DOTALL)
_MAX_CHARACTERS = 4000


def with_summary_kept(task: Task) -> Task:
    """Return a task that is about to be reopened, with its summary as a breadcrumb unless that work is gone."""
    completion = completion_of(task)
    summary = completion.get("summary")
    if not summary or is_taken_off(landing_of(task)):
        return task
    crumb = (
        f"Completed earlier by {completion.get('agent_id')}, whose summary was: {summary[:_MAX_CHARACTERS]}"
    )
    return {**task, "context_breadcrumbs": [*task["context_breadcrumbs"], crumb]}


def kept(task: Task) -> str:
    """Return the summary that a reopened task had, or ""."""
    matches = map(_BREADCRUMB.fullmatch, reversed(task["context_breadcrumbs"]))
    return next((match[1] for match in matches if match), "")


def other_breadcrumbs(task: Task) -> list[str]:
    """Return a task's breadcrumbs without its kept summary."""
    return [each for each in task["context_breadcrumbs"] if not _BREADCRUMB.fullmatch(each)]


def completed_with(task: Task, summary: str) -> tuple[Task, str]:
    """Return the task without its kept summary, and that summary joined with the new one."""
    earlier = kept(task)
    if not earlier:
        return task, summary
    if earlier.endswith(summary):
        summary = earlier
    elif not summary.startswith(earlier):
        summary = f"{earlier}\nAfter rework: {summary}"
    return {**task, "context_breadcrumbs": other_breadcrumbs(task)}, summary
