"""The worktrees that turgit makes: one for each started task, and one in which landings are tested."""

from __future__ import annotations

import contextlib
import glob
import os
import shutil

from turgit import git, shell, text
from turgit.code import worktree
from turgit.errors import EvidenceError, LandingError, ValidationError
from turgit.git import Repo
from turgit.store import trust as trusted
from turgit.store.local import Local
from turgit.store.operation import Runner, query
from turgit.store.view import View

RECORD = "worktrees"
"""For each path that turgit made: its branch, its task, and how far the making got."""
_ADDING, _SETTING_UP, READY = "adding", "setting up", "ready"
UNHURRIED = 3600.0
"""As a time-out, this gives git a session of its own, so that it finishes its step even if we are killed."""


def home(repo: Repo) -> str:
    """The repository's first worktree, or its own folder if it is bare."""
    return worktree.checkouts(repo)[0].path


@query
def _settings(view: View) -> tuple[str | None, list[str], str | None, float]:
    return tuple(map(view.setting, ("worktree.root", "worktree.copy", "worktree.setup", "verify.timeout")))


def default_path(ws: Runner, name: str) -> str:
    first, configured = home(ws.repo), ws.run(_settings)[0]
    root = os.path.join(first, os.path.expanduser(configured)) if configured else f"{first}.worktrees"
    return os.path.realpath(os.path.join(root, name))


def require_trust(local: Local, command: str, what: str, trust: bool, again: str) -> None:
    if trust:
        trusted.allow(local, command)
    elif not trusted.is_trusted(local, command):
        message = f"{what} came from another clone or an import, and has not run here:\n{command}"
        raise EvidenceError(message, f"read it, and if it is safe: {again} --trust", command=command)


def require_trusted_setup(ws: Runner, trust: bool, again: str) -> None:
    if command := ws.run(_settings)[2]:
        require_trust(ws.store.local, command, "worktree.setup", trust, again)


def provide(ws: Runner, path: str, branch: str | None, commit: str, task_id: str | None) -> None:
    """Make a worktree, or finish the one whose making was cut short. `branch` is made at `commit` if it is new."""
    repo, local = ws.repo, ws.store.local
    stage = local.read(RECORD).get(path, {}).get("stage")
    is_there = any(each.path == path for each in worktree.checkouts(repo)) and os.path.exists(
        os.path.join(path, ".git")
    )

    def reach(new_stage: str, **more: object) -> None:
        with local.edit(RECORD) as record:
            record[path] = record.get(path, {}) | {
                "branch": branch,
                "task_id": task_id,
                "stage": new_stage,
                **more,
            }

    if stage == _ADDING or not is_there:
        if stage == _ADDING:  # nobody was ever given this folder, so it holds no work
            shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(repo.common_dir, "refs", "heads", f"{branch}.lock"))
        elif os.path.lexists(path) and not (os.path.isdir(path) and not os.listdir(path)):
            raise ValidationError(
                f"{path} exists already, and is no worktree of this task",
                "choose another place: --path DIR",
                path=path,
            )
        is_new = branch and not repo.commit_of(f"refs/heads/{branch}")
        reach(_ADDING, unused=True, **({"made_branch": True} if is_new else {}))
        where = (
            ["--no-track", "-b", branch or "", "--", path, commit]
            if is_new
            else ["--", path, branch]
            if branch
            else ["--detach", "--", path, commit]
        )
        # Twice forced, it takes the place of a worktree whose folder is gone, also a locked one.
        added = repo.run(*git.NO_HOOKS, "worktree", "add", "--quiet", "--force", "--force", *where)
        if not added.ok:
            raise LandingError(
                f"git can't make the worktree {path}: {added.error}",
                "mend that, or choose another place: --path DIR",
                path=path,
            )
        reach(stage := _SETTING_UP)
    if stage == _SETTING_UP:
        _set_up(ws, path)
        reach(READY)


def is_unused(ws: Runner, path: str) -> bool:
    """Whether turgit has made this worktree, and has not yet given it to anyone."""
    return bool(ws.store.local.read(RECORD).get(path, {}).get("unused"))


def count_as_used(ws: Runner, path: str) -> None:
    with ws.store.local.edit(RECORD) as record:
        record.get(path, {}).pop("unused", None)


def _set_up(ws: Runner, path: str) -> None:
    _, patterns, command, seconds = ws.run(_settings)
    first = home(ws.repo)
    for name in (
        name
        for pattern in patterns
        for name in glob.glob(pattern, root_dir=first, recursive=True, include_hidden=True)
    ):
        source, copy = os.path.normpath(os.path.join(first, name)), os.path.join(path, name)
        # The setting may come from another clone, and must not reach outside the project.
        if (
            source.startswith(os.path.join(first, ""))
            and ".git" not in name.split(os.sep)
            and not os.path.lexists(copy)
        ):
            os.makedirs(os.path.dirname(copy.rstrip(os.sep)), exist_ok=True)
            is_folder = os.path.isdir(source) and not os.path.islink(source)
            shutil.copytree(source, copy, symlinks=True) if is_folder else shutil.copy2(
                source, copy, follow_symlinks=False
            )
    if command and (ran := shell.run(command, path, ws.env, seconds)).exit_code:
        message = (
            f"worktree.setup failed in {path} (exit {ran.exit_code}): {text.one_line(ran.output[-400:], 400)}"
        )
        raise LandingError(
            message, "mend it, or: tur config write worktree.setup CMD; then run this again", command=command
        )


def remove_if_idle(ws: Runner, task_id: str, head: str) -> None:
    """Remove what `start` made for a task that has landed, unless it holds anything besides the landed commits."""
    repo, local = ws.repo, ws.store.local
    for path, made in local.read(RECORD).items():
        if made.get("task_id") != task_id:
            continue
        ref = f"refs/heads/{made['branch']}"
        here = next((each for each in worktree.checkouts(repo) if each.path == path), None)
        is_idle = repo.commit_of(ref) in (head, None) and (here is None or here.branch == made["branch"])
        # Without --force, git itself refuses a worktree with changed or new files.
        if not is_idle or (here and not repo.run("worktree", "remove", "--", path, timeout=UNHURRIED).ok):
            ws.warn(f"{path} and its branch stay, since they hold more than the work of {task_id}")
            continue
        if made.get("made_branch") and all(
            each.branch != made["branch"] for each in worktree.checkouts(repo)
        ):
            repo.run(*git.NO_HOOKS, "update-ref", "-d", ref, head, timeout=UNHURRIED)
        with local.edit(RECORD) as record:
            record.pop(path, None)
