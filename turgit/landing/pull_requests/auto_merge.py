"""Asks the forge to merge a pull request, and takes that back once the work must not land.

A forge keeps such a request through new commits and failed CI, and knows nothing of the task. So the task records it,
before the forge is asked, and any clone can withdraw it.
"""

from __future__ import annotations

from turgit.errors import TurError
from turgit.forges.base import Forge, PullRequest
from turgit.landing.pull_requests import remote
from turgit.model.landing import open_concerns
from turgit.model.pull_request import needs_work
from turgit.model.task import TASK, Task, has_open_pull_request, is_published, landing_of
from turgit.store.operation import Reach, WorkspaceProtocol, query, write
from turgit.store.transaction import Transaction
from turgit.tasks import lookup, reviews
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS


def may_merge(task: Task, head: str) -> bool:
    """Return whether the task's record has nothing against merging this commit."""
    published = task["pull_request"]
    return (
        is_published(task)
        and published["state"] == "open"
        and published["heads"][-1] == head
        and published["ci"] != "failed"
        and published["review"] != "changes_requested"
        and not any(map(needs_work, published["comments"]))
        and not (reviews.own_rejection(task) or open_concerns(landing_of(task)))
    )


def ask(ws: WorkspaceProtocol, forge: Forge, task_id: str, pull: PullRequest) -> bool:
    """Ask for the merge. Return False if the task or its pull request has changed meanwhile."""
    with ws.store.local.lock("merging", GIT_TIMEOUT_SECONDS):
        if forge.pull_requests([pull.number]) != [pull] or not ws.run(_record, task_id, pull.head):
            return False
        forge.merge_when_allowed(pull, ws.run(query(lambda view: view.setting("landing.method"))))
        return True


def withdraw(ws: WorkspaceProtocol, forge: Forge, task: Task) -> bool:
    """Take back a merge that turgit has asked for. Return whether there was one."""
    published = task.get("pull_request")
    if not (published and published.get("merge_asked")) or published["state"] == "merged":
        return False
    with ws.store.local.lock("merging", GIT_TIMEOUT_SECONDS):
        forge.cancel_merge(published["number"])
        ws.run(_record, task["task_id"], None)
    return True


def withdraw_if_unwanted(ws: WorkspaceProtocol, forge: Forge, task: Task) -> bool:
    """Take back a merge that the task's record now speaks against. Return whether there was one."""
    return _is_unwanted(task) and withdraw(ws, forge, task)


def after_change(ws: WorkspaceProtocol, task: Task) -> None:
    """Withdraw the merge of a task that was just rejected, reopened or cancelled. A failure is only a warning."""
    try:
        if has_open_pull_request(task) and _is_unwanted(task):
            withdraw(ws, ws.run(remote.connect), task)
    except TurError as error:
        ws.warn(
            f"the forge may still merge {task['pull_request']['url']}, since {error.message}. "
            f"Cancel its auto-merge there, or try again: tur task feedback {task['task_id']}"
        )


def _is_unwanted(task: Task) -> bool:
    head = task["pull_request"].get("merge_asked")
    return bool(head and not may_merge(task, head))


@write("task.feedback", Reach.SOON, work=False)
def _record(tx: Transaction, task_id: str, head: str | None) -> bool:
    """Record the commit whose merge is asked for, or None. Return False if that commit may not be merged."""
    task = lookup.get(tx, task_id)
    published = task["pull_request"]
    if head and not may_merge(task, head):
        return False
    if published.get("merge_asked") != head:
        tx.did(f"{'asks for' if head else 'withdraws'} the merge of {task_id}", task_id)
        tx.put(TASK, task | {"pull_request": published | {"merge_asked": head, "at": tx.stamp}})
    return True
