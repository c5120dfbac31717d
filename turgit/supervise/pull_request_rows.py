"""The report's rows about pull requests that wait for a person."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.model.landing import UNLANDED
from turgit.model.pull_request import needs_work
from turgit.model.run import RUN
from turgit.model.task import (
    CANCELLED,
    COMPLETED,
    IN_PROGRESS,
    OPEN,
    PENDING,
    TASK,
    Task,
    author_of,
    is_published,
    landing_of,
)
from turgit.store.view import View
from turgit.tasks import describe
from turgit.tasks.commits import landing_state

if TYPE_CHECKING:
    from turgit.model.results import Attention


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
        elif published["ci"] == "failed" or any(map(needs_work, published["comments"])):
            need = f"to have an agent deal with its feedback: tur task reopen {task_id}"
        elif published.get("is_unchanged") and published["review"] != "approved":
            need = "the agent that had its comments changed nothing, and it waits for a review"
        else:
            need = "it waits to be merged" if published["review"] == "approved" else "it waits for a review"
        if published.get("merge_asked"):
            need += "; the forge is asked to merge it once its rules are met"
        title = text.one_line(task["title"], 60)
        summary = f"{title!r}: when last read, {describe.pull_request(published)}; {need}: {published['url']}"
        yield {
            "kind": "pull_request",
            "task_id": task_id,
            "agent_id": author_of(task),
            "summary": summary,
            "hint": shlex.join(["tur", "task", *step]),
        }


def merged_unlanded(view: View) -> Iterator[Attention]:
    """Yield a row for each task whose merged pull request has not brought it to the trunk, and won't."""
    for task in landing_state.deliverable(view):
        published = task.get("pull_request")
        if not (published and is_published(task) and published["state"] == "merged"):
            continue
        lower = view.last(TASK, published_on=published["base"])
        below = landing_of(lower) if lower else None
        if lower and (lower["status"] in OPEN or (below and below["state"] == UNLANDED)):
            continue  # it may yet land with that task, which has its own rows
        task_id = task["task_id"]
        yield {
            "kind": "pull_request",
            "task_id": task_id,
            "agent_id": author_of(task),
            "summary": (
                f"{text.one_line(task['title'], 60)!r} was merged into {published['base']}, but git doesn't show "
                f"its work on the trunk: {published['url']}; if it is there: tur task land {task_id} --mark; "
                "or open another pull request"
            ),
            "hint": shlex.join(["tur", "task", "publish", task_id]),
        }


def merged_unfinished(view: View, start: float) -> Iterator[Attention]:
    """Yield a row for each cancelled or open task whose pull request was merged since `start`."""
    for status in (CANCELLED, PENDING, IN_PROGRESS):
        for task in view.scan(TASK, pull_request="merged", status=status):
            published = task["pull_request"]
            had_landed = any(
                each["commit"] == published["merge_commit"] or each.get("head") == published["heads"][-1]
                for each in task.get("reopenings", ())
                if "commit" in each
            )
            if had_landed or times.seconds(published["at"]) < start:
                continue
            yield {
                "kind": "pull_request",
                "task_id": task["task_id"],
                "agent_id": author_of(task),
                "summary": (
                    f"{text.one_line(task['title'], 60)!r} is {status.replace('_', ' ')}, but its work was merged "
                    f"into {published['base']}; if it must not stay, revert it on the forge: {published['url']}"
                ),
                "hint": shlex.join(["tur", "task", "show", task["task_id"]]),
            }


def are_in_use(view: View) -> bool:
    """Return whether work goes through pull requests here: one is open, or the last run had `--pr`."""
    run = view.last(RUN)
    return bool(view.last(TASK, pull_request="open") or (run and "--pr" in run["command"].split()))


def covers(task: Task) -> bool:
    """Return whether a task reaches the trunk through its pull request, so that nobody should be told to land it."""
    return "pull_request" in task and (task["pull_request"]["state"] == "open" or is_published(task))
