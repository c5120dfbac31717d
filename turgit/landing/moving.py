"""Moves the trunk to a checked commit, without disturbing a person who is using it."""

from __future__ import annotations

import glob
import os
import time
from typing import NamedTuple

from turgit import git, text
from turgit.errors import LandingError
from turgit.git import Repo, transfers, working_tree
from turgit.git.branches import Branches
from turgit.store.operation import WorkspaceProtocol
from turgit.worktrees import submodules
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

# Files in a worktree's git folder that name a branch which the operation will move or return to.
_OPERATIONS_BY_FILE = {
    "rebase-merge/head-name": "rebase",
    "rebase-merge/update-refs": "rebase",
    "rebase-apply/head-name": "rebase",
    "BISECT_START": "bisect",
}
# Files that exist while an operation is unfinished on the branch that is checked out.
_UNFINISHED_BY_FILE = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "rebase-apply/applying": "git am",
}
_LOCK_RETRIES = 50
_PUSH_RETRIES = 3
_MAX_PATHS = 1000


def require_idle(repo: Repo, trunk: str) -> None:
    """Refuse while someone is rebasing, bisecting or merging the trunk, since aborting that would undo a landing."""
    operation = operation_on(repo, trunk)
    if operation:
        message = f"{trunk} can't move while a {operation} of it is in progress"
        raise LandingError(message, f"finish or abort the {operation}, and land again", busy=operation)


def operation_on(repo: Repo, trunk: str) -> str | None:
    """Return the name of a git operation that is unfinished on the trunk, in any worktree."""
    names = {trunk, f"refs/heads/{trunk}"}
    linked = glob.glob(os.path.join(glob.escape(repo.common_dir), "worktrees", "*"))
    operations = []
    for git_dir in (repo.common_dir, *linked):
        operations += [what for name, what in _OPERATIONS_BY_FILE.items() if names & _words_in(git_dir, name)]
        unfinished = [
            what for name, what in _UNFINISHED_BY_FILE.items() if os.path.exists(os.path.join(git_dir, name))
        ]
        if (
            unfinished
            and git.run(["--git-dir", git_dir, "symbolic-ref", "HEAD"], git_dir, repo.env).text in names
        ):
            operations += unfinished
    return operations[0] if operations else None


def _words_in(git_dir: str, name: str) -> set[str]:
    try:
        with open(os.path.join(git_dir, name), "rb") as file:
            return set(os.fsdecode(file.read()).split())
    except OSError:
        return set()


class Obstacle(NamedTuple):
    """Uncommitted files in the trunk's checkout that a landing would overwrite."""

    folder: str
    files: list[str]


