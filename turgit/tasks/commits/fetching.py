"""Fetches a task's commits that this clone lacks, from wherever on the remote they may be.

A commit is always asked for by the id that the state records, so nothing else in these refs is used in its place.
"""

from __future__ import annotations

from turgit import log
from turgit.git import transfers
from turgit.model.task import Task, landing_of
from turgit.store.view import View
from turgit.tasks.commits import branch_names, own_commits

BACKUP_PREFIX = "refs/tur/backup/"
VERSIONS_PREFIX = "refs/tur/versions/"


def backup_ref(task: Task) -> str:
    """Return the ref that holds a task's backed-up commits. It has this name on the remote and in each clone."""
    return BACKUP_PREFIX + branch_names.safe_name(task)


def version_ref(task: Task, head: str) -> str:
    """Return the ref that keeps one completed version of a task's work for the tasks that were started on it."""
    return f"{VERSIONS_PREFIX}{branch_names.safe_name(task)}/{head}"


def fetch_commit(
    view: View, task: Task, commit: str, branch: str | None = None, seconds: float | None = None
) -> bool:
    """Return whether one of a task's commits is in this clone, after fetching it if it was not.

    It is looked for on the task's branch, in its backup, and among its kept versions.
    """
    repo = view.repo
    if repo.commit_of(commit):
        return True
    refs = own_commits.branches(view)
    if refs.remote is None:
        return False
    seconds = seconds or view.setting("sync.timeout")
    work = landing_of(task)
    branch = branch or (work["branch"] if work else task.get("branch"))
    if branch:
        transfers.fetch(refs, branch, seconds)
    for ref in (backup_ref(task), version_ref(task, commit)):
        if repo.commit_of(commit):
            return True
        failure = transfers.fetch_ref(refs, ref, ref, seconds)
        if failure:
            log.debug("can't fetch %s: %s", ref, failure.reason)
            return False
    return repo.commit_of(commit) is not None


def how_to_get(task: Task, branch: str | None) -> str:
    """Return the hint for commits that `fetch_commit` could not get."""
    return (
        f"neither its branch nor a backup of {task['task_id']} could be fetched with them. If the remote can be "
        f"reached, push them from the clone that has them: git push origin {branch or 'BRANCH'}"
    )
