"""The local record of past syncs: the remote's tip, unconfirmed claims, and when a background sync is due."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypedDict

from turgit import times
from turgit.errors import SyncError
from turgit.model.task import lease_seconds
from turgit.store.local import Local, Record
from turgit.store.view import View
from turgit.tasks.claims import leases

if TYPE_CHECKING:
    from turgit.store.store import Store
    from turgit.sync.remote_config import Sharing


class SyncRecord(TypedDict, total=False):
    """What this clone knows about the remote."""

    tip: str  # the remote's commit, or "" if it has no state
    at: str  # when the last sync succeeded
    error: str | None
    hint: str | None
    unconfirmed: dict[str, str]  # for each unconfirmed claim, its task id and its commit
    due: dict[str, list[float]]  # see `_renewal_deadlines`
    started: float  # when the last background sync was started
    unforgotten: bool  # a purge has yet to delete what leads to the old history


RECORD: Record[SyncRecord] = Record("sync")
UNSHARED_ADVICE = "tur sync; or, to work alone on purpose: git config tur.remote ''"


def _renewal_deadlines(view: View) -> dict[str, list[float]]:
    """Return for each agent [when its first lease is a third spent, that lease's length]."""
    due: dict[str, list[float]] = {}
    for hold in leases.holds(view):
        lease = hold.task["manifestation"]
        if lease:
            agent_id = hold.agent_id.lower()
            entry = [leases.renewal_due_at(lease), lease_seconds(lease)]
            due[agent_id] = min(entry, due.get(agent_id, entry))
    return due


def _note_success(record: SyncRecord, now: float) -> None:
    record.update({"at": times.stamp(now), "error": None, "hint": None})


def record_push(view: View) -> None:
    """Record that the remote is at this view's commit, which confirms every claim and renewal up to it."""
    commit = view.commit or ""
    with view.local.edit(RECORD) as record:
        waiting = record.get("unconfirmed", {})
        record["unconfirmed"] = {
            task: made for task, made in waiting.items() if not view.repo.is_ancestor(made, commit)
        }
        record["tip"] = commit
        record["due"] = _renewal_deadlines(view)
        _note_success(record, view.now)


def record_fetch(view: View, commit: str | None, is_read_only: bool) -> None:
    """Record a successful fetch that found the remote at `commit`."""
    if commit and commit == view.commit:
        record_push(view)
        return
    with view.local.edit(RECORD) as record:
        # An agent may bring a lease from another clone, and its renewals here must be passed on too.
        record["due"] = _renewal_deadlines(view) | record.get("due", {})
        record["tip"] = commit or ""
        if is_read_only:  # there will be no push, so this was the whole sync
            held = {hold.task["task_id"] for hold in leases.holds(view)}
            waiting = {task: made for task, made in record.get("unconfirmed", {}).items() if task in held}
            record["unconfirmed"] = waiting
            _note_success(record, view.now)


def record_failure(local: Local, error: Exception) -> None:
    """Record why a sync failed, for `tur status` and `tur doctor`."""
    with local.edit(RECORD) as record:
        record["error"] = str(error)
        record["hint"] = error.hint if isinstance(error, SyncError) else None


def nothing_to_join(local: Local) -> None:
    """Clear the error and the unconfirmed claims: the remote has no state, so no other clone can win them."""
    with local.edit(RECORD) as record:
        record.update({"unconfirmed": {}, "error": None, "hint": None})


def is_pushed(store: Store, commit: str) -> bool:
    """Return whether the remote had the commit at the last sync."""
    known = store.local.read(RECORD).get("tip", "")
    return bool(known) and (known == commit or store.repo.is_ancestor(commit, known))


def why_unshared(local: Local, sharing: Sharing) -> str | None:
    """Return why this clone is not shared although it should be, or None."""
    if sharing.remote or sharing.is_declined:
        return None
    record = local.read(RECORD)
    if sharing.awaited:
        why = f" ({record['error']})" if record.get("error") else ""
        return f"this clone has yet to join the state that {sharing.awaited.label} may have{why}"
    return "this clone was shared, and tur.remote is no longer set" if record.get("tip") else None


def mark_unconfirmed(view: View, task_id: str) -> None:
    """Record the caller's claim as unconfirmed, and make a background sync due at once."""
    with view.local.edit(RECORD) as record:
        record.setdefault("unconfirmed", {})[task_id] = view.commit or ""
        length = _renewal_deadlines(view).get(view.me.lower(), [0, times.HOUR])[1]
        record.setdefault("due", {})[view.me.lower()] = [view.now, length]


def should_push_renewals(local: Local, agent_id: str, tip: Callable[[], str | None], now: float) -> bool:
    """Return whether to start a sync that pushes this agent's lease renewals. Each True starts a cooldown."""

    def is_due(record: SyncRecord) -> bool:
        idle_seconds = abs(now - record.get("started", 0))
        if "due" not in record:  # nothing is shared, or the record was deleted and a sync must rebuild it
            return idle_seconds >= times.MINUTE
        if agent_id.lower() not in record["due"]:
            return False
        due_at, lease_length = record["due"][agent_id.lower()]
        cooldown = min(lease_length / 20, times.MINUTE)
        return now >= due_at and idle_seconds >= cooldown and record.get("tip") != tip()

    if not is_due(local.read(RECORD)):  # the usual case needs no lock
        return False
    with local.edit(RECORD) as record:
        if not is_due(record):
            return False
        record["started"] = now
    return True


def should_fetch_messages(local: Local, now: float) -> bool:
    """Return whether to start a background fetch: True if no sync has started or ended in the last minute."""
    with local.edit(RECORD) as record:
        last = max(record.get("started", 0), times.seconds(record.get("at")))
        if abs(now - last) < times.MINUTE:
            return False
        record["started"] = now
    return True


def unconfirmed(view: View) -> list[str]:
    """Return the ids of the tasks whose claims the remote has not confirmed."""
    return list(view.local.read(RECORD).get("unconfirmed", {}))
