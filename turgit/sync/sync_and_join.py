"""`tur sync`, joining a remote's state in `tur init`, and fetching lost objects for `tur doctor --fix`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Annotated

from turgit import log
from turgit.errors import StoreError, SyncError
from turgit.model.team import Conflict
from turgit.store.operation import WorkspaceProtocol, procedure
from turgit.store.store import Store
from turgit.sync import record, remote_config, same_project
from turgit.sync.engine import Engine
from turgit.sync.failures import RemoteUnreachable
from turgit.sync.remote import Remote, Timeouts
from turgit.team import conflicts

if TYPE_CHECKING:
    from turgit.model.results import Synced

_REFETCH_TIMEOUT_SECONDS = 120  # not from the settings, which may be among the lost objects


def _vetting_engine(store: Store, remote: Remote, is_named: bool) -> Engine:
    """Return an engine that refuses another project's state, if the remote is new to this clone."""
    engine = Engine(store, remote)
    shared = remote_config.configured(store.repo)
    is_known = shared and (shared.name, shared.ref) == (remote.name, remote.ref)
    if not is_known and (is_named or remote.name != "origin"):
        engine.vet = lambda theirs: same_project.require_same_project(store, remote, theirs, engine.patience)
    return engine


def unreachable_error(remote: Remote, error: RemoteUnreachable) -> SyncError:
    """Return the error that an explicit command shows when the remote is unreachable."""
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
    remote = remote_config.choose(store.repo, name, remote_ref)
    if remote is None:
        raise SyncError(
            "there is no remote to sync with", "name one: tur sync --remote NAME (see: git remote -v)"
        )
    if read_only:
        remote = remote_config.make_read_only(remote)
    engine = Engine(store, remote) if force else _vetting_engine(store, remote, bool(name))
    try:
        with engine.lock():
            engine.pull()
            remote_config.adopt(remote)
            pushed = 0 if remote.read_only else engine.push()
    except RemoteUnreachable as error:
        raise unreachable_error(remote, error) from None
    if remote.read_only and not read_only:
        store.context.warn(
            "this clone is read-only, and pushed nothing; to end that: git config --unset tur.readOnly"
        )
    return {"remote": remote.label, "pulled": engine.pulled, "pushed": pushed, "conflicts": engine.conflicts}


def join(store: Store, name: str | None, remote_ref: str | None, read_only: bool = False) -> str | None:
    """Merge the remote's state without pushing. Return the remote's name, or None if no state was joined."""
    remote = remote_config.choose(store.repo, name, remote_ref)
    if remote is None:
        if read_only:
            raise SyncError("there is no remote to read from", "name one: tur init --read-only --remote NAME")
        return None
    if read_only:
        remote = remote_config.make_read_only(remote)
    engine = _vetting_engine(store, remote, bool(name))
    is_joined = False
    try:
        is_joined = _join(engine)
    except (RemoteUnreachable, SyncError) as error:
        if isinstance(error, SyncError) and error.details.get("unrelated"):
            raise
        remote_config.mark_joining(remote)
        hint = error.hint if isinstance(error, SyncError) else "to try again now: tur init"
        store.context.warn(
            f"took no state from {remote.label} ({error}). Each claim will ask it again; {hint}"
        )
    if not is_joined and (name or remote_ref):
        # It may have no state yet. The first `tur sync` must then go there, and not to a public origin.
        remote_config.prefer(remote)
    return remote.label if is_joined else None


def _join(engine: Engine) -> bool:
    """Pull, and share through the remote if it has state or this clone is read-only. Return whether we joined."""
    with engine.lock():
        engine.pull()
    engine.warn_of_conflicts()
    if engine.theirs is None and not engine.remote.read_only:
        log.debug("%s has no state to join", engine.remote.label)
        if remote_config.sharing(engine.store.repo).awaited:
            remote_config.clear_joining(engine.store.repo)
            record.nothing_to_join(engine.store.local)
        return False
    remote_config.adopt(engine.remote)
    return True


def retry_join(store: Store, remote: Remote, seconds: float | None = None) -> None:
    """Retry joining a remote that `tur init` could not reach. A failure is recorded, and not raised."""
    engine = _vetting_engine(store, remote, is_named=False)
    if seconds is not None:
        engine.patience = engine.patience._replace(deadline=time.monotonic() + seconds)
    with log.ignoring(RemoteUnreachable, SyncError):
        if _join(engine):
            store.context.warn(f"{remote.label} has answered, and the state is shared through it from now on")


def refetch(store: Store) -> str | None:
    """Download the remote's whole state again to restore lost objects. Return its name if it has state."""
    remote = remote_config.configured(store.repo)
    if remote is None:
        return None
    try:
        return remote.label if remote.fetch(Timeouts(_REFETCH_TIMEOUT_SECONDS), "--refetch") else None
    except (RemoteUnreachable, SyncError) as error:
        raise SyncError(
            f"this clone has lost objects of the state, and can't fetch them again: {error}",
            "repeat it once the remote answers. To repair without it, and lose what only it has: "
            "git config --unset tur.remote; tur doctor --fix; then share again: tur sync",
        ) from None
    except StoreError as error:
        if "is corrupt" not in error.message:
            raise
        # git compares each fetched object with its local copy, and stops if that is corrupt.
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
