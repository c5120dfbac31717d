"""Reads and writes the git config that says which remote a clone shares its state through."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from turgit.git import STATE_REF, Repo

if TYPE_CHECKING:
    from turgit.sync.remote import Remote


def _settings(repo: Repo) -> dict[str, str]:
    return repo.settings(r"^tur\.")


def _may_be_shared(repo: Repo) -> bool:
    """Return False if the clone's own config file can't hold a `tur` setting. This saves running git."""
    try:
        with open(os.path.join(repo.common_dir, "config"), "rb") as file:
            own = file.read().lower()
    except OSError:
        return True
    return any(marker in own for marker in (b"[tur", b"[include", b"worktreeconfig"))


def _remote(repo: Repo, settings: dict[str, str], name: str | None, ref: str | None = None) -> Remote | None:
    if not name:
        return None
    from turgit.sync.remote import Remote  # a clone that shares nothing never loads the code for connections

    read_only = settings.get("tur.readonly", "no").lower() not in ("false", "no", "off", "0")
    return Remote(repo, name, full_ref(ref or settings.get("tur.remoteref")), read_only)


class Sharing(NamedTuple):
    """Whether and where this clone shares its state."""

    remote: Remote | None
    """The remote that state is shared through."""
    awaited: Remote | None
    """If there is none: the remote that `tur init` could not reach, and that is still to be joined."""
    is_declined: bool
    """The user has set `tur.remote` to nothing, to work alone on purpose."""


def sharing(repo: Repo) -> Sharing:
    """Read this clone's sharing settings from git config."""
    settings = _settings(repo) if _may_be_shared(repo) else {}
    name = settings.get("tur.remote")
    awaited = settings.get("tur.joining") if name is None else None
    return Sharing(_remote(repo, settings, name), _remote(repo, settings, awaited), name == "")


def configured(repo: Repo) -> Remote | None:
    """Return the remote that state is shared through, or None."""
    return sharing(repo).remote


def choose(repo: Repo, name: str | None = None, remote_ref: str | None = None) -> Remote | None:
    """Return the named remote, else the configured one, else origin or the only remote."""
    settings = _settings(repo)
    if name and name not in repo.run("remote").text.split():
        # A relative path would mean something else in the next folder or worktree.
        folder = os.path.normpath(os.path.join(repo.cwd, name))
        if os.path.isdir(folder):
            name = folder
    name = name or settings.get("tur.remote") or settings.get("tur.defaultremote")
    if not name:
        names = repo.run("remote").text.split()
        if "origin" in names:
            name = "origin"
        elif len(names) == 1:
            name = names[0]
    return _remote(repo, settings, name, remote_ref)


def full_ref(name: str | None) -> str:
    """Expand a branch name to a full ref name. With no name, return the default state ref."""
    if not name:
        return STATE_REF
    return name if name.startswith("refs/") else f"refs/heads/{name}"


def adopt(remote: Remote) -> None:
    """Make this the remote that state is shared through."""
    _save_remote(remote, "tur.remote")


def prefer(remote: Remote) -> None:
    """Make this the remote that the first sync goes to, without sharing anything yet."""
    _save_remote(remote, "tur.defaultRemote")


def mark_joining(remote: Remote) -> None:
    """Record that this remote could not be reached, and is to be joined once it answers."""
    _save_remote(remote, "tur.joining")


def clear_joining(repo: Repo) -> None:
    """Stop trying to join the remote that `mark_joining` recorded."""
    repo.run("config", "--unset", "tur.joining")


def make_read_only(remote: Remote) -> Remote:
    """Configure this clone never to push, and return the remote marked as read-only."""
    remote.repo.must("config", "tur.readOnly", "true")
    return remote._replace(read_only=True)


def _save_remote(remote: Remote, key: str) -> None:
    """Write the remote's name to the git config `key`, and its ref to `tur.remoteRef`."""
    settings = _settings(remote.repo)
    if key != "tur.remote" and settings.get("tur.remote"):
        return  # the ref in use belongs to the remote in use
    # The ref first: a claim in between must not publish state under the default name.
    if remote.ref != full_ref(settings.get("tur.remoteref")):
        remote.repo.must("config", "--", "tur.remoteRef", remote.ref)
    if remote.name != settings.get(key.lower()):
        remote.repo.must("config", "--", key, remote.name)
    if key == "tur.remote" and "tur.joining" in settings:
        clear_joining(remote.repo)
