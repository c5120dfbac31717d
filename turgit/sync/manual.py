"""`tur sync`, and what `tur init` and `tur doctor --fix` ask of the remote."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from turgit.errors import StoreError, SyncError
from turgit.model.team import Conflict
from turgit.store.operation import Runner, procedure
from turgit.store.store import Store
from turgit.sync import remote as remotes
from turgit.sync.engine import Engine
from turgit.sync.remote import OutOfReach, Remote
from turgit.team import conflicts

if TYPE_CHECKING:
    from turgit.model.results import Synced

_REFETCH_SECONDS = 120  # all of history, and the settings may be what was lost


def engine_for(store: Store, remote: Remote) -> Engine:
    return Engine(store, remote, store.read(lambda view: view.setting("sync.timeout")))


def sync(store: Store, name: str | None = None, remote_ref: str | None = None) -> Synced:
    """Exchange state with the remote, and share it through that remote from now on."""
    remote = remotes.choose(store.repo, name, remote_ref)
    if remote is None:
        raise SyncError(
            "there is no remote to sync with", "name one: tur sync --remote NAME (see: git remote -v)"
        )
    engine = engine_for(store, remote)
    try:
        with engine.turn():
            engine.pull()
            remotes.adopt(remote)
            pushed = engine.push()
    except OutOfReach as error:
        hint = "work goes on here. Check the remote with `git ls-remote`, then: tur sync"
        raise SyncError(f"can't reach {remote.label}: {error}", hint) from None
    return {"remote": remote.label, "pulled": engine.pulled, "pushed": pushed, "conflicts": engine.conflicts}


def adopt(store: Store, name: str | None, remote_ref: str | None) -> str | None:
    """Take in the state that the remote has, if it has any, and push nothing. The remote's name if so."""
    remote = remotes.choose(store.repo, name, remote_ref)
    if remote is None:
        return None
    if name or remote_ref:
        # It may have no state yet. The first `tur sync` must then go there, and not to a public origin.
        remotes.prefer(remote)
    engine = engine_for(store, remote)
    try:
        with engine.turn():
            engine.pull()
    except (OutOfReach, SyncError) as error:
        store.context.warn(f"took no state from {remote.label} ({error}); to try again: tur sync")
        return None
    engine.warn_of_conflicts()
    if engine.theirs is None:
        return None
    remotes.adopt(remote)
    return remote.label


def refetch(store: Store) -> str | None:
    """Download all of the remote's state again, for objects that this clone lost. Its name, if it has any."""
    if (remote := remotes.configured(store.repo)) is None:
        return None
    try:
        return remote.label if remote.fetch(time.monotonic() + _REFETCH_SECONDS, "--refetch") else None
    except OutOfReach as error:
        raise SyncError(
            f"this clone has lost objects of the state, and can't fetch them again: {error}",
            "repeat it once the remote answers; or, to repair without it: git config --unset tur.remote",
        ) from None
    except StoreError as error:
        if "is corrupt" not in error.message:
            raise
        # git compares what arrives with the copy that it has, and stops at that.
        raise StoreError(
            error.message, "a pack of this clone is corrupt: make a new clone, and run `tur init` there"
        ) from None


@procedure
def run(ws: Runner, *, list_conflicts: bool = False) -> Synced | list[Conflict]:
    """Exchange state with the git remote, which publishes it there. Or only list past conflicts."""
    return ws.run(conflicts.list_conflicts) if list_conflicts else sync(ws.store)
