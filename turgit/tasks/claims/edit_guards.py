"""An uncommitted edit guards its file within its worktree, claimed or not, while its agent is at work."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from turgit import text
from turgit.errors import FileClaimedError
from turgit.git import Repo, path_patterns
from turgit.model.task import TASK, Task
from turgit.store.view import View
from turgit.tasks.claims import edit_records, leases
from turgit.tasks.claims.edit_records import Edit

_TOLD = "told-of-edits"


def of_others(view: View) -> list[Edit]:
    """As they were recorded, in any worktree. One that was made for a task passes to whoever holds that now."""
    if not view.setting("claims.edits") or view.setting("claims.enforce") == "off":
        return []
    found = [each for each in edit_records.recorded(view.repo) if not view.is_me(each.agent_id)]
    held = {task["task_id"] for task in leases.own(view)} if found else ()
    return [each for each in found if each.task_id not in held and view.caller.is_at_work(each.agent_id)]


def is_shared(view: View, edit: Edit) -> bool:
    task = view.get(TASK, edit.task_id) if edit.task_id else None
    return path_patterns.any_covers(
        [*view.setting("claims.shared"), *(task["shared_files"] if task else ())], edit.path
    )


def _confirmed(repo: Repo, found: Sequence[Edit]) -> list[Edit]:
    from turgit.git import working_tree

    places = (working_tree.other(repo, path) for path in dict.fromkeys(each.worktree for each in found))
    return [
        edit
        for place in filter(None, places)
        for edit in edit_records.still_uncommitted(
            [each for each in found if each.worktree == place.root], working_tree.uncommitted(place)
        )
    ]


def _refuse(view: View, found: Sequence[Edit], consequence: str, advice: str) -> None:
    if not found:
        return
    agent_id, files = found[0].agent_id, list(dict.fromkeys(each.path for each in found))
    whose = text.some(list(dict.fromkeys(each.agent_id for each in found)))
    message = f"{text.some(files)}: {whose} has uncommitted edits there, in this worktree{consequence}"
    if view.setting("claims.enforce") == "warn":
        return view.warn(message)
    hint = f'{advice}, or ask: tur message send {agent_id} "..."; for a worktree of your own: tur task start'
    raise FileClaimedError(
        message, hint, path=files[0], files=files, holder=agent_id, task_id=found[0].task_id
    )


def check(view: View, found: Sequence[Edit], names: Sequence[str], advice: str) -> None:
    """Refuse to edit or commit such a file here, unless the caller has claimed it. Of one elsewhere, tell once."""
    wanted = set(names)
    found = [each for each in found if each.path in wanted and not is_shared(view, each)]
    if not found:
        return
    guards = leases.guards(view, [each.path for each in found])
    here = [each for each in found if each.worktree == view.repo.root]
    here = [
        each for each in here if not ((holder := guards.owner(each.path)) and view.is_me(holder.agent_id))
    ]
    _refuse(view, _confirmed(view.repo, here), "", advice)

    def key(edit: Edit) -> str:
        return f"{view.me} {edit.agent_id} {edit.base} {edit.path}"

    told = view.local.read(_TOLD)
    if news := _confirmed(
        view.repo, [each for each in found if each.worktree != view.repo.root and key(each) not in told]
    ):
        with view.local.edit(_TOLD, most=500) as told:
            told.update(dict.fromkeys(map(key, news), True))
    for each in news[:5]:
        view.warn(f"{each.agent_id} is changing {each.path} too, in {each.worktree}. See: tur task forecast")


def check_discarding(view: View, place: Repo, discarded: Callable[[], set[str]], command: str) -> None:
    """Refuse a git command that would discard another agent's edits in a worktree."""
    if found := _confirmed(place, [each for each in of_others(view) if each.worktree == place.root]):
        lost = discarded()
        advice = "name only your own files, as in `git restore PATH`"
        _refuse(
            view,
            [each for each in found if each.path in lost],
            f", and `{command}` would discard them",
            advice,
        )


def warn_of_edits_in(view: View, task: Task) -> None:
    """A claim outranks an edit, so whoever claims such a file should know."""
    found = (
        [each for each in of_others(view) if path_patterns.any_covers(task["target_files"], each.path)]
        if task["target_files"]
        else []
    )
    for each in _confirmed(view.repo, found)[:5]:
        view.warn(f"{each.agent_id} has uncommitted edits in {each.path}, in {each.worktree}")
