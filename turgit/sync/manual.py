"""`tur sync`, and what `tur init` and `tur doctor --fix` ask of the remote."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING, Annotated

from turgit.errors import StoreError, SyncError
from turgit.model.team import Conflict
from turgit.store.operation import WorkspaceProtocol, procedure
from turgit.store.store import Store
from turgit.sync import kinship, record
from turgit.sync import remote as remotes
from turgit.sync.engine import Engine
from turgit.sync.failures import OutOfReach
from turgit.sync.remote import Patience, Remote
from turgit.team import conflicts

if TYPE_CHECKING:
    from turgit.model.results import Synced

_REFETCH_SILENCE = 120  # the settings may be what was lost


def _first_contact(store: Store, remote: Remote, is_named: bool) -> Engine:
    """An engine that won't take in another project's state from a remote that is new to this clone."""
    engine, shared = Engine(store, remote), remotes.configured(store.repo)
    is_known = shared and (shared.name, shared.ref) == (remote.name, remote.ref)
    if not is_known and (is_named or remote.name != "origin"):
        engine.vet = lambda theirs: kinship.require(store, remote, theirs, engine.patience)
    return engine


def out_of_reach(remote: Remote, error: OutOfReach) -> SyncError:
    hint = f"work goes on here. Check the remote with `git ls-remote {remote.label}`, then run this again"
    return SyncError(f"can't reach {remote.label}: {error}", hint, remote=remote.label)


def sync(
    store: Store,
    name: str | None = None,
    remote_ref: str | None = None,
    *,
    read_only: bool = False,
    force: bool = False,
) -> Synced:
    """Exchange state with the remote, and share it through that remote from now on."""
    remote = remotes.choose(store.repo, name, remote_ref)
    if remote is None:
        raise SyncError(
            "there is no remote to sync with", "name one: tur sync --remote NAME (see: git remote -v)"
        )
    if read_only:
        remote = remotes.make_read_only(remote)
    engine = Engine(store, remote) if force else _first_contact(store, remote, bool(name))
    try:
        with engine.turn():
            engine.pull()
            remotes.adopt(remote)
            pushed = 0 if remote.read_only else engine.push()
    except OutOfReach as error:
        raise out_of_reach(remote, error) from None
    if remote.read_only and not read_only:
        store.context.warn(
            "this clone is read-only, and pushed nothing; to end that: git config --unset tur.readOnly"
        )
    return {"remote": remote.label, "pulled": engine.pulled, "pushed": pushed, "conflicts": engine.conflicts}


def adopt(store: Store, name: str | None, remote_ref: str | None, read_only: bool = False) -> str | None:
    """Take in the state that the remote has, if it has any, and push nothing. The remote's name if so."""
    remote = remotes.choose(store.repo, name, remote_ref)
    if remote is None:
        if read_only:
            raise SyncError("there is no remote to read from", "name one: tur init --read-only --remote NAME")
        return None
    if read_only:
        remote = remotes.make_read_only(remote)
    engine, is_joined = _first_contact(store, remote, bool(name)), False
    try:
        is_joined = _join(engine)
    except (OutOfReach, SyncError) as error:
        if isinstance(error, SyncError) and kinship.is_refusal(error):
            raise
        remotes.keep_trying(remote)
        hint = error.hint if isinstance(error, SyncError) else "to try again now: tur init"
        store.context.warn(
            f"took no state from {remote.label} ({error}). Each claim will ask it again; {hint}"
        )
    if not is_joined and (name or remote_ref):
        # It may have no state yet. The first `tur sync` must then go there, and not to a public origin.
        remotes.prefer(remote)
    return remote.label if is_joined else None


def _join(engine: Engine) -> bool:
    """Share state through the remote if it has any. A clone that can't publish has no need to wait for that."""
    with engine.turn():
        engine.pull()
    engine.warn_of_conflicts()
    if engine.theirs is None and not engine.remote.read_only:
        if remotes.sharing(engine.store.repo).awaited:
            remotes.stop_trying(engine.store.repo)
            record.nothing_to_join(engine.store.local)
        return False
    remotes.adopt(engine.remote)
    return True


def join_late(store: Store, remote: Remote, seconds: float | None = None) -> None:
    """Try again what `tur init` could not do. A failure is recorded, for the caller to tell of."""
    engine = _first_contact(store, remote, is_named=False)
    if seconds is not None:
        engine.patience = engine.patience._replace(deadline=time.monotonic() + seconds)
    with contextlib.suppress(OutOfReach, SyncError):
        if _join(engine):
            store.context.warn(f"{remote.label} has answered, and the state is shared through it from now on")


def refetch(store: Store) -> str | None:
    """Download all of the remote's state again, for objects that this clone lost. Its name, if it has any."""
    if (remote := remotes.configured(store.repo)) is None:
        return None
    try:
        return remote.label if remote.fetch(Patience(_REFETCH_SILENCE), "--refetch") else None
    except (OutOfReach, SyncError) as error:
        raise SyncError(
            f"this clone has lost objects of the state, and can't fetch them again: {error}",
            "repeat it once the remote answers. To repair without it, and lose what only it has: "
            "git config --unset tur.remote; tur doctor --fix; then share again: tur sync",
        ) from None
    except StoreError as error:
        if "is corrupt" not in error.message:
            raise
        # git compares what arrives with the copy that it has, and stops at that.
        raise StoreError(
            error.message, "a pack of this clone is corrupt: make a new clone, and run `tur init` there"
        ) from None


@procedure
def run(
    ws: WorkspaceProtocol,
    *,
    list_conflicts: bool = False,
    read_only: Annotated[bool, "Never push, from now on"] = False,
) -> Synced | list[Conflict]:
    """Exchange state with the git remote, which publishes it there. Or only list past conflicts."""
    return ws.run(conflicts.list_conflicts) if list_conflicts else sync(ws.store, read_only=read_only)
