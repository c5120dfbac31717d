"""Syncs in a detached process. A clone queues at most one, which handles all requests made while it waited."""

from __future__ import annotations

import contextlib
import time
from typing import TypedDict

from turgit import log
from turgit.errors import StoreError
from turgit.store import detach
from turgit.store.local import Record
from turgit.store.store import Store
from turgit.sync import record, remote


class _Requests(TypedDict, total=False):
    pull: bool
    push: str | None  # the commit that must reach the remote


_REQUESTS: Record[_Requests] = Record("background")
_QUEUED_LOCK = "queued"
_WAIT_FOR_CLAIM_SECONDS = 2.0


def request(store: Store, *, pull: bool = False, may_wait: bool = False) -> None:
    """Start a background push, unless one is queued. With `may_wait`, delay it so that a claim can push first."""
    with store.local.edit(_REQUESTS) as wanted:
        wanted["pull"] = pull or wanted.get("pull", False)
        wanted["push"] = store.tip()
    try:
        with store.local.lock(_QUEUED_LOCK, patience=0):
            pass
    except StoreError:
        log.debug("a background sync is already queued, and will see this request")
        return
    log.debug("starting a background sync")
    # A detached process can't identify the agent from its harness, so it gets the id as an argument.
    agent_id = store.read(lambda view: view.me)
    detach.start(
        store.repo, "turgit.runtime.syncer", agent_id, str(_WAIT_FOR_CLAIM_SECONDS if may_wait else 0)
    )


def serve(store: Store, delay: float) -> None:
    """Wait `delay` seconds, then run the requested pull and push. This is the detached process's job."""
    from turgit.sync import engine, manual  # hooks call `request`, and must not load the whole engine

    awaited = remote.sharing(store.repo).awaited
    if awaited:
        manual.join_late(store, awaited)
    shared = remote.configured(store.repo)
    if shared is None:
        return
    syncer = engine.Engine(store, shared)
    with contextlib.ExitStack() as stack:
        with store.local.lock(_QUEUED_LOCK, patience=0.5):  # `request` may be probing this lock
            time.sleep(delay)
            stack.enter_context(syncer.lock())
        with store.local.edit(_REQUESTS) as wanted:
            pull = wanted.pop("pull", False)
            commit = wanted.pop("push", None)
        if pull:
            syncer.pull()
        if commit and not shared.read_only and not record.is_pushed(store, commit):
            syncer.push()
