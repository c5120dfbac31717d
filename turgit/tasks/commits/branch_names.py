"""How tasks and git branches refer to each other."""

from __future__ import annotations

import re

from turgit.model.task import TASK, Task
from turgit.store.view import View

# These branches are shared, so being on one says nothing about a task.
_TRUNKS = ("main", "master", "trunk", "develop")


def safe_name(task: Task) -> str:
    """Return the task's id without the dots that the name of a ref can't have."""
    return re.sub(r"^\.|\.(?=\.|$|lock$)", "_", task["task_id"])


def is_topic(branch: str | None) -> bool:
    """Return whether this is a topic branch, as opposed to a usual name for the trunk or a detached HEAD."""
    return branch is not None and branch not in _TRUNKS


def contains_task_id(branch: str | None, task_id: str) -> bool:
    """Return whether a topic branch's name contains the task's id as whole words."""
    return is_topic(branch) and task_id.lower() in _word_sequences(branch or "")


def _word_sequences(branch: str) -> list[str]:
    """Return every run of whole words in a branch's name, longest first. A version such as 1.2.3 is one word."""
    words = list(re.finditer(r"[a-z0-9]+(?:(?<=\d)\.\d+)*", branch.lower()))[:16]
    runs = {branch[first.start() : last.end()].lower() for n, first in enumerate(words) for last in words[n:]}
    return sorted((run for run in runs if "/" not in run), key=lambda run: (-len(run), run))


def named_task(view: View, branch: str | None) -> Task | None:
    """Return the task whose id is in the branch's name, as in `feature/AUTH-12-rotate`."""
    spans = _word_sequences(branch or "") if is_topic(branch) else []
    return next((task for span in spans if (task := view.get(TASK, span))), None)


def id_from(branch: str | None) -> str | None:
    """Return an id for a new task on this branch: its ticket number, or else the last part of its name."""
    if not branch or not is_topic(branch):
        return None
    ticket = re.search(r"\b[A-Z][A-Z0-9]+-\d+\b", branch)
    if ticket:
        return ticket[0]
    return re.sub(r"[^A-Za-z0-9._-]+", "-", branch.rpartition("/")[2])[:128].strip("-")


def belongs(task: Task, branch: str | None) -> bool:
    """Return whether a topic branch is recorded in the task, or named after it."""
    return is_topic(branch) and (task.get("branch") == branch or contains_task_id(branch, task["task_id"]))


def is_away_from(task: Task, branch: str | None) -> bool:
    """Return whether `branch` is a trunk, while the task is worked on in a branch that is named after it."""
    return branch in _TRUNKS and contains_task_id(task.get("branch"), task["task_id"])


def branch_after_claim(task: Task, branch: str | None) -> str | None:
    """Return the branch to record when a task is claimed from `branch`. The trunk never replaces a recorded one."""
    return branch if is_topic(branch) else task.get("branch") or branch


def branch_after_work(task: Task, branch: str | None) -> str | None:
    """Return the branch to record when the holder works on `branch`.

    A task follows its holder from the trunk to a topic branch, but not back, and not to an unrelated one.
    """
    recorded = task.get("branch")
    follows = is_topic(branch) and (not is_topic(recorded) or contains_task_id(branch, task["task_id"]))
    return branch if follows else recorded
