"""The push gate: catches commits that skipped the commit gate, and pushes that would leak turgit's own refs."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence

from turgit import log
from turgit.errors import TurError, ValidationError
from turgit.git import OLD_SNAPSHOTS_REF
from turgit.hooks import activity
from turgit.hooks.git_hooks import role_gate
from turgit.runtime import sharing
from turgit.runtime.workspace import Workspace
from turgit.sync import mirror_guard
from turgit.tasks.claims import guard
from turgit.tasks.snapshots import storage


def pre_push(ws: Workspace, args: Sequence[str]) -> None:
    """Check the refs and commits that git is about to push."""
    updates = _read_updates(ws)
    role_gate.require_may_push(ws, [remote_ref for _, _, remote_ref, _ in updates])
    if any(update[0] == "refs/tur/snapshots" for update in updates):
        _refuse_old_snapshots(ws)
    mirror_guard.check(ws.repo, updates, args)
    code_updates = [
        update for update in updates if not any(ref.startswith("refs/tur/") for ref in update[::2])
    ]
    # Sync first, to learn of other clones' claims. But a sync must not overtake a push that carries the state
    # itself, as that of a mirror does.
    with sharing.briefly_synced(ws.store) if code_updates == updates else contextlib.nullcontext():
        _check_commits(ws, code_updates, args)


def _read_updates(ws: Workspace) -> list[list[str]]:
    """Return the local ref, local commit, remote ref and remote commit of each ref that is pushed."""
    updates = []
    if sys.stdin is not None and not sys.stdin.isatty():
        updates = [line.split() for line in os.fsdecode(sys.stdin.buffer.read()).splitlines()]
    pushed = ws.env.get("PRE_COMMIT_TO_REF") or ws.env.get("PRE_COMMIT_LOCAL_BRANCH")
    if pushed and not updates:  # the pre-commit framework has read stdin itself
        return [
            ["", pushed, ws.env.get("PRE_COMMIT_REMOTE_BRANCH", ""), ws.env.get("PRE_COMMIT_FROM_REF", "0")]
        ]
    return [update for update in updates if len(update) == 4]


def _check_commits(ws: Workspace, updates: list[list[str]], args: Sequence[str]) -> None:
    """Raise if a commit that the remote lacks changes a file which another agent has claimed."""
    pushed = [(new, old) for _, new, _, old in updates if new.strip("0")]  # a commit of zeros deletes the ref
    if not pushed:
        log.debug("the push has no commits to check")
        return
    remote = args[0] if args else ws.env.get("PRE_COMMIT_REMOTE_NAME", "")
    remote_branches = "--remotes"
    if remote and ws.repo.config(f"remote.{remote}.url"):
        remote_branches = f"--remotes={remote}"
    new_tips = [new for new, _ in pushed]
    old_tips = [old for _, old in pushed if old.strip("0") and ws.repo.commit_of(old)]
    ws.run(guard.check_commits, [*new_tips, "--not", remote_branches, *old_tips], made_here=True)
    activity.record(ws)


def _refuse_old_snapshots(ws: Workspace) -> None:
    """Stop a push of the snapshots that an earlier release stored, and move them to where no push reaches."""
    hint = "they have now been moved to a private store, so push again"
    try:
        with storage.opened(ws.repo, writing=True, check_old_ref=True):
            pass
    except (TurError, OSError) as error:
        ws.warn(f"warning: {error}")
    if ws.repo.commit_of(OLD_SNAPSHOTS_REF):
        hint = f"some could not be moved to the private store; to delete those: git update-ref -d {OLD_SNAPSHOTS_REF}"
    raise ValidationError(
        f"this push would publish snapshots of uncommitted work, in {OLD_SNAPSHOTS_REF}", hint
    )
