"""The edit gate: denies an edit to a file that another agent has claimed or is editing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit.errors import FileClaimedError, InvalidTransitionError, NotAllowedError, TurError
from turgit.harnesses.base import JsonObject
from turgit.hooks import activity
from turgit.hooks.git_hooks import role_gate
from turgit.hooks.harness import records, verdicts, workspaces
from turgit.hooks.harness.call import HookCall
from turgit.tasks.claims import guard
from turgit.tasks.commits import branch_names

if TYPE_CHECKING:
    from turgit.runtime.workspace import Workspace


def check_edit(call: HookCall) -> JsonObject | None:
    """Return a denial if the agent may not edit one of the files, and otherwise any warnings."""
    warnings: list[str] = []
    for ws, paths in workspaces.of_edited_files(call).items():
        try:
            _check_paths(call, ws, paths)
        except (FileClaimedError, InvalidTransitionError, NotAllowedError) as refusal:
            return verdicts.deny(call, refusal)
        except TurError as error:  # the commit gate will still check the file
            ws.warn(f"this edit was not checked: {error.message} ({error.hint})")
        finally:
            activity.record(ws)  # an agent whose edit is refused is still at work
        warnings += ws.warnings
        if branch_names.is_topic(ws.repo.branch):  # the hook after this edit must look for a conflict
            records.clear_inbox_cache(ws.store.local, call)
    return verdicts.allow(call, warnings)


def _check_paths(call: HookCall, ws: Workspace, paths: list[str]) -> None:
    """Raise unless the harness may edit the paths, as its agent in that worktree or as the one in its own."""
    if ws.identity.assignment and ws.identity.assignment.role == "worker":
        role_gate.require_may_change(ws, ws.repo.branch, "edit the checkout of")
    try:
        ws.run(guard.check_paths, paths, guard.UNSTAGED_FILE_ADVICE)
    except FileClaimedError:
        # A harness has an agent for each worktree. One that reaches into another worktree keeps its own claims.
        if workspaces.agent_worktree(call) == ws.repo.worktree:
            raise
        home = workspaces.open_with_state(call)
        if home is None or home.repo.common_dir != ws.repo.common_dir:
            raise
        home.run(guard.check_paths, paths, guard.UNSTAGED_FILE_ADVICE)
        activity.record(home)
