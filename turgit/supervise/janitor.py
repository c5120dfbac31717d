"""The janitor. It retires what is dead from the tip, and never from history."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cache
from itertools import islice, takewhile

from turgit import text, times
from turgit.errors import TurError
from turgit.model.kind import AnyKind, D, Doc, Json, Kind
from turgit.model.task import TASK
from turgit.model.team import AGENT, MESSAGE, MONITOR, SESSION
from turgit.store import clock, logs
from turgit.store.operation import WorkspaceProtocol, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks.claims import leases
from turgit.team import coordinator
from turgit.worktrees import kept

_DOSE = 40
_RECORD = "janitor"


def _dead(view: View, look: int | None) -> Iterator[tuple[AnyKind, Json]]:
    """What may go. `look` bounds how many of the oldest of each kind are considered."""
    now = clock.earliest(view.now)
    cutoff = now - times.duration(view.setting("janitor.retention"))

    def oldest(kind: Kind[D, ...]) -> Iterator[D]:
        return takewhile(lambda doc: times.seconds(kind.order(doc)) < cutoff, view.scan(kind, limit=look))

    busy = [coordinator.current(view), *(each.agent_id for each in leases.holds(view))]
    # A person who runs `tur-adm` is taken for the last agent that worked here, which may be long dead.
    if look is not None or view.caller.is_named:
        busy.append(view.me)
    spared = {agent_id.lower() for agent_id in busy if agent_id}

    @cache
    def has_work(agent_id: str) -> bool:
        tasks = view.last(TASK, holder=agent_id) or view.last(TASK, last_holder=agent_id)
        return bool(tasks) or agent_id.lower() in spared

    last_words = view.last(SESSION, epilogue="yes")
    for session in oldest(SESSION):
        agent_id = session["agent_id"]
        agent = view.get(AGENT, agent_id)
        is_current = agent and agent["session_id"] == session["id"]
        in_use = is_current or session == view.last(SESSION, agent=agent_id, epilogue="yes")
        agent_stays = has_work(agent_id) or times.seconds(agent and agent.get("last_heartbeat")) >= cutoff
        if session != last_words and not (in_use and agent_stays):
            yield SESSION, session
    yield from ((AGENT, agent) for agent in oldest(AGENT) if not has_work(agent["id"]))
    for monitor in view.scan(MONITOR, limit=look):
        if times.seconds(monitor["expires_at"]) <= now:
            yield MONITOR, monitor
    for message in view.scan(MESSAGE, limit=look):
        if times.seconds(message["timestamp"]) < cutoff and (
            message["acked_by"] or not has_work(message["recipient"])
        ):
            yield MESSAGE, message


@write("janitor.clean", work=False)
def clean(tx: Transaction, dry_run: bool = False, dose: int | None = None) -> Doc:
    """Retire dead agents, abandoned and old sessions, expired monitors and old messages."""
    dead = list(islice(_dead(tx, dose and 5 * dose), dose))
    for kind, doc in () if dry_run else dead:
        tx.delete(kind, doc)
    tx.did(f"retires {text.plural(len(dead), 'document')}")
    retired = {
        f"{kind.name}s": [kind.id_of(doc) for of, doc in dead if of is kind]
        for kind in (AGENT, SESSION, MONITOR, MESSAGE)
    }
    if dose:  # `_is_worth_a_round` has dropped the local files
        return {"dry_run": dry_run, **retired, "snapshots": [], "logs": [], "kept_folders": []}
    return {
        "dry_run": dry_run,
        **retired,
        "snapshots": _drop_snapshots(tx, dry_run),
        "logs": _drop_logs(tx, dry_run),
        "kept_folders": kept.drop_old(tx, dry_run),
    }


def _drop_logs(view: View, dry_run: bool = False) -> list[str]:
    cutoff = view.now - times.duration(view.setting("janitor.retention"))
    return logs.drop_older(view.local, cutoff, dry_run)


@query
def _drop_snapshots(view: View, dry_run: bool = False) -> list[str]:
    from turgit.tasks.snapshots import saved_work

    return saved_work.drop_old(view, dry_run)


@query
def _is_worth_a_round(view: View) -> bool:
    if abs(view.now - view.local.read(_RECORD).get("at", 0)) < times.duration(
        view.setting("janitor.interval")
    ):
        return False
    view.local.write(_RECORD, {"at": view.now})
    _drop_snapshots(view)
    _drop_logs(view)
    kept.drop_old(view, dry_run=False)
    return next(_dead(view, 5 * _DOSE), None) is not None


def small_round(ws: WorkspaceProtocol) -> None:
    """A commit of its own, and never a reason for `wake` to fail."""
    with contextlib.suppress(TurError, OSError):
        if ws.run(_is_worth_a_round):
            ws.run(clean, dose=_DOSE)
