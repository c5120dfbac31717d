"""What one operation changed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from turgit import text
from turgit.errors import DamagedObject, KeyNotFoundError
from turgit.kinds import TASK, Doc
from turgit.store import diff
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup

MOST = 30


@query("diff.operation")
def changes(view: View, commit: str, task_id: str = "") -> Doc:
    """The first documents that a commit changed, or only one task, in the shape of `tur diff`."""
    parent = _parent(view, commit)
    documents = _one_task(view, parent, commit, task_id) if task_id else diff.documents(view, parent, commit)
    found = list(islice(diff.entries(documents), MOST + 1))
    tasks_first = sorted(found[:MOST], key=lambda each: each["kind"] != TASK.name)
    return {"documents": tasks_first, "more": len(found) > MOST, "parent": parent}


def _parent(view: View, commit: str) -> str | None:
    missing = KeyNotFoundError(f"there is no operation {text.one_line(commit, 70)}", "list them: tur log")
    if not re.fullmatch("[0-9a-f]+", commit) or len(commit) != len(view.commit or ""):
        raise missing
    try:
        return next(iter(view.objects().parents(commit)), None)
    except DamagedObject:
        raise missing from None


def _one_task(view: View, parent: str | None, commit: str, task_id: str) -> Iterator[diff.Sides]:
    """Found by its path, since an import may have changed ten thousand others."""
    task_id = lookup.get(view, task_id)["task_id"]
    objects, path = view.objects(), TASK.path(task_id)
    before, after = (
        diff.content(path, objects.blob(blob)) if blob else None
        for blob in (objects.find(parent, path), objects.find(commit, path))
    )
    yield TASK.name, task_id, before, after
