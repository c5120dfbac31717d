"""Before a shell command. An ordinary one passes here without loading the store."""

from __future__ import annotations

import os

from turgit.hooks.harness import shell_text, tool_window
from turgit.hooks.harness.firing import Firing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from turgit.model.kind import Doc
    from turgit.runtime.workspace import Workspace


def judge(firing: Firing) -> Doc | None:
    command = firing.harness.shell_command(firing.payload)
    if shell_text.only_reads(command):
        return None
    answer, is_denied = (
        _before_discarding(firing, command) if shell_text.may_discard(command) else (None, False)
    )
    if is_denied:
        return answer
    tool_window.open_for(firing)
    if firing.harness.turns_git_hooks_off and "git" in command:
        from turgit.hooks.harness import git_gates

        return git_gates.turn_gates_on(firing) or answer
    return answer


def _before_discarding(firing: Firing, command: str) -> tuple[Doc | None, bool]:
    """Take a snapshot of each worktree that it reaches, and deny it if another agent's edits would go."""
    from turgit import text
    from turgit.errors import FileClaimedError
    from turgit.git import working_tree
    from turgit.hooks.harness import warnings
    from turgit.tasks.snapshots import saved_work

    if (ws := firing.with_state()) is None:
        return None, False
    start = os.path.join(firing.folder, firing.harness.shell_folder(firing.payload))
    try:
        with working_tree.one_look():
            ws.run(saved_work.keep)
            for folder, words in shell_text.git_commands(command, start):
                _check(ws, folder, words, shell_text.takes_stash_at_once(command))
    except FileClaimedError as refusal:
        return firing.harness.deny(
            text.printable(f"{refusal.message}\nhint: {refusal.hint}"), firing.payload
        ), True
    return warnings.before_tool(firing, ws.warnings), False


def _check(ws: Workspace, folder: str, words: list[str], takes_stash_at_once: bool) -> None:
    from turgit.errors import FileClaimedError, NotARepositoryError
    from turgit.git import Repo, discarded_files, stashes, without_repository, working_tree
    from turgit.store.operation import query
    from turgit.tasks.claims import edit_guards
    from turgit.tasks.snapshots import saved_work

    try:
        place = Repo(folder, without_repository(ws.env))
        command = discarded_files.Command(place, words)
        if removed := discarded_files.removed_worktree(command):
            place = Repo(os.path.join(folder, removed), place.env)
    except NotARepositoryError:
        return
    if place.common_dir != ws.repo.common_dir or place.worktree is None:
        return
    if place.worktree != ws.repo.worktree:
        ws.elsewhere(place.root).run(saved_work.keep_unclaimed)

    danger = stashes.danger_of(place, command, takes_stash_at_once)
    if danger:
        enforcement = ws.store.read(lambda view: view.setting("claims.enforce"))
        if enforcement == "warn":
            ws.warn(danger.message)
        elif enforcement != "off":
            raise FileClaimedError(danger.message, danger.hint)

    def discarded() -> set[str]:
        return (
            {each.path for each in working_tree.uncommitted(place)}
            if removed
            else discarded_files.discarded(place, command)
        )

    ws.run(query(edit_guards.check_discarding), place, discarded, f"git {command.name}")
