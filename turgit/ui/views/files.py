"""Which files are claimed, and who holds a path."""

from __future__ import annotations

from turgit.errors import ValidationError
from turgit.git import path_patterns, working_tree
from turgit.model.task import TASK
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.claims import leases
from turgit.ui.views import PageData, cards


@query
@working_tree.caching()
def claims(view: View, typed: str = "") -> PageData:
    """Return the targets of held and lost tasks, sorted by path, and who holds the path `typed`."""
    guarding = {each.task["task_id"] for each in leases.guards(view)}
    lost = [
        task for task in (*leases.expired(view), *view.scan(TASK, lapsed="yes")) if cards.is_lost(view, task)
    ]
    tasks = [*(each.task for each in leases.holds(view)), *lost]
    shown = [(task, cards.card(view, task)) for task in tasks if task["target_files"]]
    rows: list[PageData] = [
        {"path": path, "guarded": task["task_id"] in guarding, "task": card}
        for task, card in shown
        for path in task["target_files"]
    ]
    return {
        "claims": sorted(rows, key=lambda row: (not row["guarded"], row["path"])),
        "asked": _who_holds(view, typed.strip()) if typed.strip() else None,
    }


def _who_holds(view: View, typed: str) -> PageData:
    """Return the task that guards a path and the claims that overlap it, or that it is shared or outside."""
    try:
        path = path_patterns.target(view.repo, typed)
    except ValidationError:
        return {"path": typed, "outside": True}
    is_shared = path_patterns.any_covers(view.setting("claims.shared"), path)
    hold = None if is_shared else leases.guards(view, [path]).owner(path)
    is_one_file = not (path.endswith("/") or path_patterns.is_glob(path))
    overlapping = [
        target
        for each in ([] if is_one_file else leases.guards(view))
        for target in each.task["target_files"]
        if path_patterns.overlap([path], [target], view.repo.files)
    ]
    return {
        "path": path,
        "shared": is_shared,
        "task": hold and cards.card(view, hold.task),
        "overlapping": overlapping,
    }
