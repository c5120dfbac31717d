"""Finds the `git stash` commands that would take or drop another worktree's stash.

All worktrees of a repository share one stack of stashes. An entry names only the branch that it was made on, so it
counts as this worktree's if that branch is checked out here, or was and is now checked out nowhere else.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from turgit.git import Repo, working_tree
from turgit.git.discarded_files import Command

_TAKING = ("pop", "apply", "drop", "branch")
_DETACHED = "(no branch)"


class Entry(NamedTuple):
    """One stash, and whether it was made in this worktree."""

    name: str
    branch: str
    is_own: bool


class Danger(NamedTuple):
    """Why a stash command is refused, and what to run instead."""

    message: str
    hint: str


def danger_of(repo: Repo, command: Command, runs_at_once: bool) -> Danger | None:
    """Return what is wrong with a git command, or None. `runs_at_once` says that no other work precedes it."""
    if command.name != "stash" or not command.operands or command.has("-h", "--help"):
        return None
    action, *operands = command.operands
    if action not in (*_TAKING, "clear"):
        return None
    verb = f"{action} {operands.pop(0)}" if action == "branch" and operands else action
    chosen = operands[0] if operands else "0"
    position = re.fullmatch(r"(\d+)|(?:refs/)?stash(?:@\{(\d+)\})?", chosen)
    if position is None:
        return None  # a commit id names one stash for good

    elsewhere = {
        each.branch for each in working_tree.checkouts(repo) if each.branch and each.path != repo.root
    }
    entries = _entries(repo, elsewhere)
    number = int(position[1] or position[2] or 0)
    affected = entries if action == "clear" else entries[number : number + 1]
    foreign = [each for each in affected if not each.is_own]
    if foreign:
        message = (
            f"{foreign[0].name} was made on {foreign[0].branch} in another worktree, "
            f"and `git stash {action}` would take it: all worktrees share one stash"
        )
        own = [each for each in entries if each.is_own]
        if not own:
            return Danger(message, "this worktree has no stash of its own; see: git stash list")
        verb = "drop" if action == "clear" else verb
        return Danger(message, f"name this worktree's own stash: git stash {verb} '{own[0].name}'")
    if elsewhere and not runs_at_once:
        message = (
            f"another worktree may add a stash before this `git stash {action}` runs, "
            "and it would then take that one: all worktrees share one stash"
        )
        alone = " ".join(["git stash", *command.operands])
        return Danger(message, f"run the other commands first, and then this by itself: {alone}")
    return None


def _entries(repo: Repo, elsewhere: set[str]) -> list[Entry]:
    """Return the stashes, newest first. `elsewhere` holds the branches of the other worktrees."""
    stashes = repo.run("stash", "list", "--format=%P%x09%s").text.splitlines()
    if not stashes:
        return []
    visits = repo.run("reflog", "show", "--format=%H %gs", "HEAD", "--").text
    entries = []
    for number, line in enumerate(stashes):
        parents, _, subject = line.partition("\t")
        base = parents.partition(" ")[0]
        branch = re.sub(r"^(WIP on|On) ", "", subject.partition(":")[0])
        if branch == _DETACHED:
            is_own = base == repo.head or base in visits
        else:
            was_here = f"moving from {branch} to " in visits or f"renamed refs/heads/{branch} to " in visits
            is_own = branch == repo.branch or (was_here and branch not in elsewhere)
        entries.append(Entry(f"stash@{{{number}}}", branch, is_own))
    return entries
