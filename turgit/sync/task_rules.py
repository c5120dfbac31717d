"""Makes the rules of tasks hold again after a merge. What the remote already had stands."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import cast

from turgit import text
from turgit.git import path_patterns
from turgit.model.kind import DELIBERATE
from turgit.model.task import BLOCKED, CLOSED, IN_PROGRESS, PENDING, TASK, Task, holder_id, renewed_at
from turgit.sync.merge import Rules, Sides
from turgit.sync.three_way import Clash
from turgit.tasks import items, transitions
from turgit.tasks.claims import leases
from turgit.tasks.claims.leases import Hold
from turgit.tasks.dependencies import dependencies
from turgit.team.conflicts import Found


class TaskRules(Rules):
    def is_contested(self, sides: Sides, base: Task | None, ours: Task, theirs: Task) -> bool:
        return _is_contested(sides, base, ours, theirs)

    def describe_lost_unit(self, doc_id: str, author: str | None, clash: Clash) -> Found:
        return _lost(doc_id, author, clash)

    def owner(self, doc: Task) -> str | None:
        return holder_id(doc)

    def restore(self, sides: Sides, arrived: list[tuple[str, Task | None, Task | None]]) -> list[Found]:
        tx, task_ids = sides.tx, [task_id for task_id, _, _ in arrived]
        # A new cycle must pass through a task whose links the remote changed.
        relinked = [
            task_id
            for task_id, ours, theirs in arrived
            if theirs and not (ours and all(theirs[name] == ours[name] for name in dependencies.LINKS))
        ]
        found = [each for field in dependencies.LINKS for each in _break_cycles(sides, relinked, field)]
        for task in filter(None, (tx.index.get(TASK, task_id) for task_id in task_ids)):
            started = [item for item in task["work_items"] if item["status"] == IN_PROGRESS]
            for item in started[1:]:
                task = tx.put(TASK, items.replaced(task, items.with_status(item, PENDING)))
        dependencies.settle(tx, [*task_ids, *(each.document for each in found)])
        return [*found, *one_a_file(sides)]


def _break_cycles(sides: Sides, task_ids: list[str], field: dependencies.Field) -> Iterator[Found]:
    tx = sides.tx

    def on_remote(task: Task, other: str) -> bool:
        remote = sides.remote(TASK, task["task_id"])
        return remote is not None and other in map(str.lower, dependencies.links(remote, field))

    while chain := dependencies.cycle(tx, task_ids, field):
        edges = [(task, other) for key, other in pairwise(chain) if (task := tx.get(TASK, key))]
        task, other = next((edge for edge in edges if not on_remote(*edge)), edges[0])
        task_id, links = task["task_id"], dependencies.links(task, field)
        dropped = next(link for link in links if link.lower() == other)
        tx.put(TASK, dependencies.without_link(task, field, other))
        message = f"{field} {dropped} of {task_id} is dropped, since it would close a cycle"
        yield Found(
            "cycle", TASK.name, task_id, message, sides.author(TASK.path(task_id), (field,)), field, dropped
        )


# Gives each file one holder again, after a merge. A claim that the remote had stands.


_EVER = -math.inf


def _double(sides: Sides, files: Callable[[str], list[str]]) -> tuple[Hold, Hold, str] | None:
    """(older, newer, path). Expired holds count, since a clone with a slower clock still sees them."""
    claimed = (task for task in sides.tx.scan(TASK, claimed="yes") if task["status"] != BLOCKED)
    guards = sorted(filter(None, (leases.hold(task, _EVER) for task in claimed)), key=lambda hold: hold.since)
    # Comparing globs is dear, and the remote's own claims have been compared already.
    local = [hold for hold in guards if not _is_as_on_remote(sides, hold)]
    matcher = leases.Guards(guards).matcher
    for ours in local:
        near = {
            each.task["task_id"]: each
            for target in ours.task["target_files"]
            for _, each in matcher.near(target)
        }
        for other in (each for each in near.values() if each.agent_id.lower() != ours.agent_id.lower()):
            older, newer = (ours, other) if ours.since < other.since else (other, ours)
            targets = leases.locked(sides.tx, older.task), leases.locked(sides.tx, newer.task)
            # A file that has appeared where two claims meet evicts neither, if they were granted side by side.
            if (path := path_patterns.overlap(*targets, files)) and (
                path_patterns.overlap(*targets)
                or not (_was_known_here(sides, ours) and _was_known_here(sides, other))
            ):
                return older, newer, path
    return None


def _was_known_here(sides: Sides, hold: Hold) -> bool:
    before = cast("Task | None", sides.at_commit(sides.tx.commit, TASK.path(hold.task["task_id"])))
    return bool(
        before
        and before["status"] != BLOCKED
        and (holder_id(before), before["target_files"]) == (holder_id(hold.task), hold.task["target_files"])
    )


def _on_remote(sides: Sides, hold: Hold) -> Hold | None:
    remote = sides.remote(TASK, hold.task["task_id"])
    there = leases.hold(remote, _EVER) if remote and remote["status"] != BLOCKED else None
    return there if there and there.agent_id == hold.agent_id else None


def _is_as_on_remote(sides: Sides, hold: Hold) -> bool:
    if (
        hold.task["task_id"] not in sides.tx.changed_tasks
        and TASK.path(hold.task["task_id"]) not in sides.local_paths
    ):
        return True
    there = _on_remote(sides, hold)
    return bool(
        there and there.until > sides.tx.now and there.task["target_files"] == hold.task["target_files"]
    )


def one_a_file(sides: Sides) -> Iterator[Found]:
    tx, files = sides.tx, leases.known_files(sides.tx)

    def confirmed(hold: Hold) -> list[str] | None:
        """The targets that the remote knows this hold to guard."""
        there = _on_remote(sides, hold)
        return there.task["target_files"] if there else None

    def rank(hold: Hold, other: Hold) -> tuple[bool, bool]:
        return hold.until > tx.now, bool(
            path_patterns.overlap(confirmed(hold) or [], other.task["target_files"], files)
        )

    while double := _double(sides, files):
        older, newer, path = double
        winner, loser = (newer, older) if rank(newer, older) > rank(older, newer) else (older, newer)
        task, taken = loser.task, f"{path} is claimed by {winner.describe(tx.now)}"
        task_id, known = task["task_id"], confirmed(loser)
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
            message = f"{taken}, so {task_id} no longer names {text.some(clashing)}"
            author = sides.author(TASK.path(task_id), ("target_files",))
            yield Found("edit", TASK.name, task_id, message, author, "target_files", clashing)
        else:
            transitions.evict(tx, task, f"{path} is claimed by {winner.agent_id}")
            message = f"{taken}, so {loser.agent_id} loses {task_id}"
            lost = TASK.blank | {
                "status": task["status"],
                "manifestation": task["manifestation"],
                "handover": task["handover"],
            }
            kept = winner.task["manifestation"]
            yield Found("claim", TASK.name, task_id, message, loser.agent_id, "manifestation", lost, kept)


# A task's status and holder, when both clones changed them.


def _is_contested(sides: Sides, base: Task | None, ours: Task, theirs: Task) -> bool:
    """Whether one side renewed a lease that the other took for expired, and acted on.

    Weights can't settle that. The remote's side must stand, whichever it is, and the loser must be told.
    """
    if not base or not base["manifestation"] or base["status"] in CLOSED:
        return False
    holder = _holder(base)

    def renewed(side: Task) -> bool:
        moved = renewed_at(side) != renewed_at(base)
        return moved and _holder(side) == holder and TASK.merge.weight(base, side) < DELIBERATE

    def taken(side: Task) -> bool:
        forced = side.get("overrides") != base.get("overrides")
        passed_on = (
            (packet := side["handover"]) and packet != base["handover"] and packet["from"].lower() == holder
        )
        return not (forced or passed_on or _holder(side) == holder) and (
            TASK.merge.weight(base, side) == DELIBERATE
        )

    if renewed(theirs) and taken(ours) and leases.hold(theirs, sides.tx.now):
        # The holder may have let go of it here, while a renewal went out from another clone.
        author = sides.author(TASK.path(ours["task_id"]), TASK.merge.unit) or ""
        return author.lower() != holder
    return renewed(ours) and taken(theirs)


def _holder(task: Task) -> str:
    return (holder_id(task) or "").lower()


def _lost(task_id: str, author: str | None, clash: Clash) -> Found:
    """Both clones claimed, handed over or closed one task."""
    ours: Task = clash.lost
    kept: Task = clash.kept
    loser, winner = (holder_id(side) for side in (ours, kept))
    there = f"{kept['status']}{f' with {winner}' if winner else ''}"
    is_claim = bool(loser) and _holder(ours) != _holder(kept)
    what = (
        f"the claim of {loser}"
        if is_claim and ours["status"] in (IN_PROGRESS, BLOCKED)
        else f"the change to {ours['status']}"
    )
    message = f"{task_id} is {there} on the remote, so {what} is dropped"
    return Found(
        "claim" if is_claim else "edit", TASK.name, task_id, message, loser or author, clash.field, ours, kept
    )
