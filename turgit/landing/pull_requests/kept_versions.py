"""Keeps the completed versions of a task on the remote, while a task that was started on it has not landed.

If a version is withdrawn, its backup or branch is replaced or deleted. The clone that lands the dependant still needs
that version, to take its code out. Only commits that the remote has had already are pushed here.
"""

from __future__ import annotations

from collections.abc import Iterable

from turgit import git, log
from turgit.git import Repo, transfers
from turgit.model.landing import LANDED
from turgit.model.task import OPEN, TASK, Task, landing_of
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks.commits import branch_names, fetching, landing_state, own_commits

_TIMEOUT_SECONDS = 120


def keep(ws: WorkspaceProtocol, task: Task) -> bool:
    """Push the needed versions of a task, and of the tasks beneath it. Return False if a retry may keep more."""
    remote = ws.run(query(own_commits.branches)).remote
    for ref, head in ws.run(_to_keep, task).items() if remote else ():
        failure = transfers.try_push(
            ws.repo, remote or "", f"{head}:{ref}", _TIMEOUT_SECONDS, ["--no-verify"]
        )
        log.debug("keeping %s: %s", ref, failure)
        if failure is None:
            ws.repo.run(*git.NO_HOOKS, "update-ref", ref, head)
        elif failure.cause in transfers.TRANSIENT:
            return False
    return True


def release(ws: WorkspaceProtocol, everyones: bool = False) -> None:
    """Delete the kept versions that no task needs any more: those that this clone knows of, or everyone's."""
    refs = ws.run(query(own_commits.branches))
    if refs.remote is None:
        return
    if everyones:
        pattern = f"{fetching.VERSIONS_PREFIX}*"
        transfers.fetch_ref(refs, pattern, pattern, ws.run(query(lambda view: view.setting("sync.timeout"))))
    for ref in ws.run(_unneeded):
        failure = transfers.try_push(ws.repo, refs.remote, f":{ref}", _TIMEOUT_SECONDS, ["--no-verify"])
        log.debug("deleting %s: %s", ref, failure)
        if failure is None:
            ws.repo.run(*git.NO_HOOKS, "update-ref", "-d", ref)


@query
def _to_keep(view: View, task: Task) -> dict[str, str]:
    """Return the refs to push, each with its commit."""
    heads = {
        fetching.version_ref(owner, head): (owner, head)
        for owner in (task, *landing_state.started_on(view, task))
        for head in _heads_of(owner)
    }
    if not heads:
        return {}
    needed = _beneath_unlanded(view)
    kept = _kept(view.repo)
    return {
        ref: head
        for ref, (owner, head) in heads.items()
        if ref not in kept and branch_names.safe_name(owner) in needed and _was_pushed(view, head)
    }


@query
def _unneeded(view: View) -> list[str]:
    """Return the kept refs that no task needs. A task that this clone has not heard of yet may still be needed."""
    kept = _kept(view.repo)
    needed = _beneath_unlanded(view) if kept else set()
    owners = {ref: ref.split("/")[-2] for ref in kept}
    return [ref for ref, owner in owners.items() if owner not in needed and _has_ended(view, owner)]


def _has_ended(view: View, task_id: str) -> bool:
    """Return whether a task has landed or was cancelled. Until then, another clone may be starting a task on it."""
    task = view.get(TASK, task_id)
    return task is not None and task["status"] not in OPEN and landing_state.is_final(task)


def _heads_of(task: Task) -> Iterable[str]:
    """Return the last commit of each version of a task that has been withdrawn, or still may be."""
    work = landing_of(task)
    return [*task.get("former_heads", ()), *([work["head"]] if work and work["state"] != LANDED else [])]


def _beneath_unlanded(view: View) -> set[str]:
    """Return the names, as refs have them, of the tasks that an open or unlanded task was started on."""
    waiting = [task for status in OPEN for task in view.scan(TASK, status=status)]
    waiting += landing_state.possibly_unlanded(view)
    return {
        branch_names.safe_name(other) for task in waiting for other in landing_state.started_on(view, task)
    }


def _kept(repo: Repo) -> list[str]:
    return repo.run("for-each-ref", "--format=%(refname)", fetching.VERSIONS_PREFIX).text.split()


def _was_pushed(view: View, commit: str) -> bool:
    """Return whether this clone has a commit, and has seen it in a backup or on a branch of the remote."""
    places = (fetching.BACKUP_PREFIX, f"refs/remotes/{own_commits.branches(view).remote}/")
    return bool(view.repo.run("for-each-ref", "--count=1", f"--contains={commit}", *places).text)
