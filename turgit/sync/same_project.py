"""Checks that a remote's state belongs to this project. Merging another project's would publish both for good."""

from __future__ import annotations

import os
import re

from turgit import git, log
from turgit.errors import SyncError
from turgit.git import FETCHED_REF, Repo
from turgit.store import history
from turgit.store.store import Store
from turgit.sync import record, remote_config
from turgit.sync.remote import Remote, Timeouts

_MAX_COMMITS_COMPARED = 200


def require_same_project(store: Store, remote: Remote, theirs: str, patience: Timeouts) -> None:
    """Raise SyncError if the remote's state seems to belong to another project."""
    repo = store.repo
    ours = store.tip()
    if ours and repo.run("merge-base", ours, theirs).ok:
        return
    shared = remote_config.configured(repo)
    if shared and store.local.read(record.RECORD).get("tip"):
        reason = f"it has no history in common with the state that this clone shares through {shared.label}"
    elif _is_about_other_code(repo, remote, theirs, patience):
        reason = "its code has no commit in common with this clone's"
    else:
        log.debug("the two states have no common history, but nothing points to another project")
        return
    repo.run(*git.NO_HOOKS, "update-ref", "-d", FETCHED_REF)
    raise SyncError(
        f"the state on {remote.label} seems to be another project's: {reason}. Neither side has changed",
        f"check the name; or, to merge the two states and publish both: tur sync --remote {remote.label} --force",
        remote=remote.label,
        unrelated=True,
    )


def _is_about_other_code(repo: Repo, remote: Remote, theirs: str, patience: Timeouts) -> bool:
    """Return whether the remote names commits of its project's code, and none is related to ours."""
    if repo.head is None:
        return False
    trailer = f"--format=%(trailers:key={history.PROJECT_TRAILER},valueonly)"
    root_commits = repo.run(
        "log", "--max-parents=0", "--no-show-signature", trailer, theirs, "--"
    ).text.split()
    if _any_is_ours(repo, [*root_commits, *_ref_tips(repo, f"refs/remotes/{remote.name}/")]):
        return False
    branches = remote.other_refs(patience, "--heads").values()
    if os.path.exists(os.path.join(repo.common_dir, "shallow")):
        root_commits = []  # this clone would lack the first commit of its own project too
    if not (root_commits or branches):
        return False
    # A remote that holds only state has no branch of ours, but its claims name the commits that they began at.
    mentions = repo.run("grep", "-h", "-o", "-E", '"head": "[0-9a-f]+"', theirs, "--", "task").text
    if _any_is_ours(repo, [*branches, *re.findall("[0-9a-f]{40,}", mentions)]):
        return False
    return not (branches and remote.shares_history_with(repo.head, patience))


def _ref_tips(repo: Repo, prefix: str) -> list[str]:
    return repo.run(
        "for-each-ref", f"--count={_MAX_COMMITS_COMPARED}", "--format=%(objectname)", prefix
    ).text.split()


def _any_is_ours(repo: Repo, commits: list[str]) -> bool:
    """Return whether any commit shares history with a local branch. Just having it could be due to a fetch."""
    asked = "".join(f"{each}\n" for each in dict.fromkeys(commits) if each.isalnum())
    listing = repo.run("cat-file", "--batch-check", stdin=asked.encode(), env=git.NO_LAZY_FETCH).text
    present = [line.split()[0] for line in listing.splitlines() if " commit " in line]
    ours = [repo.head or "HEAD", *_ref_tips(repo, "refs/heads/")]
    return any(repo.run("merge-base", each, *ours).ok for each in present[:_MAX_COMMITS_COMPARED])
