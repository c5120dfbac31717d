"""The forge and the remote's branches, as publishing needs them: a failure is a `ForgeError`."""

from __future__ import annotations

from turgit.errors import ForgeError
from turgit.forges import registry
from turgit.forges.base import Forge
from turgit.git import NO_HOOKS, host_errors, transfers
from turgit.git.branches import Branches
from turgit.git.host_errors import Cause, Failure
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.commits import own_commits
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

_REMEDIES = {
    **host_errors.ACCESS_REMEDIES,
    Cause.SECRET: "revoke the secret, and rewrite the task's commits so that none contains it",
    Cause.OWN_HOOK: "fix what this clone's pre-push hook reports",
    Cause.PROTECTED: "let this account push to the task's branch, or choose other names with worktree.branch",
}


@query
def connect(view: View) -> Forge:
    """Return the forge of the project's remote."""
    return registry.connect(view.repo, own_commits.branches(view).remote, view.setting("forge.type"))


def fetch(refs: Branches, *branches: str) -> Branches:
    """Fetch some branches, and return a fresh snapshot. One that the remote lacks loses its remote-tracking branch."""
    for branch in dict.fromkeys(branches):
        tracking = f"refs/remotes/{refs.remote}/{branch}"
        failure = transfers.fetch_ref(refs, f"refs/heads/{branch}", tracking, GIT_TIMEOUT_SECONDS)
        if failure:
            raise _as_error(refs, f"can't fetch {branch}", failure)
    return refs.again()


def fetch_pull_head(refs: Branches, number: int) -> str | None:
    """Fetch the commit that the forge keeps for a pull request, and return it. None if the forge has none."""
    copy = f"refs/tur/pull/{number}"
    failure = transfers.fetch_ref(refs, f"refs/pull/{number}/head", copy, GIT_TIMEOUT_SECONDS)
    if failure:
        raise _as_error(refs, f"can't fetch the commits of #{number}", failure)
    head = refs.repo.commit_of(copy)
    refs.repo.run(*NO_HOOKS, "update-ref", "-d", copy)
    return head


def push(refs: Branches, commit: str, branch: str, replaces: str | None) -> None:
    """Push a commit to a branch. With `replaces` it is forced, but only while the branch is at that commit."""
    ref = f"refs/heads/{branch}"
    flags = [f"--force-with-lease={ref}:{replaces}"] if replaces else []
    failure = transfers.try_push(refs.repo, refs.remote or "", f"{commit}:{ref}", GIT_TIMEOUT_SECONDS, flags)
    if failure is None:
        # In a clone of a single branch, git doesn't do this itself.
        refs.repo.run("update-ref", f"refs/remotes/{refs.remote}/{branch}", commit)
        return
    if fetch(refs, branch).on_remote(branch) != refs.on_remote(branch):
        failure = failure._replace(cause=Cause.RACE)
    raise _as_error(refs, f"can't push {branch}", failure)


def _as_error(refs: Branches, what: str, failure: Failure) -> ForgeError:
    message = f"{what}: {failure.reason}"
    if failure.cause in transfers.TRANSIENT or "cannot lock ref" in failure.reason:
        return ForgeError(message, "try again", retry_seconds=0)
    remedy = _REMEDIES.get(failure.cause, "follow the server's message")
    error = ForgeError(message, remedy.format(remote=refs.remote, action="write to"))
    if failure.cause in host_errors.ACCESS_REMEDIES and failure.cause is not Cause.REFUSED:
        error.details["http_status"] = 401
    elif failure.cause in (Cause.SECRET, Cause.OWN_HOOK):
        error.details["check"] = "push"
    return error
