"""Runs a requested background sync. It is apart from `background`, so that hooks don't load the engine."""

from __future__ import annotations

import contextlib
import time

from turgit.store.store import Store
from turgit.sync import record, remote_config, sync_and_join
from turgit.sync.background import QUEUED_LOCK, REQUESTS
from turgit.sync.engine import Engine


def serve(store: Store, delay: float) -> None:
    """Wait `delay` seconds, then run the requested pull and push. This is the detached process's job."""

    awaited = remote_config.sharing(store.repo).awaited
    if awaited:
        sync_and_join.retry_join(store, awaited)
    shared = remote_config.configured(store.repo)
    if shared is None:
        return
    engine = Engine(store, shared)
    with contextlib.ExitStack() as stack:
        with store.local.lock(QUEUED_LOCK, patience=0.5):  # `request` may be probing this lock
            time.sleep(delay)
            stack.enter_context(engine.lock())
        with store.local.edit(REQUESTS) as wanted:
            pull = wanted.pop("pull", False)
            commit = wanted.pop("push", None)
        if pull:
            engine.pull()
        if commit and not shared.read_only and not record.is_pushed(store, commit):
            engine.push()
