"""The push gate: catches what skipped the commit gate."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence

from turgit.lifecycle import activity, sharing
from turgit.lifecycle.workspace import Workspace
from turgit.tasks import guard


def pre_push(ws: Workspace, args: Sequence[str]) -> None:
    updates = [line.split() for line in _stdin().splitlines()]
    if not updates and (pushed := ws.env.get("PRE_COMMIT_TO_REF") or ws.env.get("PRE_COMMIT_LOCAL_BRANCH")):
        # The pre-commit framework has read stdin itself.
        updates = [
            ["", pushed, ws.env.get("PRE_COMMIT_REMOTE_BRANCH", ""), ws.env.get("PRE_COMMIT_FROM_REF", "0")]
        ]
    updates = [update for update in updates if len(update) == 4]
    own = [update for update in updates if not any(ref.startswith("refs/tur/") for ref in update[::2])]
    # It pulls first, to know of other clones' claims. But a push that carries the state itself, as a mirror's
    # does, must not be overtaken.
    with sharing.briefly_synced(ws.store) if own == updates else contextlib.nullcontext():
        _judge(ws, own, args)


def _judge(ws: Workspace, updates: list[list[str]], args: Sequence[str]) -> None:
    if code := [(new, old) for _, new, _, old in updates if new.strip("0")]:
        remote = args[0] if args else ws.env.get("PRE_COMMIT_REMOTE_NAME", "")
        known = f"--remotes={remote}" if remote and ws.repo.config(f"remote.{remote}.url") else "--remotes"
        there = [old for _, old in code if old.strip("0") and ws.repo.commit_of(old)]
        ws.run(guard.check_commits, [*(new for new, _ in code), "--not", known, *there])
        activity.note(ws)


def _stdin() -> str:
    return "" if sys.stdin is None or sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())
