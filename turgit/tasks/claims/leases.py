"""Leases: who holds a task, until when, and which files that guards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from turgit import times
from turgit.git import file_listing, path_patterns
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    TASK,
    Lease,
    Task,
    expiry,
    folders_above,
    lease_seconds,
    open_handover,
    recipient,
)
from turgit.store import clock
from turgit.store.view import View
from turgit.team import agents, coordinator

if TYPE_CHECKING:
    from turgit.model.results import Holder
    from turgit.store.transaction import Transaction

_RENEW_AFTER_FRACTION = 1 / 3
_MAX_INDEXED_PATHS = 30


class HoldDetails(TypedDict):
    task_id: str
    holder: str


class Hold(NamedTuple):
    """An unexpired lease, or a handover that is still reserved for its recipient."""

    task: Task
    agent_id: str
    since: float
    until: float

    @property
    def details(self) -> HoldDetails:
        """Return the details for an error that this hold causes."""
        return {"task_id": self.task["task_id"], "holder": self.agent_id}

    def since_of(self, target: str) -> float:
        """Return when the hold began to cover a target, which may have been added after the claim."""
        added = self.task.get("target_since", {}).get(target)
        return max(self.since, times.seconds(added)) if added else self.since

    def describe(self, now: float) -> str:
        """Return the holder, the task and the time left, for use in a message."""
        return f"{self.agent_id} ({self.task['task_id']}, {times.span(self.until - now)} left)"


def hold(task: Task, now: float) -> Hold | None:
    """Return the task's unexpired lease or handover reservation, if it has one."""
    if task["status"] in CLOSED:
        return None
    lease = task["manifestation"]
    if lease:
        agent_id = lease["agent_id"]
        since = lease.get("guarding_since") or lease["claimed_at"]
        end = expiry(lease)
    else:
        packet, reserved_for = open_handover(task), recipient(task)
        if not (packet and reserved_for):
            return None
        agent_id = reserved_for
        since = packet["created_at"]
        end = agents.reserved_until(packet)
    until = clock.corrected_end(end, now)
    return Hold(task, agent_id, times.seconds(since), until) if until > now else None


def is_expired(task: Task, now: float) -> bool:
    """Return whether an open task has a lease that has run out."""
    lease = task["manifestation"]
    return bool(task["status"] not in CLOSED and lease and clock.corrected_end(expiry(lease), now) <= now)


def claimed(view: View) -> list[Task]:
    """Return the tasks that have a lease or a reservation, expired or not. Cached until the next write."""
    found: list[Task] = view.once(
        f"claimed {view.index.db.total_changes}", lambda: view.find(TASK, claimed="yes")
    )
    return found


def expired(view: View) -> list[Task]:
    """Return the open tasks whose lease has run out."""
    return [task for task in claimed(view) if is_expired(task, view.now)]


def holds(view: View) -> list[Hold]:
    """Return every unexpired hold, oldest first."""
    return list(
        view.once(f"holds {view.index.db.total_changes}", lambda: _live_holds(claimed(view), view.now))
    )


def _live_holds(tasks: Iterable[Task], now: float) -> list[Hold]:
    return sorted(filter(None, (hold(task, now) for task in tasks)), key=lambda each: each.since)


class Guards(list[Hold]):
    """A list of holds that can tell who owns a path."""

    @cached_property
    def matcher(self) -> path_patterns.Matcher[Hold]:
        """Return an index of the holds by their targets."""
        return path_patterns.Matcher((target, each) for each in self for target in each.task["target_files"])

    def owner(self, path: str) -> Hold | None:
        """Return the hold that covers a path, with `since` set for that path. If several do, the oldest wins."""
        found = (each._replace(since=each.since_of(target)) for target, each in self.matcher.covering(path))
        return min(found, key=lambda each: each.since, default=None)


def guards(view: View, near: Sequence[str] | None = None) -> Guards:
    """Return the holds that guard files. With `near`, holds that can't cover those paths may be left out.

    A blocked task guards nothing, because it often names the same files as its prerequisite.
    """
    if near is None or len(near) > _MAX_INDEXED_PATHS:
        found = holds(view)
    else:
        folders = {folder for path in near for folder in folders_above(path)}
        tasks = {
            each["task_id"]: each for folder in sorted(folders) for each in view.scan(TASK, guards_in=folder)
        }
        found = _live_holds(tasks.values(), view.now)
    return Guards(each for each in found if each.task["target_files"] and each.task["status"] != BLOCKED)


def exclusive_targets(view: View, task: Task) -> list[str]:
    """Return the task's targets, without those that `claims.shared` keeps open to all."""
    shared = view.setting("claims.shared")
    return [each for each in task["target_files"] if not path_patterns.any_covers(shared, each)]


