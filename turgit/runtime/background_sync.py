"""The entry point of the background sync. Its arguments are the agent's id, and the seconds to wait first."""

from __future__ import annotations

import contextlib
import os
import sys
import time

from turgit import log
from turgit.errors import TurError
from turgit.runtime.workspace import Workspace
from turgit.store.store import Store
from turgit.sync import record, remote_config, sync_and_join
from turgit.sync.background import QUEUED_LOCK, REQUESTS
from turgit.sync.engine import Engine
from turgit.sync.failures import RemoteUnreachable


def serve(store: Store, delay: float) -> None:
    """Wait `delay` seconds, then run the requested pull and push."""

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


if __name__ == "__main__":
    with log.ignoring(TurError, RemoteUnreachable):  # it is recorded, and `tur status` shows it
        serve(Workspace(os.getcwd(), sys.argv[1]).store, float(sys.argv[2]))
