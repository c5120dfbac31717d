"""Reads the `tasks.json` of Task Master."""

from __future__ import annotations

from typing import Any

from turgit.errors import ValidationError
from turgit.exchange import drafts, sources
from turgit.exchange.batch import Batch, Entry, as_list, as_text
from turgit.exchange.drafts import Draft
from turgit.model.kind import Doc
from turgit.model.task import COMPLETED, IN_PROGRESS

_FIELDS = (
    "id title description details testStrategy status priority dependencies subtasks createdAt updatedAt"
)
_STATUSES = "pending,in-progress,done,completed,review,blocked,deferred,cancelled"
# They change with every edit of any task, and would make each task of the tag look changed.
_TAG_COUNTERS = ("updated", "lastModified", "taskCount", "completedCount")


def tags(whole: Doc, where: str) -> dict[str, Entry]:
    """Each tag that has a list of tasks. Old files have one list, which Task Master now calls `master`."""
    parts = [("master", whole)], whole.items()
    for candidates in parts:
        entries = {
            tag: Entry(part, "tasks metadata", where) for tag, part in candidates if isinstance(part, dict)
        }
        if found := {tag: each for tag, each in entries.items() if isinstance(each.rest.get("tasks"), list)}:
            return found
    return {}


def read(source: str, name: str, batch: Batch) -> None:
    found, known = [], set()
    for whole, where in sources.objects(source, name):
        if not (tagged := tags(whole, where)):
            raise ValidationError(f"{where}: there is no list of tasks", "name Task Master's tasks.json")
        if not any(key.lower() == "tasks" and key not in tagged for key in whole):
            for key in whole:
                if key not in tagged:
                    batch.skip(key, "it is no tag with a list of tasks")
        for tag, part in tagged.items():
            about = _about(part)
            for number, task in enumerate(part.rest["tasks"], 1):
                batch.progress(1)
                place = f"{name}, task {number} of {tag}"
                if not isinstance(task, dict):
                    raise ValidationError(f"{place}: not a JSON object", "correct it; nothing was imported")
                found.append(_draft(batch, tag, number, Entry(task, _FIELDS, place), about))
                known.add(found[-1].name)

    def resolve(link: str) -> str:
        """`3.2` is a subtask, and so an item of task 3."""
        task, _, subtask = link.rpartition(".")
        return task if link not in known and subtask.isdigit() and task in known else link

    drafts.add(batch, found, resolve)


def _about(tag: Entry) -> Doc:
    given = tag.rest.get("metadata", tag.rest.get("meta"))
    entry = Entry(given if isinstance(given, dict) else {}, " ".join(("created", *_TAG_COUNTERS)), tag.where)
    entry.time("created", keep=True)
    return {name: value for name, value in entry.rest.items() if name not in _TAG_COUNTERS}


def _number(value: Any) -> str:
    return as_text(value).removesuffix(".0")


def _draft(batch: Batch, tag: str, number: int, entry: Entry, about: Doc) -> Draft:
    if not (own := _number(entry.rest.pop("id", None))):
        own = f"entry-{number}"
        batch.warnings.append(f"{entry.where} has no id, so its place stands in")
    draft = Draft(f"{tag}-{own}", entry, entry.text("title"), entry.choice("status", _STATUSES))
    links = [_number(each) for each in entry.texts("dependencies")]
    if any("." in each for each in links):
        entry.rest["dependencies"] = links
    draft.depends_on = [f"{tag}-{each}" for each in links]
    entry.time("updatedAt", keep=True)
    draft.fields = {
        "objective": entry.text("description"),
        "context_breadcrumbs": entry.labelled(details="Details", testStrategy="Test strategy"),
        "work_items": _items(as_list(entry.rest.pop("subtasks", None)), entry.where),
        "created_at": entry.time("createdAt"),
    }
    entry.rest |= {"tag": tag, **({"tag_metadata": about} if about else {})}
    return draft


def _items(subtasks: list[Any], where: str) -> list[Doc]:
    items, started = [], False
    for number, subtask in enumerate(subtasks, 1):
        entry = Entry(subtask if isinstance(subtask, dict) else {"title": subtask}, _FIELDS, where)
        status = entry.choice("status", _STATUSES)
        entry.time("updatedAt", keep=True)
        title = entry.text("title") or entry.peek("description") or f"Subtask {number}"
        item = {"id": number, "title": title, "done": drafts.closed_as(status) == COMPLETED}
        if status == "in-progress" and not started:  # a task has one such item at most
            item["status"], started = IN_PROGRESS, True
        items.append({**item, "source": dict(sorted(entry.rest.items()))})
    return items
