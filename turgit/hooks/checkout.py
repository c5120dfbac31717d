"""The checkout hook: says where the work stands on arriving in a branch."""

from __future__ import annotations

import os
from collections.abc import Sequence

from turgit.lifecycle import activity, git_events
from turgit.lifecycle.workspace import Workspace


def post_checkout(ws: Workspace, args: Sequence[str]) -> None:
    of_branch = (args[2] if len(args) > 2 else ws.env.get("PRE_COMMIT_CHECKOUT_TYPE", "1")) == "1"
    rebasing = any(
        os.path.isdir(os.path.join(ws.repo.git_dir, name)) for name in ("rebase-merge", "rebase-apply")
    )
    if of_branch and not rebasing:
        ws.run(git_events.on_arrival)
        # A worktree that was only just made is nobody's workplace yet.
        is_new = not (args[0] if args else ws.env.get("PRE_COMMIT_FROM_REF", "1")).strip("0")
        if not is_new and ws.identity.caller and ws.identity.caller.resolved_by != "new":
            activity.note(ws)
