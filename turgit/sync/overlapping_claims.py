"""Gives each file one holder again after a merge. A claim that the remote already had wins."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import cast

from turgit import log, text
from turgit.git import path_patterns
from turgit.model.task import BLOCKED, TASK, Task, holder_id
from turgit.sync.merge import Sides
from turgit.tasks import transitions
from turgit.tasks.claims import leases
from turgit.tasks.claims.leases import Hold
from turgit.team.conflicts import NewConflict

_BEFORE_ANY_EXPIRY = -math.inf


def _find_overlap(sides: Sides, files: Callable[[str], list[str]]) -> tuple[Hold, Hold, str] | None:
    """Return (older hold, newer hold, path) for two agents' claims on one file, or None.

    Expired holds count, since a clone with a slower clock still sees them as live.
    """
    claimed = (task for task in sides.tx.scan(TASK, claimed="yes") if task["status"] != BLOCKED)
    holds = sorted(
        filter(None, (leases.hold(task, _BEFORE_ANY_EXPIRY) for task in claimed)), key=lambda hold: hold.since
    )
    # Comparing globs is slow, and the remote's own claims have been compared already.
    local = [hold for hold in holds if not _is_as_on_remote(sides, hold)]
    matcher = leases.Guards(holds).matcher
    for ours in local:
        near = {
            each.task["task_id"]: each
            for target in ours.task["target_files"]
            for _, each in matcher.near(target)
        }
        for other in (each for each in near.values() if each.agent_id.lower() != ours.agent_id.lower()):
            older, newer = (ours, other) if ours.since < other.since else (other, ours)
            targets = (
                leases.exclusive_targets(sides.tx, older.task),
                leases.exclusive_targets(sides.tx, newer.task),
            )
            path = path_patterns.overlap(*targets, files)
            if not path:
                continue
            if path_patterns.overlap(*targets):
                return older, newer, path
            # Only a new file matches both claims. That evicts neither, if this clone had granted both.
            if not (_was_known_here(sides, ours) and _was_known_here(sides, other)):
                return older, newer, path
    return None


def _was_known_here(sides: Sides, hold: Hold) -> bool:
    """Return whether this clone had the claim, with the same holder and targets, before the merge."""
    before = cast("Task | None", sides.at_commit(sides.tx.commit, TASK.path(hold.task["task_id"])))
    return bool(
        before
        and before["status"] != BLOCKED
        and (holder_id(before), before["target_files"]) == (holder_id(hold.task), hold.task["target_files"])
    )


def _remote_hold(sides: Sides, hold: Hold) -> Hold | None:
    """Return the same agent's hold on the task in the remote's state, or None."""
    task = sides.remote(TASK, hold.task["task_id"])
    if not task or task["status"] == BLOCKED:
        return None
    remote_hold = leases.hold(task, _BEFORE_ANY_EXPIRY)
    return remote_hold if remote_hold and remote_hold.agent_id == hold.agent_id else None


def _is_as_on_remote(sides: Sides, hold: Hold) -> bool:
    """Return whether the claim is unchanged here, or is live on the remote with the same targets."""
    task_id = hold.task["task_id"]
    if task_id not in sides.tx.changed_tasks and TASK.path(task_id) not in sides.local_paths:
        return True
    remote_hold = _remote_hold(sides, hold)
    return bool(
        remote_hold
        and remote_hold.until > sides.tx.now
        and remote_hold.task["target_files"] == hold.task["target_files"]
    )


def resolve(sides: Sides) -> Iterator[NewConflict]:
    """Evict or narrow the loser of each pair of overlapping claims, and yield the conflicts to record."""
    tx = sides.tx
    files = leases.known_files(tx)

    def confirmed(hold: Hold) -> list[str] | None:
        """Return the hold's targets on the remote, or None if the remote doesn't have the hold."""
        remote_hold = _remote_hold(sides, hold)
        return remote_hold.task["target_files"] if remote_hold else None

    def rank(hold: Hold, other: Hold) -> tuple[bool, bool]:
        """Rank a live hold first, and then one whose overlapping targets the remote has confirmed."""
        confirmed_overlap = path_patterns.overlap(confirmed(hold) or [], other.task["target_files"], files)
        return hold.until > tx.now, bool(confirmed_overlap)

    while overlap := _find_overlap(sides, files):
        older, newer, path = overlap
        winner, loser = (newer, older) if rank(newer, older) > rank(older, newer) else (older, newer)
        task = loser.task
        task_id = task["task_id"]
        log.debug("%s wins %s over %s", winner.task["task_id"], path, task_id)
        taken = f"{path} is claimed by {winner.describe(tx.now)}"
        known = confirmed(loser)
        clashing = [
            each
            for each in task["target_files"]
            if path_patterns.overlap([each], winner.task["target_files"], files)
        ]
        if loser.until <= tx.now:
            transitions.evict(tx, task, "its lease ran out")
        elif known is not None and clashing and not set(clashing) & set(known):
            # Only the targets are new. They go, and the confirmed claim stays.
            tx.put(TASK, task | {"target_files": [t for t in task["target_files"] if t not in clashing]})
            message = f"{taken}, so {task_id} no longer names {text.list_first(clashing)}"
            author = sides.author(TASK.path(task_id), ("target_files",))
            yield NewConflict("edit", TASK.name, task_id, message, author, "target_files", clashing)
        else:
            transitions.evict(tx, task, f"{path} is claimed by {winner.agent_id}")
            message = f"{taken}, so {loser.agent_id} loses {task_id}"
            lost = TASK.blank | {
                "status": task["status"],
                "manifestation": task["manifestation"],
                "handover": task["handover"],
            }
            kept = winner.task["manifestation"]
            yield NewConflict(
                "claim", TASK.name, task_id, message, loser.agent_id, "manifestation", lost, kept
            )
