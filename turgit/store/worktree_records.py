"""This clone's record of the worktrees that turgit manages, by their paths."""

from __future__ import annotations

from typing import Literal, TypedDict, Unpack

from turgit.store.local import Local, Record


class Worktree(TypedDict, total=False):
    branch: str | None
    task_id: str | None
    stage: Literal["adding", "setting up", "ready"]
    made_branch: bool
    adopted: bool
    """The user made it. It gets an environment, but is never removed."""
    unused: bool
    """No agent has been given it yet."""
    port: int
    needs_exec: bool
    """A plain shell there would get the wrong dependencies."""
    setup: str | None
    """The set-up command that last succeeded."""
    needs_teardown: bool
    installed: str | None
    """The fingerprint of the dependencies at the last install that succeeded."""
    install_error: str | None
    install_builds: bool
    """The last install wrote files outside the dependency folders."""
    dependency_signature: str
    commit: str
    """What the landing checkout was last set to."""


_WORKTREES: Record[dict[str, Worktree]] = Record("worktrees")


def read_all(local: Local) -> dict[str, Worktree]:
    """Return the record of every managed worktree."""
    return local.read(_WORKTREES)


def get(local: Local, path: str) -> Worktree:
    """Return the record of a worktree. It is empty if turgit doesn't manage that worktree."""
    return read_all(local).get(path, {})


def update(local: Local, path: str, **changes: Unpack[Worktree]) -> None:
    """Change some fields of a worktree's record, creating it if needed."""
    with local.edit(_WORKTREES) as record:
        record[path] = record.get(path, Worktree()) | changes


def remove(local: Local, path: str) -> None:
    """Stop managing a worktree."""
    with local.edit(_WORKTREES) as record:
        record.pop(path, None)
