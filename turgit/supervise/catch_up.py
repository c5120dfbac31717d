"""Builds the git command that brings the local trunk up to the remote's, for use in hints."""

from __future__ import annotations

import shlex

from turgit.git import working_tree
from turgit.git.branches import Branches


def command(refs: Branches) -> str:
    """Return the shell line with which a person brings the local trunk up to the remote's. Both must exist.

    It works in this worktree, wherever the trunk is checked out.
    """
    repo = refs.repo
    trunk = refs.require_trunk()
    remote = refs.remote or "origin"

    def has_local_commits(*filters: str) -> bool:
        tips = (str(refs.local(trunk)), f"^{refs.on_remote(trunk)}")
        return bool(repo.run("rev-list", "-1", *filters, *tips, "--").text)

    # A rebase would flatten merges, and replace the commits that landings have recorded.
    must_merge = has_local_commits("--merges") or has_local_commits("--grep=^Tur-Task: ")
    method = ("--no-rebase", "--ff", "--no-edit") if must_merge else ("--rebase",)
    pull = ("pull", *method, "--autostash", remote, trunk)
    place = working_tree.open_for_branch(repo, trunk)
    if place:
        folder = () if place.root == repo.root else ("-C", place.root)
        return shlex.join(("git", *folder, *pull))
    if not has_local_commits():
        return shlex.join(("git", "fetch", remote, f"{trunk}:{trunk}"))
    return f"{shlex.join(('git', 'switch', trunk))} && {shlex.join(('git', *pull))}"
