"""Leases: who holds a task, until when, and which files that guards."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from turgit import times
from turgit.git import path_patterns
from turgit.model.kind import Doc
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    TASK,
    Lease,
    Task,
    expiry,
    folders_above,
    lease_seconds,
    open_packet,
    recipient,
)
from turgit.store import clock
from turgit.store.view import View
from turgit.team import agents

if TYPE_CHECKING:
    from turgit.git.file_listing import Listing
    from turgit.model.results import Holder
    from turgit.store.transaction import Transaction

_RENEW_WHEN_SPENT = 1 / 3
_FEW = 30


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

    def since_of(self, target: str) -> float:
        later = self.task.get("target_since", {}).get(target)
        return max(self.since, times.seconds(later)) if later else self.since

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
    found = found._replace(until=clock.by_ours(found.until, now))
    return found if found.until > now else None


def is_expired(task: Task, now: float) -> bool:
    lease = task["manifestation"]
    return bool(task["status"] not in CLOSED and lease and clock.by_ours(expiry(lease), now) <= now)


def claimed(view: View) -> list[Task]:
    """The tasks that have a lease or are kept for someone, in time or not. Several steps of one operation ask."""
    found: list[Task] = view.once(
        f"claimed {view.index.db.total_changes}", lambda: view.find(TASK, claimed="yes")
    )
    return found


def expired(view: View) -> list[Task]:
    return [task for task in claimed(view) if is_expired(task, view.now)]


def holds(view: View) -> list[Hold]:
    """Every live hold, the oldest first."""
    return list(view.once(f"holds {view.index.db.total_changes}", lambda: _live(claimed(view), view.now)))


def _live(tasks: Iterable[Task], now: float) -> list[Hold]:
    return sorted(filter(None, (hold(task, now) for task in tasks)), key=lambda each: each.since)


class Guards(list[Hold]):
    """Holds on files. This is the one place that answers who holds a path."""

    @cached_property
    def matcher(self) -> path_patterns.Matcher[Hold]:
        return path_patterns.Matcher((target, each) for each in self for target in each.task["target_files"])

    def owner(self, path: str) -> Hold | None:
        """With the time since when it has held this path. Where two globs meet at a new file, the older owns it."""
        found = (each._replace(since=each.since_of(target)) for target, each in self.matcher.covering(path))
        return min(found, key=lambda each: each.since, default=None)


def guards(view: View, near: Sequence[str] | None = None) -> Guards:
    """The holds that guard files: all of them, or at least those that could cover one of these paths.

    A blocked task often names its prerequisite's files, so it guards none.
    """
    if near is None or len(near) > _FEW:
        found = holds(view)
    else:
        folders = {folder for path in near for folder in folders_above(path)}
        tasks = {
            each["task_id"]: each for folder in sorted(folders) for each in view.scan(TASK, guards_in=folder)
        }
        found = _live(tasks.values(), view.now)
    return Guards(each for each in found if each.task["target_files"] and each.task["status"] != BLOCKED)


def locked(view: View, task: Task) -> list[str]:
    """Its targets, without those that the team's settings keep open to all."""
    shared = view.setting("claims.shared")
    return [each for each in task["target_files"] if not path_patterns.any_covers(shared, each)]


def known_files(view: View) -> Listing:
    from turgit.git.file_listing import Listing

    def branches() -> list[str]:
        return [name for task in claimed(view) if (name := task.get("branch"))]

    found: Listing = view.once(
        "files", lambda: Listing(view.repo, view.setting("landing.trunk"), cache(branches))
    )
    return found


def collisions(
    view: View, task: Task, agent_id: str, among: Guards | None = None, by_shape: bool = False
) -> list[tuple[Hold, str]]:
    """Other agents' holds on this task's files, each with a path that they share.

    A target that it guards already is compared by its shape alone, as all are with `by_shape`. A file that has
    appeared where two claims meet is the older one's, and takes nothing else from the newer.
    """
    if not (targets := locked(view, task)):
        return []
    among, shared = guards(view) if among is None else among, view.setting("claims.shared")
    stored = None if by_shape else view.get(TASK, task["task_id"])
    is_guarding = stored and stored["status"] != BLOCKED and (kept := hold(stored, view.now))
    passes_on = is_guarding and kept and (view.is_me(kept.agent_id) or kept.agent_id == agent_id)
    settled = targets if by_shape else stored["target_files"] if stored and passes_on else []
    found: dict[str, tuple[Hold, str]] = {}
    for target in targets:
        near = [
            (theirs, other)
            for theirs, other in among.matcher.near(target)
            if other.agent_id.lower() != agent_id.lower() and other.task["task_id"] != task["task_id"]
            if not (shared and path_patterns.any_covers(shared, theirs))
        ]
        doubts = (theirs for theirs, _ in near if path_patterns.common_ground(target, theirs) is not None)
        in_doubt = len(list(islice(doubts, 3)))
        files: Callable[[str], list[str]] | None = None
        if in_doubt and target not in settled and not view.repo.file_at(target):
            files = listing = known_files(view)
            if in_doubt > 2:  # one look at all of the target is quicker than many at its parts
                from turgit.git.file_listing import inside

                likely = listing.likely_for(target)
                files, near = partial(inside, likely), path_patterns.within_reach(near, target, likely)
        for theirs, other in near:
            if other.task["task_id"] not in found and (
                path := path_patterns.overlap([target], [theirs], files)
            ):
                found[other.task["task_id"]] = other, path
    return sorted(found.values(), key=lambda each: each[0].since)


def own(view: View, agent_id: str | None = None) -> list[Task]:
    """The tasks on which an agent, by default the caller, has a live lease."""
    return [task for task in view.scan(TASK, holder=agent_id or view.me) if not is_expired(task, view.now)]


def due_at(lease: Lease) -> float:
    """When enough of a lease is spent to be worth a commit, or a sync, of its own."""
    return expiry(lease) - lease_seconds(lease) * (1 - _RENEW_WHEN_SPENT)


def any_due(view: View) -> bool:
    from turgit.team import coordinator

    role = coordinator.lease(view)
    held = [*(task["manifestation"] for task in own(view)), role]
    return any(lease and view.is_me(lease["agent_id"]) and due_at(lease) <= view.now for lease in held)


def renew(tx: Transaction) -> list[Task]:
    """Renew the caller's live leases. An expired one stays expired: another agent may be counting on that."""
    from turgit.team import coordinator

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
