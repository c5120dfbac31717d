"""Whether a remote's state is this project's. Merging another's would publish both, and can't be taken back."""

from __future__ import annotations

import os
import re

from turgit import git
from turgit.errors import SyncError
from turgit.git import FETCHED_REF, Repo
from turgit.store import history
from turgit.store.store import Store
from turgit.sync import record
from turgit.sync import remote as remotes
from turgit.sync.remote import Patience, Remote

_MOST_COMPARED = 200


def require(store: Store, remote: Remote, theirs: str, patience: Patience) -> None:
    repo, ours = store.repo, store.tip()
    if ours and repo.run("merge-base", ours, theirs).ok:
        return
    shared = remotes.configured(repo)
    if shared and store.local.read(record.NAME).get("tip"):
        why = f"it has no history in common with the state that this clone shares through {shared.label}"
    elif _is_about_other_code(repo, remote, theirs, patience):
        why = "its code has no commit in common with this clone's"
    else:
        return
    repo.run(*git.NO_HOOKS, "update-ref", "-d", FETCHED_REF)
    raise SyncError(
        f"the state on {remote.label} seems to be another project's: {why}. Neither side has changed",
        f"check the name; or, to merge the two states and publish both: tur sync --remote {remote.label} --force",
        remote=remote.label,
        unrelated=True,
    )


def is_refusal(error: SyncError) -> bool:
    return "unrelated" in error.details


def _is_about_other_code(repo: Repo, remote: Remote, theirs: str, patience: Patience) -> bool:
    """True if something says which code the state belongs to, and nothing links that to ours."""
    if repo.head is None:
        return False
    trailer = f"--format=%(trailers:key={history.PROJECT_TRAILER},valueonly)"
    named = repo.run("log", "--max-parents=0", "--no-show-signature", trailer, theirs, "--").text.split()
    if _any_is_ours(repo, [*named, *_tips(repo, f"refs/remotes/{remote.name}/")]):
        return False
    branches = remote.branch_tips(patience)
    if os.path.exists(os.path.join(repo.common_dir, "shallow")):
        named = []  # this clone would lack the first commit of its own project too
    if not (named or branches):
        return False
    # A remote that holds only state has no branch of ours, but its claims name the commits that they began at.
    mentions = repo.run("grep", "-h", "-o", "-E", '"head": "[0-9a-f]+"', theirs, "--", "task").text
    if _any_is_ours(repo, [*branches, *re.findall("[0-9a-f]{40,}", mentions)]):
        return False
    return not (branches and remote.has_some_of(repo.head, patience))


def _tips(repo: Repo, prefix: str) -> list[str]:
    return repo.run(
        "for-each-ref", f"--count={_MOST_COMPARED}", "--format=%(objectname)", prefix
    ).text.split()


def _any_is_ours(repo: Repo, commits: list[str]) -> bool:
    """Whether one of these shares history with a local branch. Merely having it could be due to a fetch."""
    asked = "".join(f"{each}\n" for each in dict.fromkeys(commits) if each.isalnum())
    listing = repo.run("cat-file", "--batch-check", stdin=asked.encode(), env=git.NEVER_LAZY).text
    present = [line.split()[0] for line in listing.splitlines() if " commit " in line]
    ours = [repo.head or "HEAD", *_tips(repo, "refs/heads/")]
    return any(repo.run("merge-base", each, *ours).ok for each in present[:_MOST_COMPARED])
