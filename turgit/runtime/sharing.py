"""Syncs that happen around other work. In a clone that shares nothing, they cost next to nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from turgit.store.store import Store
from turgit.sync import auto, background, record, remote_config

if TYPE_CHECKING:
    from turgit.sync.remote import Remote


def quick_sync(store: Store, remote: Remote) -> auto.AutoSync:
    """Return a sync with a short timeout."""
    return auto.AutoSync(store, remote)


def sync_renewals_if_due(store: Store, agent_id: str, now: float) -> None:
    """Start a background sync if one is due, so that other clones never see a working agent's lease expire."""
    if record.should_push_renewals(store.local, agent_id, store.tip, now):
        sync_in_background(store)


def fetch_if_due(store: Store, now: float) -> None:
    """Start a background sync if one is due, so that other clones' messages reach an agent that is at work."""
    if record.should_fetch_messages(store.local, now):
        sync_in_background(store)


def sync_in_background(store: Store) -> None:
    """Request a pull and a push in the background, if state is shared and `sync.auto` is on."""
    found = remote_config.sharing(store.repo)
    if (found.remote or found.awaited) and store.read(lambda view: view.setting("sync.auto")):
        background.request(store, pull=True)


@contextlib.contextmanager
def briefly_synced(store: Store, is_gate: bool = True) -> Iterator[None]:
    """Pull before the block, and push after it.

    A gate's verdict rests on the pull, so with `is_gate` the pull waits longer for a slow remote.
    """
    remote = remote_config.sharing(store.repo).remote
    if remote is None:
        yield
        return
    quick = quick_sync(store, remote)
    quick.pull(is_patient=is_gate)
    yield
    quick.push()
