"""Keeps a runner's worker from moving the trunk, and its reviewer or planner from changing any branch."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from turgit.git import branches
from turgit.runtime import assignments, roles
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View

_HEADS = "refs/heads/"


def require_may_change(ws: Workspace, branch: str | None, verb: str) -> None:
    """Raise NotAllowedError if the caller is a runner's agent that may not `verb` this branch, as in "commit to"."""
    assignment = ws.identity.assignment
    if assignment is None:
        return
    if assignment.role != "worker":
        raise roles.refusal(assignment, f"{verb} {branch or 'a detached HEAD'}")
    if branch and branch == ws.run(_trunk):
        hint = f"work in the worktree that you were started in: {roles.AFTER_COMPLETION}"
        raise roles.refusal(assignment, f"{verb} the trunk, {branch}", hint)


def require_may_push(ws: Workspace, remote_refs: Sequence[str]) -> None:
    """Raise NotAllowedError if the caller's role doesn't allow a push to one of these refs."""
    for ref in remote_refs:
        require_may_change(ws, ref.removeprefix(_HEADS), "push to")


def reference_transaction(ws: Workspace, args: Sequence[str]) -> None:
    """Check the refs that git is about to update. Stdin gives the old value, new value and name of each."""
    if ws.identity.assignment is None:
        if not ws.identity.is_agent():  # from a harness's sandbox, a live runner would seem dead
            assignments.forget_ended(ws.store.local)  # a runner that was killed has left this hook behind
        return
    words = os.fsdecode(sys.stdin.buffer.read()).split()
    for old, new, ref in zip(words[::3], words[1::3], words[2::3], strict=False):
        if ref == "ORIG_HEAD":
            # A merge writes this first. Refusing only the branch's update would leave the merged files behind.
            if any(name.startswith("GITHEAD_") for name in ws.env):
                require_may_change(ws, ws.repo.branch, "merge into")
        elif _moves(ws, old, new, ref):
            require_may_change(ws, ref.removeprefix(_HEADS), "move")


def _moves(ws: Workspace, old: str, new: str, ref: str) -> bool:
    """Return whether an update changes a ref's value. `git gc` also reports the refs that it only packs."""
    if new.strip("0"):
        return new != ws.repo.commit_of(ref)
    try:
        with open(os.path.join(ws.repo.common_dir, "packed-refs"), "rb") as packed:
            return os.fsencode(f"{old} {ref}\n") not in packed
    except OSError:
        return True


@query
def _trunk(view: View) -> str | None:
    return branches.Branches(view.repo, view.setting("landing.trunk")).trunk
