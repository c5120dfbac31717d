"""What this clone remembers of its syncs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import SyncError
from turgit.git import FETCHED_REF, STATE_REF
from turgit.model.kind import Doc
from turgit.model.task import lease_seconds
from turgit.model.team import CONFLICT
from turgit.store.local import Local
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.claims import leases

if TYPE_CHECKING:
    from turgit.model.results import SyncStatus
    from turgit.store.store import Store
    from turgit.sync.remote import Sharing

NAME = "sync"
UNSHARED_ADVICE = "tur sync; or, to work alone on purpose: git config tur.remote ''"


def _due(view: View) -> dict[str, list[float]]:
    """For each agent, when the first of its leases is a third spent, and that lease's length."""
    due: dict[str, list[float]] = {}
    for hold in leases.holds(view):
        if lease := hold.task["manifestation"]:
            entry = [leases.due_at(lease), lease_seconds(lease)]
            due[hold.agent_id.lower()] = min(entry, due.get(hold.agent_id.lower(), entry))
    return due


def pushed(view: View) -> None:
    """The remote is at this view's commit, and so has every claim and renewal up to it."""
    commit = view.commit or ""
    with view.local.edit(NAME) as record:
        waiting = record.get("unconfirmed", {})
        record["unconfirmed"] = {
            task: made for task, made in waiting.items() if not view.repo.is_ancestor(made, commit)
        }
        record.update(tip=commit, at=times.stamp(view.now), error=None, hint=None, due=_due(view))


def fetched(view: View, commit: str | None, is_read_only: bool) -> None:
    if commit and commit == view.commit:
        pushed(view)
        return
    with view.local.edit(NAME) as record:
        # An agent may bring a lease from another clone, and its renewals here must be passed on too.
        record.update(tip=commit or "", due=_due(view) | record.get("due", {}))
        if is_read_only:  # there will be no push, so this was the whole sync
            held = {hold.task["task_id"] for hold in leases.holds(view)}
            waiting = {task: made for task, made in record.get("unconfirmed", {}).items() if task in held}
            record.update(at=times.stamp(view.now), error=None, hint=None, unconfirmed=waiting)


def failed(local: Local, error: Exception) -> None:
    with local.edit(NAME) as record:
        record.update(error=str(error), hint=error.hint if isinstance(error, SyncError) else None)


def nothing_to_join(local: Local) -> None:
    """The remote has no state, so no other clone can win a claim that was made here."""
    with local.edit(NAME) as record:
        record.update(unconfirmed={}, error=None, hint=None)


def is_pushed(store: Store, commit: str) -> bool:
    known = store.local.read(NAME).get("tip", "")
    return bool(known) and (known == commit or store.repo.is_ancestor(commit, known))


def why_unshared(local: Local, sharing: Sharing) -> str | None:
    """For a clone that is not shared though it ought to be, what is wrong."""
    if sharing.remote or sharing.is_declined:
        return None
    record = local.read(NAME)
    if sharing.awaited:
        why = f" ({record['error']})" if record.get("error") else ""
        return f"this clone has yet to join the state that {sharing.awaited.label} may have{why}"
    return "this clone was shared, and tur.remote is no longer set" if record.get("tip") else None


def left_unconfirmed(view: View, task_id: str) -> None:
    with view.local.edit(NAME) as record:
        record.setdefault("unconfirmed", {})[task_id] = view.commit
        length = _due(view).get(view.me.lower(), [0, times.HOUR])[1]
        record.setdefault("due", {})[view.me.lower()] = [view.now, length]


def take_turn(local: Local, agent_id: str, tip: Callable[[], str | None], now: float) -> bool:
    """Whether it is time to pass this agent's renewals on. True at most once in a short while."""

    def is_time(record: Doc) -> bool:
        if "due" not in record:  # nothing is shared, or the record was deleted and a sync must write it anew
            return bool(abs(now - record.get("started", 0)) >= times.MINUTE)
        due, length = record.get("due", {}).get(agent_id.lower(), (None, 0))
        rested = abs(now - record.get("started", 0)) >= min(length / 20, times.MINUTE)
        return bool(due is not None and now >= due and rested and record.get("tip") != tip())

    if not is_time(local.read(NAME)):
        return False
    with local.edit(NAME) as record:
        if not is_time(record):
            return False
        record["started"] = now
    return True


def take_turn_to_listen(local: Local, now: float) -> bool:
    """True at most once a minute for the whole clone, and not just after a sync."""
    with local.edit(NAME) as record:
        last = max(record.get("started", 0), times.seconds(record.get("at")))
        if is_time := abs(now - last) >= times.MINUTE:
            record["started"] = now
    return bool(is_time)


def unconfirmed(view: View) -> list[str]:
    return list(view.local.read(NAME).get("unconfirmed", {}))


# What is unsynced.


@query
def status(view: View) -> SyncStatus:
    """How far this clone is from the remote, as of the last word from it."""

    from turgit.sync import remote

    sharing = remote.sharing(view.repo)
    shared = sharing.remote
    record = view.local.read(NAME) if shared or sharing.awaited else {}
    known = [f"^{tip}"] if (tip := record.get("tip", FETCHED_REF)) else []
    count = shared and view.repo.run("rev-list", "--count", "--ignore-missing", STATE_REF, *known, "--").text
    return {
        "remote": shared.label if shared else None,
        "ref": shared.ref if shared else None,
        "unsynced": int(count or 0),
        "unconfirmed": list(record.get("unconfirmed", {})),
        "last_sync": record.get("at"),
        "last_error": why_unshared(view.local, sharing) or record.get("error"),
        "read_only": bool(shared and shared.read_only),
        "conflicts": view.count(CONFLICT),
    }


def describe(found: SyncStatus) -> str:
    if found["remote"] is None:
        return (
            f"not shared: {found['last_error']}"
            if found["last_error"]
            else "local only; `tur sync` shares it"
        )
    if found["read_only"]:
        parts = [f"only reads from {found['remote']}"]
    elif waiting := found["unsynced"]:
        parts = [f"{text.plural(waiting, 'unsynced commit')} for {found['remote']}"]
    else:
        parts = [f"all pushed to {found['remote']}"]
    parts += [f"unconfirmed claims: {text.some(found['unconfirmed'])}"] if found["unconfirmed"] else []
    parts += [f"the last try failed: {found['last_error']}"] if found["last_error"] else []
    return "; ".join(parts)
