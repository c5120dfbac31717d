"""What one operation changed, with its fields named as a person would name them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from turgit import text
from turgit.errors import DamagedObject, KeyNotFoundError
from turgit.model.results import FieldChange
from turgit.model.task import TASK
from turgit.store import diff
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.ui.views import PageData

_MAX_DOCUMENTS = 30
_FIELD_LABELS = {
    "manifestation": "lease",
    "verification_baseline": "baseline",
    "work_items": "items",
    "target_files": "files",
    "context_breadcrumbs": "breadcrumbs",
    "lease_ttl_minutes": "minutes",
}


@query
def changes(view: View, commit: str, task_id: str = "") -> PageData:
    """Return the first documents that a commit changed, or only one task, in the shape of `tur diff`."""
    parent = _parent(view, commit)
    documents = _one_task(view, parent, commit, task_id) if task_id else diff.documents(view, parent, commit)
    named = (
        {**entry, "changes": list(_relabelled(entry["changes"], sides))}
        for sides in documents
        for entry in diff.entries([sides])
    )
    found = list(islice(named, _MAX_DOCUMENTS + 1))
    tasks_first = sorted(found[:_MAX_DOCUMENTS], key=lambda each: each["kind"] != TASK.name)
    return {"documents": tasks_first, "more": len(found) > _MAX_DOCUMENTS, "parent": parent}


def _relabelled(fields: list[FieldChange], sides: diff.Sides) -> Iterator[FieldChange]:
    """Yield the changes with readable field names, and with items named by their titles."""
    titles = {
        str(item.get("id")): item["title"] for doc in sides[2:] for item in (doc or {}).get("work_items", ())
    }
    for change in fields:
        parts = change["field"].split(".")
        if parts[0] != "work_items" or len(parts) == 1:
            yield {
                **change,
                "field": ": ".join(_FIELD_LABELS.get(part, part.replace("_", " ")) for part in parts),
            }
        elif parts[-1] != "done":  # the item's status says the same
            yield {**change, "field": f"item “{text.one_line(titles.get(parts[1], parts[1]), 200)}”"}


def _parent(view: View, commit: str) -> str | None:
    """Return the parent of a state commit. Raise KeyNotFoundError if there is no such commit."""
    missing = KeyNotFoundError(f"there is no operation {text.one_line(commit, 70)}", "list them: tur log")
    if not re.fullmatch("[0-9a-f]+", commit) or len(commit) != len(view.commit or ""):
        raise missing
    try:
        return next(iter(view.objects().parents(commit)), None)
    except DamagedObject:
        raise missing from None


def _one_task(view: View, parent: str | None, commit: str, task_id: str) -> Iterator[diff.Sides]:
    """Yield one task before and after a commit. It is read by path, since an import may change thousands."""
    task_id = lookup.get(view, task_id)["task_id"]
    objects, path = view.objects(), TASK.path(task_id)
    before, after = (
        diff.content(path, objects.blob(blob)) if blob else None
        for blob in (objects.find(parent, path), objects.find(commit, path))
    )
    yield TASK.name, task_id, before, after
