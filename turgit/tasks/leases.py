"""Leases: who holds a task, until when, and which files that guards."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from turgit import times
from turgit.code import paths
from turgit.model.kind import Doc
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    TASK,
    Lease,
    Task,
    expiry,
    lease_seconds,
    open_packet,
    recipient,
)
from turgit.store.view import View
from turgit.team import agents, coordinator

if TYPE_CHECKING:
    from turgit.model.results import Holder
    from turgit.store.transaction import Transaction

_RENEW_WHEN_SPENT = 1 / 3


class Hold(NamedTuple):
    """A live lease, or a handover that is kept for its recipient."""

    task: Task
    agent_id: str
    since: float
    until: float

    @property
    def details(self) -> Doc:
        """For an error that this hold is the cause of."""
        return {"task_id": self.task["task_id"], "holder": self.agent_id}

    def describe(self, now: float) -> str:
        return f"{self.agent_id} ({self.task['task_id']}, {times.span(self.until - now)} left)"


def hold(task: Task, now: float) -> Hold | None:
    if task["status"] in CLOSED:
        return None
    if lease := task["manifestation"]:
        since = times.seconds(lease.get("guarding_since") or lease["claimed_at"])
        found = Hold(task, lease["agent_id"], since, expiry(lease))
    elif (packet := open_packet(task)) and (kept_for := recipient(task)):
        found = Hold(task, kept_for, times.seconds(packet["created_at"]), agents.kept_until(packet))
    else:
        return None
    return found if found.until > now else None


def is_expired(task: Task, now: float) -> bool:
    return bool(
        task["status"] not in CLOSED and task["manifestation"] and expiry(task["manifestation"]) <= now
    )


def expired(view: View) -> list[Task]:
    return [task for task in view.scan(TASK, claimed="yes") if is_expired(task, view.now)]


def holds(view: View) -> list[Hold]:
    """Every live hold, the oldest first."""
    found = (hold(task, view.now) for task in view.scan(TASK, claimed="yes"))
    return sorted((each for each in found if each), key=lambda each: each.since)


def guards(view: View) -> list[Hold]:
    """The holds that guard files. A blocked task often names its prerequisite's files, so it guards none."""
    return [each for each in holds(view) if each.task["target_files"] and each.task["status"] != BLOCKED]


def locked(view: View, task: Task) -> list[str]:
    """Its targets, without those that the team's settings keep open to all."""
    shared = view.setting("claims.shared")
    return (
        [each for each in task["target_files"] if not paths.any_covers(shared, each)]
        if shared
        else task["target_files"]
    )


def owner(among: Sequence[Hold], path: str) -> Hold | None:
    """Where two globs meet at a new file, the older claim owns it."""
    return next((each for each in among if paths.any_covers(each.task["target_files"], path)), None)


def collisions(
    view: View, task: Task, agent_id: str, among: Sequence[Hold] | None = None
) -> list[tuple[Hold, str]]:
    """Other agents' holds on this task's files, each with a path that they share."""
    if not (targets := locked(view, task)):
        return []
    files = cache(view.repo.files)
    return [
        (other, shared)
        for other in (guards(view) if among is None else among)
        if other.agent_id.lower() != agent_id.lower() and other.task["task_id"] != task["task_id"]
        if (shared := paths.overlap(targets, locked(view, other.task), files))
    ]


def own(view: View, agent_id: str | None = None) -> list[Task]:
    """The tasks on which an agent, by default the caller, has a live lease."""
    return [task for task in view.scan(TASK, holder=agent_id or view.me) if not is_expired(task, view.now)]


def due_at(lease: Lease) -> float:
    """When enough of a lease is spent to be worth a commit, or a sync, of its own."""
    return expiry(lease) - lease_seconds(lease) * (1 - _RENEW_WHEN_SPENT)


def any_due(view: View) -> bool:
    role = coordinator.lease(view)
    held = [*(task["manifestation"] for task in own(view)), role]
    return any(lease and view.is_me(lease["agent_id"]) and due_at(lease) <= view.now for lease in held)


def renew(tx: Transaction) -> list[Task]:
    """Renew the caller's live leases. An expired one stays expired: another agent may be counting on that."""
    coordinator.renew(tx)
    return [
        tx.put(TASK, task | {"manifestation": {**lease, "renewed_at": tx.stamp}})
        for task in own(tx)
        if (lease := task["manifestation"])
    ]


def holder(task: Task, now: float) -> Holder | None:
    """Who has or had the task, how, and until when."""
    if kept := hold(task, now):
        how = "holds" if task["manifestation"] else "kept"
        return {"agent_id": kept.agent_id, "how": how, "until": kept.until}
    if lease := task["manifestation"]:
        return {"agent_id": lease["agent_id"], "how": "expired" if is_expired(task, now) else "did"}
    if packet := open_packet(task):
        return {"agent_id": packet["from"], "how": "offers"}
    return {"agent_id": task["last_holder"], "how": "had"} if task["last_holder"] else None
