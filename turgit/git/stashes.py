"""Finds the `git stash` commands that would take or drop another worktree's stash.

All worktrees of a repository share one stack of stashes. An entry names only the branch that it was made on, so it
counts as this worktree's if that branch is checked out here, or was and is now checked out nowhere else. One from a
detached HEAD, as in a rebase, counts as this worktree's only if no other worktree can have made it.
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
    commit: str


class Danger(NamedTuple):
    """Why a stash command is refused, and what to run instead."""

    message: str
    hint: str


def danger_of(
    repo: Repo, command: Command, runs_at_once: bool, is_folder_known: bool = True
) -> Danger | None:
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

    others = [each for each in working_tree.checkouts(repo) if each.path != repo.root]
    elsewhere = {each.branch for each in others if each.branch}
    entries = _entries(repo, others)
    number = int(position[1] or position[2] or 0)
    affected = entries if action == "clear" else entries[number : number + 1]
    if others and not is_folder_known and (affected or not runs_at_once):
        return Danger(
            f"it is unclear in which folder this `git stash {action}` runs, "
            "so it may take another worktree's stash: all worktrees share one stash",
            "write the folder's path out, or run the command by itself in that folder",
        )
    foreign = [each for each in affected if not each.is_own]
    if foreign and foreign[0].branch == _DETACHED:
        return Danger(
            f"{foreign[0].name} was made on a detached HEAD, perhaps in another worktree, "
            f"and `git stash {action}` would take it: all worktrees share one stash",
            f"if you made it yourself, name its commit: git stash apply {foreign[0].commit}",
        )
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


def _entries(repo: Repo, others: list[working_tree.Checkout]) -> list[Entry]:
    """Return the stashes, newest first. `others` are the other worktrees."""
    stashes = repo.run("stash", "list", "--format=%H %P%x09%s").text.splitlines()
    if not stashes:
        return []
    visits = _visits(repo)
    elsewhere = {each.branch for each in others}
    entries = []
    for number, line in enumerate(stashes):
        ids, _, subject = line.partition("\t")
        commit, base = ids.split()[:2]
        branch = re.sub(r"^(WIP on|On) ", "", subject.partition(":")[0])
        if branch == _DETACHED:
            opened = (working_tree.open_worktree(repo, each.path) for each in others)
            is_own = _may_have_detached(repo, base) and not any(
                there and _may_have_detached(there, base) for there in opened
            )
        else:
            was_here = f"moving from {branch} to " in visits or f"renamed refs/heads/{branch} to " in visits
            is_own = branch == repo.branch or (was_here and branch not in elsewhere)
        entries.append(Entry(f"stash@{{{number}}}", branch, is_own, commit))
    return entries


def _visits(repo: Repo) -> str:
    """Return the reflog of a worktree's HEAD."""
    return repo.run("reflog", "show", "--format=%H %gs", "HEAD", "--").text


def _may_have_detached(repo: Repo, commit: str) -> bool:
    """Return whether a worktree may have had a detached HEAD at this commit."""
    visits = _visits(repo)
    if commit != repo.head and commit not in visits:
        return False
    # git names the commit when a checkout leaves a detached HEAD.
    return repo.branch is None or bool(re.search(r"(?m)^\w+ (rebase|pull)|moving from [0-9a-f]{40}", visits))