def in_the_way(repo: Repo, trunk: str, old: str, new: str) -> Obstacle | None:
    """Return the uncommitted files, ignored ones too, that moving the trunk from `old` to `new` would overwrite."""
    place = working_tree.open_for_branch(repo, trunk)
    if place is None:
        return None
    changed = place.must("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new).fields()
    if not changed or len(changed) > _MAX_PATHS:
        return None  # git itself still refuses to overwrite them
    flags = (
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignored",
        "--ignore-submodules=all",
    )
    dirty = [
        entry[3:] for entry in place.must("--literal-pathspecs", "status", *flags, "--", *changed).fields()
    ]
    files = [name for name in dirty if os.path.lexists(os.path.join(place.root, name))]
    return Obstacle(place.root, files) if files else None


def overwrite_error(trunk: str, folder: str | None, files: list[str]) -> LandingError:
    message = (
        f"{trunk} is checked out in {folder}, where landing would overwrite the "
        f"uncommitted {text.list_first(files)}"
    )
    return LandingError(message, "commit or stash that, and land again", files=files, path=folder)


def fetch_trunk(refs: Branches, will_push: bool) -> Branches:
    """Return the branches, after fetching the remote's trunk if the result will be pushed."""
    if not will_push:
        return refs
    name = refs.require_trunk()
    why = transfers.fetch(refs, name, GIT_TIMEOUT_SECONDS)
    if why and "find remote ref" not in why:
        hint = "try again, or leave out --push to change only this clone"
        raise LandingError(f"can't fetch {name} from the remote: {why}", hint)
    return refs.again()


def base_commit(refs: Branches, will_push: bool) -> str:
    """Return the commit to build on: the remote's trunk for a push, and otherwise the newest that is known."""
    name = refs.require_trunk()
    on_remote = refs.on_remote(name) if will_push else None
    return on_remote or refs.newest(name) or ""


def move(ws: WorkspaceProtocol, refs: Branches, will_push: bool, base: str, new: str) -> bool:
    """Move or push the trunk to a commit that was built on `base`. Return False if it has moved meanwhile."""
    name = refs.require_trunk()
    if not will_push:
        return advance(ws, name, refs.local(name), new)
    if not push(refs, name, base, new):
        return False
    follow_remote(ws, refs.again(), name)
    return True


def advance(ws: WorkspaceProtocol, trunk: str, old: str | None, new: str) -> bool:
    """Move the local trunk, and its checkout if it has one. Return False if it is no longer exactly at `old`."""
    repo = ws.repo
    ref = f"refs/heads/{trunk}"
    for _ in range(_LOCK_RETRIES):
        require_idle(repo, trunk)
        place = working_tree.open_for_branch(repo, trunk)
        in_step = _submodules_in_step(place) if place else []
        # A fast-forward would also succeed from an older commit, and bring back what a person has dropped.
        if repo.commit_of(ref) != old:
            return False
        if place:
            flags = (
                "--ff-only",
                "--quiet",
                "--no-overwrite-ignore",
                "--no-autostash",
                "--no-verify-signatures",
            )
            done = place.run(*git.NO_HOOKS, "merge", *flags, new, timeout=GIT_TIMEOUT_SECONDS)
        else:
            update = ("update-ref", "-m", "tur task land", ref, new, old or "")
            done = repo.run(*git.NO_HOOKS, *update, timeout=GIT_TIMEOUT_SECONDS)
        if done.ok:
            if place:
                _update_submodules(ws, place, in_step)
            return True
        if repo.commit_of(ref) != old:
            return False
        if ".lock" not in done.error:
            break
        time.sleep(0.1)  # another git is at work there

    folder = place.root if place else None
    files = [line.strip() for line in done.error.splitlines() if line.startswith("\t")]
    if files:
        raise overwrite_error(trunk, folder, files)
    raise LandingError(
        f"git can't move {trunk}: {text.one_line(done.error, 300)}", "fix that, and land again", path=folder
    )


def _submodules_in_step(place: Repo) -> list[str]:
    """Return the submodules that are checked out at the commit which the checkout records."""
    heads = {path: inner.head for path, inner in submodules.populated(place)}
    return [path for path, commit in submodules.listed(place).items() if heads.get(path) == commit]


def _update_submodules(ws: WorkspaceProtocol, place: Repo, paths: list[str]) -> None:
    """Move the user's submodules along with the trunk. Left behind, their next `commit -a` would undo the task."""
    behind = sorted(set(submodules.listed(place)).intersection(paths) - set(_submodules_in_step(place)))
    if behind:
        update = ("--literal-pathspecs", "submodule", "update", "--quiet", "--recursive", "--", *behind)
        if not place.run(*git.NO_HOOKS, *update, timeout=GIT_TIMEOUT_SECONDS).ok:
            ws.warn(
                f"{text.list_first(behind)} in {place.root} is behind the trunk; to update it: git submodule update"
            )


def push(refs: Branches, trunk: str, old: str, new: str) -> bool:
    """Push a commit to the remote's trunk. Return False if someone else has moved that first."""
    for attempt in range(1, _PUSH_RETRIES + 1):
        failure = transfers.push(refs, new, trunk, GIT_TIMEOUT_SECONDS)
        if failure is None:
            return True
        if refs.again().on_remote(trunk) not in (old, None):
            return False
        if not failure.is_transient or attempt == _PUSH_RETRIES:
            break
        time.sleep(attempt)
    assert failure is not None
    raise LandingError(failure.reason, failure.hint)


def follow_remote(ws: WorkspaceProtocol, refs: Branches, trunk: str) -> None:
    """Bring the local trunk up to the remote's after a push, where that is safe. The work has landed either way."""
    ours = refs.local(trunk)
    theirs = refs.on_remote(trunk)
    if not ours or not theirs or refs.repo.is_ancestor(theirs, ours):
        return
    try:
        if not (refs.repo.is_ancestor(ours, theirs) and advance(ws, trunk, ours, theirs)):
            ws.warn(f"the local {trunk} has commits that the remote's lacks, and stays as it is")
    except LandingError as error:
        ws.warn(f"the local {trunk} stays behind the remote's: {error.message}")
