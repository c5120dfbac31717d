"""Protects an active agent's uncommitted edits from other agents in the same worktree, even without a claim."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from turgit import text
from turgit.errors import FileClaimedError
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import TASK, Task
from turgit.store.local import Record
from turgit.store.view import View
from turgit.tasks.claims import edit_records, leases
from turgit.tasks.claims.edit_records import Edit

_WARNED: Record[dict[str, bool]] = Record("told-of-edits", max_keys=500)


def edits_of_others(view: View) -> list[Edit]:
    """Return the recorded edits of other active agents, except those for a task that the caller now holds."""
    if not view.setting("claims.edits") or view.setting("claims.enforce") == "off":
        return []
    found = [each for each in edit_records.recorded(view.repo) if not view.is_me(each.agent_id)]
    held = {task["task_id"] for task in leases.held_tasks(view)} if found else ()
    return [each for each in found if each.task_id not in held and view.caller.is_at_work(each.agent_id)]


def is_shared(view: View, edit: Edit) -> bool:
    """Return whether the settings or the edit's task let several agents change the edited file."""
    task = view.get(TASK, edit.task_id) if edit.task_id else None
    return path_patterns.any_covers(
        [*view.setting("claims.shared"), *(task["shared_files"] if task else ())], edit.path
    )


def _still_uncommitted(repo: Repo, found: Sequence[Edit]) -> list[Edit]:
    """Return the edits that git still shows as uncommitted in their worktrees."""
    confirmed = []
    for folder in dict.fromkeys(each.worktree for each in found):
        worktree = working_tree.open_worktree(repo, folder)
        if worktree:
            edits = [each for each in found if each.worktree == worktree.root]
            confirmed += edit_records.still_uncommitted(edits, working_tree.uncommitted(worktree))
    return confirmed


def _refuse(view: View, found: Sequence[Edit], consequence: str, advice: str) -> None:
    """Raise FileClaimedError if there are any edits. In `warn` mode, only warn of them."""
    if not found:
        return
    agent_id = found[0].agent_id
    files = list(dict.fromkeys(each.path for each in found))
    whose = text.list_first(list(dict.fromkeys(each.agent_id for each in found)))
    message = f"{text.list_first(files)}: {whose} has uncommitted edits there, in this worktree{consequence}"
    if view.setting("claims.enforce") == "warn":
        return view.warn(message)
    hint = f'{advice}, or ask: tur message send {agent_id} "..."; for a worktree of your own: tur task start'
    raise FileClaimedError(
        message, hint, path=files[0], files=files, holder=agent_id, task_id=found[0].task_id
    )


def check(view: View, found: Sequence[Edit], names: Sequence[str], advice: str) -> None:
    """Refuse the named files that others have edited in this worktree, unless the caller has claimed them.

    Edits in other worktrees get one warning each.
    """
    wanted = set(names)
    found = [each for each in found if each.path in wanted and not is_shared(view, each)]
    if not found:
        return
    guards = leases.guards(view, [each.path for each in found])

    def is_claimed_by_caller(edit: Edit) -> bool:
        holder = guards.owner(edit.path)
        return holder is not None and view.is_me(holder.agent_id)

    def key(edit: Edit) -> str:
        return f"{view.me} {edit.agent_id} {edit.base} {edit.path}"

    here = [each for each in found if each.worktree == view.repo.root and not is_claimed_by_caller(each)]
    _refuse(view, _still_uncommitted(view.repo, here), "", advice)

    warned = view.local.read(_WARNED)
    elsewhere = [each for each in found if each.worktree != view.repo.root and key(each) not in warned]
    elsewhere = _still_uncommitted(view.repo, elsewhere)
    if elsewhere:
        with view.local.edit(_WARNED) as warned:
            warned.update(dict.fromkeys(map(key, elsewhere), True))
    for each in elsewhere[:5]:
        view.warn(f"{each.agent_id} is changing {each.path} too, in {each.worktree}. See: tur task forecast")


def check_discarding(view: View, place: Repo, discarded: Callable[[], set[str]], command: str) -> None:
    """Refuse a git command that would discard another agent's edits in a worktree."""
    edits = _still_uncommitted(place, [each for each in edits_of_others(view) if each.worktree == place.root])
    if edits:
        paths = discarded()
        lost = [each for each in edits if each.path in paths]
        advice = "name only your own files, as in `git restore PATH`"
        _refuse(view, lost, f", and `{command}` would discard them", advice)


def warn_of_edits_in(view: View, task: Task) -> None:
    """Warn of other agents' uncommitted edits to the task's targets, which the claim now overrules."""
    if not task["target_files"]:
        return
    edits = [
        each for each in edits_of_others(view) if path_patterns.any_covers(task["target_files"], each.path)
    ]
    for each in _still_uncommitted(view.repo, edits)[:5]:
        view.warn(f"{each.agent_id} has uncommitted edits in {each.path}, in {each.worktree}")
