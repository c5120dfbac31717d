"""Creates git worktrees, and finds them again after the repository was moved."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil

from turgit import git
from turgit.errors import LandingError, ValidationError
from turgit.git import Repo, working_tree
from turgit.privacy import outgoing
from turgit.store import files, worktree_records
from turgit.store.local import Local
from turgit.worktrees import settings as worktree_settings

# In a checkout of turgit's, the user's own settings must not hide files or skip work.
STRICT = ("-c", "core.fsmonitor=false", "-c", "core.ignoreStat=false", "-c", "submodule.recurse=false")


def home(repo: Repo) -> str:
    """Return the repository's first worktree, or its own folder if it is bare."""
    return working_tree.checkouts(repo)[0].path


def main_checkout(checkouts: list[working_tree.Checkout], local: Local) -> str:
    """Return the checkout in which the user works: the first that has files, and that turgit doesn't manage."""
    managed = worktree_records.read_all(local)
    for each in checkouts:
        if each.path not in managed and os.path.lexists(os.path.join(each.path, ".git")):
            return each.path
    return checkouts[0].path


def default_path(repo: Repo, settings: worktree_settings.Settings, name: str) -> str:
    """Return where a new worktree of this name goes."""
    first = home(repo)
    root = os.path.join(first, os.path.expanduser(settings.root)) if settings.root else f"{first}.worktrees"
    return os.path.realpath(os.path.join(root, name))


def create(repo: Repo, local: Local, path: str, branch: str | None, commit: str, task_id: str | None) -> Repo:
    """Return the worktree at `path`, creating it if it is missing. A new `branch` starts at `commit`.

    A worktree whose creation was interrupted is completed. One that the user made is adopted as it is.
    """
    record = worktree_records.get(local, path)
    there = working_tree.open_worktree(repo, path)
    if there is None:
        there = _add(repo, local, path, branch, commit, task_id)
    elif not record:
        worktree_records.update(local, path, branch=branch, task_id=task_id, stage="setting up", adopted=True)
        return there
    elif record.get("stage") != "adding":
        return there
    # git writes the index last, so a worktree that has one is complete, whoever completed it.
    if not os.path.exists(os.path.join(there.git_dir, "index")):
        _fill(there, is_sparse_allowed=branch is not None)
    worktree_records.update(local, path, stage="setting up")
    return there


def _add(repo: Repo, local: Local, path: str, branch: str | None, commit: str, task_id: str | None) -> Repo:
    """Register an empty worktree with git."""
    if worktree_records.get(local, path).get("stage") == "adding":  # remove what a killed git leaves
        files.remove(
            os.path.join(path, ".git"), os.path.join(repo.common_dir, "refs/heads", f"{branch}.lock")
        )
    if os.path.lexists(path) and not (os.path.isdir(path) and not os.listdir(path)):
        hint = "move it away, or choose another folder: tur config write worktree.root DIR"
        if task_id:
            hint = f"choose another place: tur task start {task_id} --path DIR"
        raise ValidationError(
            f"{path} exists already, and is no worktree of this repository", hint, path=path
        )

    is_new_branch = branch is not None and not repo.commit_of(f"refs/heads/{branch}")
    made_branch = is_new_branch or worktree_records.get(local, path).get("made_branch", False)
    worktree_records.remove(local, path)
    worktree_records.update(
        local, path, branch=branch, task_id=task_id, stage="adding", unused=True, made_branch=made_branch
    )
    if branch is None:
        target = ["--detach", "--", path, commit]
    elif is_new_branch:
        target = ["--no-track", "-b", branch, "--", path, commit]
    else:
        target = ["--", path, branch]
    # Forced twice, it replaces the registration of a worktree whose folder is gone, even a locked one.
    flags = ("--quiet", "--force", "--force", "--no-checkout")
    added = repo.run(
        *git.NO_HOOKS, "worktree", "add", *flags, *target, timeout=worktree_settings.GIT_TIMEOUT_SECONDS
    )
    if not added.ok:
        worktree_records.remove(local, path)
        raise LandingError(
            f"git can't make the worktree {path}: {outgoing.one_line(added.error, 400)}",
            "fix that, or change the folder or the branch's name with the settings worktree.root and worktree.branch",
            path=path,
        )
    return Repo(path, git.without_repository(repo.env))


