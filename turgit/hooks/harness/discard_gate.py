"""Guards uncommitted work against a shell command that may discard it, such as `git reset --hard`."""

from __future__ import annotations

import os

from turgit.errors import FileClaimedError, NotAllowedError, NotARepositoryError
from turgit.git import Repo, discarded_files, stashes, without_repository, working_tree
from turgit.harnesses.base import JsonObject
from turgit.hooks.harness import shell_parser, verdicts, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.runtime import roles
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.tasks.claims import edit_guards
from turgit.tasks.snapshots import automatic


def check(call: HookCall) -> tuple[bool, JsonObject | None]:
    """Snapshot each worktree that the command reaches. Return whether it is denied, and the hook's answer."""
    ws = workspaces.open_with_state(call)
    if ws is None:
        return False, None
    takes_stash_at_once = shell_parser.takes_stash_at_once(call.shell_command)
    try:
        with working_tree.caching():
            ws.run(automatic.take_snapshot)
            for folder, words in shell_parser.git_commands(call.shell_command, call.shell_folder):
                if ws.identity.assignment and words[0] == "push" and "--no-verify" in words:
                    raise roles.refusal(ws.identity.assignment, "push with --no-verify")
                _check_git_command(ws, folder, words, takes_stash_at_once)
    except (FileClaimedError, NotAllowedError) as refusal:
        return True, verdicts.deny(call, refusal)
    return False, verdicts.allow(call, ws.warnings)


def _check_git_command(ws: Workspace, folder: str, words: list[str], takes_stash_at_once: bool) -> None:
    """Raise if one git command would discard another agent's edits, or take another worktree's stash."""
    if shell_parser.is_unknown(folder):
        command = discarded_files.Command(ws.repo, words)
        _enforce(ws, stashes.danger_of(ws.repo, command, takes_stash_at_once, is_folder_known=False))
        return
    try:
        repo = Repo(folder, without_repository(ws.env))
        command = discarded_files.Command(repo, words)
        removed_worktree = discarded_files.removed_worktree(command)
        if removed_worktree:
            repo = Repo(os.path.join(folder, removed_worktree), repo.env)
    except NotARepositoryError:
        return
    if repo.common_dir != ws.repo.common_dir or repo.worktree is None:
        return
    if repo.worktree != ws.repo.worktree:
        ws.elsewhere(repo.root).run(automatic.snapshot_without_task)

    _enforce(ws, stashes.danger_of(repo, command, takes_stash_at_once))

    def discarded_paths() -> set[str]:
        """Return the files whose uncommitted changes the command would discard."""
        if removed_worktree:
            return {change.path for change in working_tree.uncommitted(repo)}
        return discarded_files.discarded(repo, command)

    ws.run(query(edit_guards.check_discarding), repo, discarded_paths, f"git {command.name}")


def _enforce(ws: Workspace, danger: stashes.Danger | None) -> None:
    """Refuse a dangerous stash command, or warn of it, as `claims.enforce` says."""
    if danger is None:
        return
    enforcement = ws.store.read(lambda view: view.setting("claims.enforce"))
    if enforcement == "warn":
        ws.warn(danger.message)
    elif enforcement != "off":
        raise FileClaimedError(danger.message, danger.hint)