def known_files(view: View) -> file_listing.Listing:
    """Return a cached listing of the files on the trunk, on claimed branches and in all worktrees."""

    def branches() -> list[str]:
        return [name for task in claimed(view) if (name := task.get("branch"))]

    found: file_listing.Listing = view.once(
        "files", lambda: file_listing.Listing(view.repo, view.setting("landing.trunk"), cache(branches))
    )
    return found


def _already_guarded(view: View, task_id: str, agent_id: str) -> list[str]:
    """Return the targets that the stored task guards already, for the caller or for `agent_id`."""
    stored = view.get(TASK, task_id)
    if stored is None or stored["status"] == BLOCKED:
        return []
    current = hold(stored, view.now)
    if current and (view.is_me(current.agent_id) or current.agent_id == agent_id):
        return stored["target_files"]
    return []


def collisions(
    view: View, task: Task, agent_id: str, among: Guards | None = None, by_shape: bool = False
) -> list[tuple[Hold, str]]:
    """Return other agents' holds on this task's files, oldest first, each with a path that both cover.

    A new target is also checked against the files that exist. One that the task guards already is compared only as
    a pattern, as all are with `by_shape`. So a new file that matches two claims does not end the newer claim.
    """
    targets = exclusive_targets(view, task)
    if not targets:
        return []
    if among is None:
        among = guards(view)
    shared = view.setting("claims.shared")
    pattern_only = targets if by_shape else _already_guarded(view, task["task_id"], agent_id)

    def stands_in_the_way(theirs: str, other: Hold) -> bool:
        """Return whether a target is another agent's, for another task, and not open to all."""
        is_own = other.agent_id.lower() == agent_id.lower() or other.task["task_id"] == task["task_id"]
        return not is_own and not path_patterns.any_covers(shared, theirs)

    found: dict[str, tuple[Hold, str]] = {}
    for target in targets:
        near = among.matcher.near(target)
        may_overlap = (
            theirs
            for theirs, other in near
            if path_patterns.shared_folder(target, theirs) is not None and stands_in_the_way(theirs, other)
        )
        candidates = len(list(islice(may_overlap, 3)))
        files: Callable[[str], list[str]] | None = None
        if candidates and target not in pattern_only and not view.repo.file_at(target):
            files = listing = known_files(view)
            if candidates > 2:  # listing the whole target once is quicker than listing many of its parts
                likely = listing.likely_for(target)
                files = partial(path_patterns.inside, likely)
                near = path_patterns.overlap_candidates(near, target, likely)
        for theirs, other in near:
            if other.task["task_id"] not in found and stands_in_the_way(theirs, other):
                path = path_patterns.overlap([target], [theirs], files)
                if path:
                    found[other.task["task_id"]] = other, path
    return sorted(found.values(), key=lambda each: each[0].since)


def held_tasks(view: View, agent_id: str | None = None) -> list[Task]:
    """Return the tasks on which an agent, by default the caller, has an unexpired lease."""
    return [task for task in view.scan(TASK, holder=agent_id or view.me) if not is_expired(task, view.now)]


def renewal_due_at(lease: Lease) -> float:
    """Return the time from which a lease is worth renewing with a commit or a sync of its own."""
    return expiry(lease) - lease_seconds(lease) * (1 - _RENEW_AFTER_FRACTION)


def any_renewal_due(view: View) -> bool:
    """Return whether any of the caller's leases, including the coordinator's role, is due for renewal."""
    role = coordinator.lease(view)
    held = [*(task["manifestation"] for task in held_tasks(view)), role]
    return any(
        lease and view.is_me(lease["agent_id"]) and renewal_due_at(lease) <= view.now for lease in held
    )


def renew(tx: Transaction) -> list[Task]:
    """Renew the caller's live leases. An expired one stays expired: another agent may be counting on that."""
    coordinator.renew(tx)
    return [
        tx.put(TASK, task | {"manifestation": {**lease, "renewed_at": tx.stamp}})
        for task in held_tasks(tx)
        if (lease := task["manifestation"])
    ]


def holder(task: Task, now: float) -> Holder | None:
    """Return who holds or last held the task, in what way, and until when."""
    if kept := hold(task, now):
        how = "holds" if task["manifestation"] else "kept"
        return {"agent_id": kept.agent_id, "how": how, "until": kept.until}
    if lease := task["manifestation"]:
        return {"agent_id": lease["agent_id"], "how": "expired" if is_expired(task, now) else "did"}
    if packet := open_handover(task):
        return {"agent_id": packet["from"], "how": "offers"}
    return {"agent_id": task["last_holder"], "how": "had"} if task["last_holder"] else None