def _fill(there: Repo, is_sparse_allowed: bool) -> None:
    """Check out the files of a worktree that is still empty. If that fails, remove the worktree."""
    # git-crypt looks for its key in the worktree's own git folder.
    keys = os.path.join(there.common_dir, "git-crypt")
    if os.path.isdir(keys):
        shutil.copytree(keys, os.path.join(there.git_dir, "git-crypt"), dirs_exist_ok=True)
    if not is_sparse_allowed:
        turn_off_sparse_checkout(there)
    remove_stale_locks(there)
    was_empty = os.listdir(there.root) == [".git"]
    done = there.run(
        *git.NO_HOOKS, *STRICT, "reset", "--quiet", "--hard", timeout=worktree_settings.GIT_TIMEOUT_SECONDS
    )
    if done.ok:
        return
    if was_empty:
        git.run(["worktree", "remove", "--force", "--", there.root], there.common_dir, there.env)
        worktree_records.remove(Local(there.local_dir), there.root)
    raise checkout_error(there.root, done.error)


def checkout_error(path: str, git_error: str) -> LandingError:
    """Return the error for a checkout that git could not fill."""
    hint = "fix that, and run this again"
    if "filter" in git_error:
        hint = "a filter in .gitattributes failed: unlock git-crypt, or let LFS reach its server, and run this again"
    return LandingError(f"git can't check out {path}: {outgoing.one_line(git_error, 400)}", hint, path=path)


def turn_off_sparse_checkout(there: Repo) -> None:
    """Delete the sparse patterns that a worktree inherited. Without them, git checks out everything."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(os.path.join(there.git_dir, "info", "sparse-checkout"))


def remove_stale_locks(there: Repo) -> None:
    """Delete the lock files of a killed git, in a worktree that only the caller uses."""
    files.remove(os.path.join(there.git_dir, "index.lock"), os.path.join(there.git_dir, "HEAD.lock"))


def copy_files(source_root: str, root: str, patterns: list[str]) -> None:
    """Copy the files that `worktree.copy` names from the main checkout, except those that exist already."""
    for pattern in patterns:
        for name in glob.glob(pattern, root_dir=source_root, recursive=True, include_hidden=True):
            source = os.path.normpath(os.path.join(source_root, name))
            copy = os.path.join(root, name)
            # The setting may come from another clone, and must not reach outside the project.
            is_inside = source.startswith(os.path.join(source_root, "")) and ".git" not in name.split(os.sep)
            if not is_inside or os.path.lexists(copy):
                continue
            os.makedirs(os.path.dirname(copy.rstrip(os.sep)), exist_ok=True)
            if os.path.isdir(source) and not os.path.islink(source):
                shutil.copytree(source, copy, symlinks=True)
            else:
                shutil.copy2(source, copy, follow_symlinks=False)


def repair_moved(repo: Repo, local: Local, settings: worktree_settings.Settings) -> None:
    """Reconnect turgit's worktrees after the repository, or the repository and its worktrees, were moved."""
    for old_path, record in worktree_records.read_all(local).items():
        path = old_path
        if not os.path.isdir(path):
            path = default_path(repo, settings, os.path.basename(old_path))
        try:
            with open(os.path.join(path, ".git"), encoding="utf-8", errors="surrogateescape") as file:
                linked_to = os.path.normpath(os.path.join(path, file.read().removeprefix("gitdir: ").strip()))
        except OSError:
            continue
        git_dir = os.path.join(repo.common_dir, "worktrees", os.path.basename(linked_to))
        # If the old git folder still exists, the repository was copied, and the worktree is the original's.
        if os.path.isdir(linked_to) or not os.path.isdir(git_dir):
            continue
        repo.run("worktree", "repair", "--", path)
        worktree_records.remove(local, old_path)
        worktree_records.update(local, path, **record)
