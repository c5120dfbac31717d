"""Removes expired agents, sessions, monitors, messages, runs and attempts from the state, and old local files.

The removed documents stay in the history.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice, takewhile

from turgit import log, text, times
from turgit.errors import TurError
from turgit.model.kind import AnyKind, D, Doc, Json, Kind
from turgit.model.run import ATTEMPT, RUN
from turgit.model.task import TASK
from turgit.model.team import AGENT, MESSAGE, MONITOR, SESSION
from turgit.store import clock
from turgit.store.local import Record
from turgit.store.operation import WorkspaceProtocol, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.supervise import local_cleanup
from turgit.tasks.claims import leases
from turgit.team import coordinator

_BATCH_SIZE = 40
_LAST_RUN: Record[dict[str, float]] = Record("janitor")
"""Under `at`, the time of this clone's last automatic clean-up."""


def _expired(view: View, scan_limit: int | None) -> Iterator[tuple[AnyKind, Json]]:
    """Yield the documents that may be removed. `scan_limit` limits how many of the oldest of each kind are examined."""
    now = clock.earliest(view.now)
    cutoff = now - times.duration(view.setting("janitor.retention"))

    def oldest(kind: Kind[D, ...]) -> Iterator[D]:
        return takewhile(
            lambda doc: times.seconds(kind.order(doc)) < cutoff, view.scan(kind, limit=scan_limit)
        )

    busy = [coordinator.current(view), *(each.agent_id for each in leases.holds(view))]
    # A person who runs `tur-adm` is taken for the last agent that worked here, which may be long dead.
    if scan_limit is not None or view.caller.is_named:
        busy.append(view.me)
    protected = {agent_id.lower() for agent_id in busy if agent_id}

    @cache
    def has_work(agent_id: str) -> bool:
        """Return whether the agent holds or last held a task, coordinates, or is the caller."""
        tasks = view.last(TASK, holder=agent_id) or view.last(TASK, last_holder=agent_id)
        return bool(tasks) or agent_id.lower() in protected

    last_epilogue = view.last(SESSION, epilogue="yes")
    for session in oldest(SESSION):
        agent_id = session["agent_id"]
        agent = view.get(AGENT, agent_id)
        is_current = agent and agent["session_id"] == session["id"]
        in_use = is_current or session == view.last(SESSION, agent=agent_id, epilogue="yes")
        agent_stays = has_work(agent_id) or times.seconds(agent and agent.get("last_heartbeat")) >= cutoff
        if session != last_epilogue and not (in_use and agent_stays):
            yield SESSION, session
    yield from ((AGENT, agent) for agent in oldest(AGENT) if not has_work(agent["id"]))
    for monitor in view.scan(MONITOR, limit=scan_limit):
        if times.seconds(monitor["expires_at"]) <= now:
            yield MONITOR, monitor
    for message in view.scan(MESSAGE, limit=scan_limit):
        if times.seconds(message["timestamp"]) < cutoff and (
            message["acked_by"] or not has_work(message["recipient"])
        ):
            yield MESSAGE, message
    for run in oldest(RUN):
        if times.seconds(run["ended_at"] or run["alive_until"]) < cutoff:
            yield RUN, run
    yield from ((ATTEMPT, attempt) for attempt in oldest(ATTEMPT))


@write("janitor.clean", work=False)
def clean(tx: Transaction, dry_run: bool = False, dose: int | None = None) -> Doc:
    """Retire dead agents, abandoned and old sessions, expired monitors, and old messages, runs and attempts."""
    scan_limit = 5 * dose if dose else None
    expired = list(islice(_expired(tx, scan_limit), dose))
    if not dry_run:
        for kind, doc in expired:
            tx.delete(kind, doc)
    tx.did(f"retires {text.plural(len(expired), 'document')}")
    retired = {
        f"{kind.name}s": [kind.id_of(doc) for of, doc in expired if of is kind]
        for kind in (AGENT, SESSION, MONITOR, MESSAGE, RUN, ATTEMPT)
    }
    if dose:  # `_clean_local_if_due` has already dropped the local files
        return {"dry_run": dry_run, **retired, "snapshots": [], "logs": [], "kept_folders": []}
    return {"dry_run": dry_run, **retired, **local_cleanup.drop_old(tx, dry_run)}


@query
def _clean_local_if_due(view: View) -> bool:
    """Drop old local files if `janitor.interval` has passed. Return whether expired documents must be removed too."""
    elapsed = abs(view.now - view.local.read(_LAST_RUN).get("at", 0))
    if elapsed < times.duration(view.setting("janitor.interval")):
        return False
    log.debug("the janitor is due")
    view.local.write(_LAST_RUN, {"at": view.now})
    local_cleanup.drop_old(view, dry_run=False)
    return next(_expired(view, 5 * _BATCH_SIZE), None) is not None


def clean_if_due(ws: WorkspaceProtocol) -> None:
    """Run a limited clean-up in a commit of its own, if one is due. Errors are ignored, for the sake of `wake`."""
    with log.ignoring(TurError, OSError):
        if ws.run(_clean_local_if_due):
            ws.run(clean, dose=_BATCH_SIZE)
