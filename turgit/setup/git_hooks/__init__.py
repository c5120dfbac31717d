"""Puts the gates where git will run them, beside whatever hooks a repository already has.

A gate reaches git by one of three routes: a shim in the hooks folder (`files`), a line in a script that
belongs to the user or a hook manager (`lines`), or an entry in git's config (`config`).
"""

from __future__ import annotations

from typing import Any

from turgit.git import Repo
from turgit.setup.git_hooks.layout import HOOKS, Layout
from turgit.setup.git_hooks.report import describe

__all__ = ["HOOKS", "inspect", "install", "uninstall"]


def inspect(repo: Repo) -> list[dict[str, Any]]:
    """Say for each hook whether git, in this worktree, will run our gate. It writes nothing."""
    layout = Layout(repo)
    return [describe(layout, hook) for hook in HOOKS]


def install(repo: Repo) -> list[dict[str, Any]]:
    """Wire up every gate that can be wired up. Safe to repeat."""
    from turgit.setup.git_hooks import wiring  # `inspect` is on the path of `tur wake`, and needs none of it

    wiring.wire(repo)
    return inspect(repo)


def uninstall(repo: Repo) -> list[dict[str, Any]]:
    """Put hooks and config back as they were, for all worktrees."""
    from turgit.setup.git_hooks import wiring

    wiring.unwire(repo)
    return inspect(repo)
