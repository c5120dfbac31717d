"""The sync that no command waits for. At most one is queued in a clone, and it does all that was asked meanwhile."""

from __future__ import annotations

import contextlib
import time

from turgit.errors import StoreError
from turgit.store import detach
from turgit.store.store import Store
from turgit.sync import record, remote

_NAME = "background"
_QUEUED = "queued"
_TIME_FOR_A_CLAIM = 2.0


def request(store: Store, *, pull: bool = False, may_wait: bool = False) -> None:
    """Have the present state pushed. With `may_wait`, a claim first gets a moment to take it along."""
    with store.local.edit(_NAME) as wanted:
        wanted.update(pull=pull or wanted.get("pull", False), push=store.tip())
    try:
        with store.local.lock(_QUEUED, patience=0):
            pass
    except StoreError:
        return  # one is queued, and has yet to read what is wanted
    # Cut off from its harness, the process could not tell whose merge it makes.
    agent_id = store.read(lambda view: view.me)
    detach.start(store.repo, "turgit.runtime.syncer", agent_id, str(_TIME_FOR_A_CLAIM if may_wait else 0))


def serve(store: Store, delay: float) -> None:
    from turgit.sync import manual
    from turgit.sync.engine import Engine

    if awaited := remote.sharing(store.repo).awaited:
        manual.join_late(store, awaited)
    if (shared := remote.configured(store.repo)) is None:
        return
    engine = Engine(store, shared)
    with contextlib.ExitStack() as turn:
        with store.local.lock(_QUEUED, patience=0.5):  # `request` may be holding it, for its look
            time.sleep(delay)
            turn.enter_context(engine.turn())
        with store.local.edit(_NAME) as wanted:
            pull, commit = wanted.pop("pull", False), wanted.pop("push", None)
        if pull:
            engine.pull()
        if commit and not shared.read_only and not record.is_pushed(store, commit):
            engine.push()
