"""How tasks and git branches refer to each other."""

from __future__ import annotations

import re

from turgit.model.task import TASK, Task
from turgit.store.view import View

# Everyone passes through these, so being on one says nothing about a task.
_TRUNKS = ("main", "master", "trunk", "develop")


def is_topic(branch: str | None) -> bool:
    return branch is not None and branch not in _TRUNKS


def names(branch: str | None, task_id: str) -> bool:
    return is_topic(branch) and task_id.lower() in _spans(branch or "")


def _spans(branch: str) -> list[str]:
    """Every run of whole words in a branch's name, the longest first. A version such as 1.2.3 is one word."""
    words = list(re.finditer(r"[a-z0-9]+(?:(?<=\d)\.\d+)*", branch.lower()))[:16]
    runs = {branch[first.start() : last.end()].lower() for n, first in enumerate(words) for last in words[n:]}
    return sorted((run for run in runs if "/" not in run), key=lambda run: (-len(run), run))


def named_task(view: View, branch: str | None) -> Task | None:
    """The task whose id the branch's name holds, as `feature/AUTH-12-rotate` does."""
    spans = _spans(branch or "") if is_topic(branch) else []
    return next((task for span in spans if (task := view.get(TASK, span))), None)


def id_from(branch: str | None) -> str | None:
    """An id for a new task on this branch."""
    if not branch or not is_topic(branch):
        return None
    ticket = re.search(r"\b[A-Z][A-Z0-9]+-\d+\b", branch)
    return (
        ticket[0] if ticket else re.sub(r"[^A-Za-z0-9._-]+", "-", branch.rpartition("/")[2])[:128].strip("-")
    )


def belongs(task: Task, branch: str | None) -> bool:
    return is_topic(branch) and (task.get("branch") == branch or names(branch, task["task_id"]))


def on_claim(task: Task, branch: str | None) -> str | None:
    """An agent that claims from the trunk must still learn where the work lies."""
    return branch if is_topic(branch) else task.get("branch") or branch


def on_work(task: Task, branch: str | None) -> str | None:
    """A task follows its holder from the trunk onto a topic branch, but not back, nor to an unrelated one."""
    recorded = task.get("branch")
    follows = is_topic(branch) and (not is_topic(recorded) or names(branch, task["task_id"]))
    return branch if follows else recorded
