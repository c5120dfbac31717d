"""Keeps a task's unfinished commits on the remote, under a ref outside `refs/heads`, where they start no CI."""

from __future__ import annotations

import os

from turgit import git, log, text
from turgit.git import Repo, host_errors, transfers
from turgit.landing.pull_requests import kept_versions
from turgit.model.landing import LANDED
from turgit.model.task import CANCELLED, TASK, Task, is_published, landing_of
from turgit.privacy import outgoing
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks.commits import fetching, own_commits
from turgit.worktrees import pushed_work

_TIMEOUT_SECONDS = 120
_PATCH = (
    "--format=%B",
    "--patch",
    "--text",
    "--unified=0",
    "--diff-merges=remerge",
    "--no-ext-diff",
    "--no-textconv",
)


def push(ws: WorkspaceProtocol, task: Task, tip: str) -> str | None:
    """Back up a task's commits. Return the reason if that is refused. Raise `OSError` if a retry may work."""
    repo = ws.repo
    refs = ws.run(query(own_commits.branches))
    ref = fetching.backup_ref(task)
    previous = repo.commit_of(ref)
    if not kept_versions.keep(ws, task):
        raise OSError(f"{refs.remote} can't be reached")
    public = [f"--remotes={refs.remote}", *filter(None, [previous])]
    new = repo.must("rev-list", tip, "--not", *public, "--").text.split()
    if not new:
        return None
    local_trunk = refs.local(refs.trunk)
    if local_trunk and repo.run("merge-base", tip, local_trunk).text in new:
        return f"it is built on commits of your {refs.trunk} that {refs.remote} lacks"
    if _has_secret(repo, tip, public):
        return "one of its commits has what looks like a secret"
    failure = _send(repo, refs.remote or "", f"{tip}:{ref}", f"--force-with-lease={ref}:{previous or ''}")
    if failure is None:
        repo.run("update-ref", ref, tip)
        kept_versions.keep(ws, task)  # this push may be the first with the work beneath the task
        return None
    # Either another clone has taken the task over, or an earlier push of ours arrived without an answer.
    theirs = ws.run(pushed_work.fetch_backup, task)
    if theirs and not pushed_work.has_contained(repo, task.get("branch") or "", theirs):
        repo.run("update-ref", *([ref, previous] if previous else ["-d", ref]))
        return "another clone has backed up other commits for it"
    if theirs != previous or failure.cause in transfers.TRANSIENT:
        raise OSError(failure.reason)
    return f"{refs.remote} refuses {ref}: {text.one_line(failure.reason, 300)}"


def _has_secret(repo: Repo, tip: str, public: list[str]) -> bool:
    """Return whether the new commits' messages or added lines have a secret, even one that a later commit removes."""
    markers = ("--output-indicator-new=\1", "--output-indicator-old=\2", "--no-color", "--no-show-signature")
    patches = os.fsdecode(repo.must("log", *_PATCH, *markers, tip, "--not", *public, "--").data)
    lines = (line.removeprefix("\1") for line in patches.split("\n") if not line.startswith(("\2", "@@ ")))
    added = text.without_colours("\n".join(lines))
    return outgoing.mask(added) != added


def _send(repo: Repo, remote: str, refspec: str, *flags: str) -> host_errors.Failure | None:
    """Push without the project's pre-push hook, which may run its tests."""
    return transfers.try_push(repo, remote, refspec, _TIMEOUT_SECONDS, ["--no-verify", *flags])


def drop(ws: WorkspaceProtocol, task: Task) -> None:
    """Delete a task's backup, if this clone has pushed or fetched one. After a failure, a later call tries again."""
    ref = fetching.backup_ref(task)
    remote = ws.run(query(own_commits.branches)).remote
    if remote and ws.repo.commit_of(ref) and kept_versions.keep(ws, task):
        failure = _send(ws.repo, remote, f":{ref}")
        log.debug("deleting %s: %s", ref, failure)
        if failure is None:
            ws.repo.run(*git.NO_HOOKS, "update-ref", "-d", ref)


def drop_finished(ws: WorkspaceProtocol) -> None:
    """Delete the backups of landed, cancelled and published work, whichever clone has pushed them."""
    remote = ws.run(query(own_commits.branches)).remote or ""
    command = ("ls-remote", "--", remote, f"{fetching.BACKUP_PREFIX}*")
    listing = ws.repo.run(*command, env=host_errors.NEVER_PROMPT, timeout=_TIMEOUT_SECONDS)
    names = [ref.removeprefix(fetching.BACKUP_PREFIX) for ref in listing.text.split()[1::2]]
    for task in ws.run(_tasks_named, names):
        tip = ws.run(pushed_work.fetch_backup, task) if is_finished(task) else None
        if tip and is_finished(task, tip):
            drop(ws, task)


def is_finished(task: Task, tip: str | None = None) -> bool:
    """Return whether a task is landed, cancelled or published, so that its backup at `tip` is no longer needed."""
    work = landing_of(task)
    if task["status"] == CANCELLED or (work and work["state"] == LANDED):
        return True
    # A backup that was not published may be another clone's rework, of which this clone has not heard yet.
    return is_published(task) and (tip is None or tip in task["pull_request"]["heads"])


def backed_up_tasks(ws: WorkspaceProtocol) -> list[Task]:
    """Return the tasks whose backup this clone has pushed or fetched."""
    names = ws.repo.run("for-each-ref", "--format=%(refname:lstrip=3)", fetching.BACKUP_PREFIX).text.split()
    return ws.run(_tasks_named, names)


@query
def _tasks_named(view: View, names: list[str]) -> list[Task]:
    return list(filter(None, (view.get(TASK, name) for name in names)))
