"""Installs the `pre-receive` hook in the repository that others push to."""

from __future__ import annotations

import os

from turgit import resources
from turgit.errors import StoreError, ValidationError
from turgit.git import STATE_REF, Repo
from turgit.model.kind import Doc
from turgit.store import files
from turgit.sync import remote

_NAME = "pre-receive"


def _place(repo: Repo) -> tuple[str, bytes | None, bytes]:
    path = os.path.join(repo.common_dir, "hooks", _NAME)
    ours = resources.read("hooks", _NAME).encode()
    if not os.path.lexists(path):
        return path, None, ours
    try:
        with open(path, "rb") as file:
            return path, file.read(), ours
    except OSError:  # such as a link to nowhere: someone else's, whatever it is
        return path, b"", ours


def _is_ours(content: bytes, ours: bytes) -> bool:
    return content.split(b"\n")[:2] == ours.split(b"\n")[:2]


def _follow_branch(repo: Repo) -> None:
    """Where `tur.remoteRef` says that the clones keep state on a branch, the guard must read it there."""
    ref = remote.full_ref(repo.config("tur.remoteRef"))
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


def install(repo: Repo) -> list[Doc]:
    path, present, ours = _place(repo)
    if present is not None and not _is_ours(present, ours):
        raise ValidationError(
            f"{path} exists already, and stays as it is",
            "call this from it for each branch that is pushed: git tur guard --range OLD..NEW",
        )
    _follow_branch(repo)
    try:
        files.make_folder(os.path.dirname(path))
        files.write_whole(path, ours, mode=0o777)
    except OSError as error:
        raise StoreError(
            f"can't write {path}: {error.strerror}", "run it as the repository's owner"
        ) from None
    return inspect(repo)


def inspect(repo: Repo) -> list[Doc]:
    """The server's hook, if it is installed."""
    path, present, ours = _place(repo)
    if present is None or not _is_ours(present, ours):
        return []
    elsewhere = repo.config("core.hooksPath")
    problem = f"core.hooksPath sends git to {elsewhere}" if elsewhere else None
    hint = f"copy {path} there" if elsewhere else None
    return [
        {
            "hook": _NAME,
            "installed": True,
            "fires": not elsewhere,
            "via": "file",
            "path": path,
            "problem": problem,
            "hint": hint,
        }
    ]


def uninstall(repo: Repo) -> list[Doc]:
    path, present, ours = _place(repo)
    if present is not None and _is_ours(present, ours):
        os.unlink(path)
    return []
