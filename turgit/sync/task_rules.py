"""Merge rules for tasks: disputed leases, dependency cycles and started items. The remote's side wins."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from turgit.model.kind import DELIBERATE
from turgit.model.task import BLOCKED, CLOSED, IN_PROGRESS, PENDING, TASK, Task, holder_id, renewed_at
from turgit.sync import overlapping_claims
from turgit.sync.merge import Rules, Sides
from turgit.sync.three_way import Clash
from turgit.tasks import items
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import dependencies
from turgit.team.conflicts import NewConflict


class TaskRules(Rules[Task]):
    """The merge rules that tasks need beyond their declaration."""

    def is_contested(self, sides: Sides, base: Task | None, ours: Task, theirs: Task) -> bool:
        """Return whether one side renewed a lease while the other took the task as expired.

        Weights can't settle that. The remote's side must win, whichever it is, and the loser must be told.
        """
        if not base or not base["manifestation"] or base["status"] in CLOSED:
            return False
        if _was_renewed(base, theirs) and _was_taken(base, ours) and leases.hold(theirs, sides.tx.now):
            # The holder may have released the task here, while another clone pushed its renewal.
            author = sides.author(TASK.path(ours["task_id"]), TASK.merge.unit) or ""
            return author.lower() != _holder(base)
        return _was_renewed(base, ours) and _was_taken(base, theirs)

    def describe_lost_unit(self, doc_id: str, author: str | None, clash: Clash) -> NewConflict:
        """Return the conflict for a task that both clones claimed, handed over or closed."""
        ours = cast(Task, clash.lost)
        kept = cast(Task, clash.kept)
        loser, winner = holder_id(ours), holder_id(kept)
        remote_state = f"{kept['status']} with {winner}" if winner else kept["status"]
        is_claim = bool(loser) and _holder(ours) != _holder(kept)
        dropped = f"the change to {ours['status']}"
        if is_claim and ours["status"] in (IN_PROGRESS, BLOCKED):
            dropped = f"the claim of {loser}"
        message = f"{doc_id} is {remote_state} on the remote, so {dropped} is dropped"
        reason = "claim" if is_claim else "edit"
        return NewConflict(reason, TASK.name, doc_id, message, loser or author, clash.field, ours, kept)

    def owner(self, doc: Task) -> str | None:
        """Return the task's holder."""
        return holder_id(doc)

    def restore(self, sides: Sides, arrived: list[tuple[str, Task | None, Task | None]]) -> list[NewConflict]:
        """Break cycles, keep one started item per task, update blocked tasks, and resolve overlapping claims."""
        tx = sides.tx
        task_ids = [task_id for task_id, _, _ in arrived]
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
        dependencies.update_blocked(tx, [*task_ids, *(each.document for each in found)])
        return [*found, *overlapping_claims.resolve(sides)]


def _was_renewed(base: Task, side: Task) -> bool:
    """Return whether this side only renewed the holder's lease."""
    is_newer = renewed_at(side) != renewed_at(base)
    return is_newer and _holder(side) == _holder(base) and TASK.merge.weight(base, side) < DELIBERATE


def _was_taken(base: Task, side: Task) -> bool:
    """Return whether the holder lost the task on this side, other than by force or its own handover."""
    if _holder(side) == _holder(base) or side.get("overrides") != base.get("overrides"):
        return False
    packet = side["handover"]
    if packet and packet != base["handover"] and packet["from"].lower() == _holder(base):
        return False
    return TASK.merge.weight(base, side) == DELIBERATE


def _break_cycles(sides: Sides, task_ids: list[str], field: dependencies.Field) -> Iterator[NewConflict]:
    """Drop one link of each cycle, preferring a link that the remote lacks. Yield a conflict for each."""
    tx = sides.tx

    def on_remote(task: Task, other: str) -> bool:
        remote = sides.remote(TASK, task["task_id"])
        return remote is not None and other in map(str.lower, dependencies.links(remote, field))

    while chain := dependencies.cycle(tx, task_ids, field):
        edges = [(task, other) for key, other in pairwise(chain) if (task := tx.get(TASK, key))]
        task, other = next((edge for edge in edges if not on_remote(*edge)), edges[0])
        task_id = task["task_id"]
        dropped = next(link for link in dependencies.links(task, field) if link.lower() == other)
        tx.put(TASK, dependencies.without_link(task, field, other))
        message = f"{field} {dropped} of {task_id} is dropped, since it would close a cycle"
        yield NewConflict(
            "cycle", TASK.name, task_id, message, sides.author(TASK.path(task_id), (field,)), field, dropped
        )


def _holder(task: Task) -> str:
    return (holder_id(task) or "").lower()
