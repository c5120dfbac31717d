"""Installs the `pre-receive` hook in the repository that others push to."""

from __future__ import annotations

import os

from turgit import resources
from turgit.errors import StoreError, ValidationError
from turgit.git import STATE_REF, Repo
from turgit.setup.git_hooks import disk
from turgit.setup.git_hooks.status import Fault, HookStatus, Route, describe
from turgit.store import files
from turgit.sync import remote, remote_config

_NAME = "pre-receive"


def _path(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "hooks", _NAME)


def _is_ours(path: str) -> bool:
    """Return whether the file starts with the same two lines as turgit's hook."""
    return disk.read(path).split("\n")[:2] == resources.read("hooks", _NAME).split("\n")[:2]


def _link_state_ref(repo: Repo) -> None:
    """Point the state ref at the branch that `tur.remoteRef` names, so that the hook reads the state there."""
    ref = remote_config.full_ref(repo.config("tur.remoteRef"))
    if ref == STATE_REF or repo.worktree:  # in a clone, that setting is about its own remote
        return
    if not remote.is_ref_name(repo, ref):
        raise ValidationError(f"tur.remoteRef: {ref!r} is not a ref's name", remote.OTHER_REF_HINT)
    if repo.commit_of(STATE_REF) and not repo.run("symbolic-ref", "--quiet", STATE_REF).ok:
        raise ValidationError(
            f"tur.remoteRef names {ref}, but there is state at {STATE_REF}",
            f"git config --unset tur.remoteRef; or, once all clones use {ref}: git update-ref -d {STATE_REF}",
        )
    repo.must("symbolic-ref", STATE_REF, ref)


def install(repo: Repo) -> list[HookStatus]:
    """Install the `pre-receive` hook and return its status. Refuse to replace another hook."""
    path = _path(repo)
    if os.path.lexists(path) and not _is_ours(path):
        raise ValidationError(
            f"{path} exists already, and stays as it is",
            "call this from it for each branch that is pushed: git tur guard --range OLD..NEW",
        )
    _link_state_ref(repo)
    try:
        files.make_folder(os.path.dirname(path))
        files.write_atomically(path, resources.read("hooks", _NAME).encode(), mode=0o777)
    except OSError as error:
        raise StoreError(
            f"can't write {path}: {error.strerror}", "run it as the repository's owner"
        ) from None
    return inspect(repo)


def inspect(repo: Repo) -> list[HookStatus]:
    """Return the status of the `pre-receive` hook, or an empty list if it is not installed."""
    path = _path(repo)
    if not _is_ours(path):
        return []
    hooks_path = repo.config("core.hooksPath")
    fault = Fault(f"core.hooksPath sends git to {hooks_path}", f"copy {path} there") if hooks_path else None
    return [describe(_NAME, Route("file", path), fault)]


def uninstall(repo: Repo) -> list[HookStatus]:
    """Remove the `pre-receive` hook if it is turgit's, and return the empty list of hooks that are left."""
    if _is_ours(_path(repo)):
        os.unlink(_path(repo))
    return []
