"""Requests a sync in a detached process. A clone queues at most one, which handles all requests made meanwhile."""

from __future__ import annotations

from typing import TypedDict

from turgit import log
from turgit.errors import StoreError
from turgit.store import background_process
from turgit.store.local import Record
from turgit.store.store import Store


class _Requests(TypedDict, total=False):
    pull: bool
    push: str | None  # the commit that must reach the remote


REQUESTS: Record[_Requests] = Record("background")
QUEUED_LOCK = "queued"
_WAIT_FOR_CLAIM_SECONDS = 2.0


def request(store: Store, *, pull: bool = False, may_wait: bool = False) -> None:
    """Start a background push, unless one is queued. With `may_wait`, delay it so that a claim can push first."""
    with store.local.edit(REQUESTS) as wanted:
        wanted["pull"] = pull or wanted.get("pull", False)
        wanted["push"] = store.tip()
    try:
        with store.local.lock(QUEUED_LOCK, patience=0):
            pass
    except StoreError:
        log.debug("a background sync is already queued, and will see this request")
        return
    log.debug("starting a background sync")
    # A detached process can't identify the agent from its harness, so it gets the id as an argument.
    agent_id = store.read(lambda view: view.me)
    background_process.start(
        store.repo,
        "turgit.runtime.background_sync",
        agent_id,
        str(_WAIT_FOR_CLAIM_SECONDS if may_wait else 0),
    )
