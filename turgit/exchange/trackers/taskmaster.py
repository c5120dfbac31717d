"""Reads the `tasks.json` of Task Master."""

from __future__ import annotations

import re

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import json_objects, source_files, statuses
from turgit.exchange.batch import Batch
from turgit.exchange.entries import Entry, as_text
from turgit.exchange.trackers import drafts
from turgit.exchange.trackers.drafts import Draft
from turgit.model.task import COMPLETED, IN_PROGRESS

_FIELDS = (
    "id title description details testStrategy status priority dependencies subtasks createdAt updatedAt"
)
_SUBTASK_TEXTS = {"description": "", "details": ", details", "testStrategy": ", test strategy"}
_STATUSES = "pending,in-progress,done,completed,review,blocked,deferred,cancelled"
# They change with every edit of any task, and would make each task of the tag look changed.
_TAG_COUNTERS = ("updated", "lastModified", "taskCount", "completedCount")


def locate(folder: str) -> str | None:
    """Return the path of Task Master's `tasks.json` in or below the folder, or None."""
    return source_files.first_file(folder, ".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json")


def recognises(keys: set[str], first: dict[str, object]) -> bool:
    """Return whether the first JSON object is a Task Master file."""
    return any(isinstance(each, list | dict) for each in first.values()) and bool(_tags(first, "the file"))


def _tags(content: dict[str, object], where: str) -> dict[str, Entry]:
    """Return each tag that has a list of tasks. Old files have one list, which Task Master now calls `master`."""
    for candidates in ({"master": content}, content):
        entries = {tag: Entry(part, "tasks metadata", where) for tag, part in candidates.items()}
        found = {tag: each for tag, each in entries.items() if isinstance(each.rest.get("tasks"), list)}
        if found:
            return found
    return {}


def read(source: str, name: str, batch: Batch) -> None:
    """Add the tasks of every tag to the batch, with ids such as `master-3`."""
    found = []
    for content, where in json_objects.parse(source, name):
        tagged = _tags(content, where)
        if not tagged:
            raise ValidationError(f"{where}: there is no list of tasks", "name Task Master's tasks.json")
        if not any(key.lower() == "tasks" and key not in tagged for key in content):
            for key in content:
                if key not in tagged:
                    batch.skip(key, "it is no tag with a list of tasks")
        for tag, part in tagged.items():
            tag_metadata = _tag_metadata(part)
            for number, task in enumerate(part.rest["tasks"], 1):
                batch.progress(1)
                place = f"{name}, task {number} of {tag}"
                if not isinstance(task, dict):
                    raise ValidationError(f"{place}: not a JSON object", "correct it; nothing was imported")
                found.append(_draft(batch, tag, number, Entry(task, _FIELDS, place), tag_metadata))
    known = {draft.name for draft in found}

    def resolve(link: str) -> str:
        """Map a link to a subtask, such as `3.2`, to its task, since a subtask becomes an item."""
        task, _, subtask = link.rpartition(".")
        return task if link not in known and subtask.isdigit() and task in known else link

    drafts.add_to_batch(batch, found, resolve)


def _tag_metadata(tag: Entry) -> dict[str, object]:
    """Return a tag's metadata, without the counters that change with every edit."""
    given = tag.rest.get("metadata", tag.rest.get("meta"))
    entry = Entry(given, " ".join(("created", *_TAG_COUNTERS)), tag.where)
    entry.take_time("created", keep=True)
    return {name: value for name, value in entry.rest.items() if name not in _TAG_COUNTERS}


def _id_text(value: object) -> str:
    return as_text(value).removesuffix(".0")


def _draft(batch: Batch, tag: str, number: int, entry: Entry, tag_metadata: dict[str, object]) -> Draft:
    own = _id_text(entry.rest.pop("id", None))
    if not own:
        own = f"entry-{number}"
        batch.warnings.append(f"{entry.where} has no id, so its place stands in")
    draft = Draft(f"{tag}-{own}", entry, entry.take_text("title"), entry.normalize("status", _STATUSES))
    links = [_id_text(each) for each in entry.take_list("dependencies")]
    if any("." in each for each in links):
        entry.rest["dependencies"] = links
    draft.depends_on = [f"{tag}-{each}" for each in links]
    entry.take_time("updatedAt", keep=True)
    items, breadcrumbs = _items(batch, entry.take_values("subtasks"), draft)
    draft.fields = {
        "objective": entry.take_text("description"),
        "context_breadcrumbs": [
            *entry.take_labelled(details="Details", testStrategy="Test strategy"),
            *breadcrumbs,
        ],
        "work_items": items,
        "created_at": entry.take_time("createdAt"),
    }
    if not (statuses.is_workable(draft.status) or statuses.is_on_hold(draft.status)):
        draft.defer_for_status()
    entry.rest["tag"] = tag
    if tag_metadata:
        entry.rest["tag_metadata"] = tag_metadata
    return draft


def _items(batch: Batch, subtasks: list[object], task: Draft) -> tuple[list[dict[str, object]], list[str]]:
    """Return subtasks as work items, and their longer texts as breadcrumbs, since an item shows only its title."""
    entries = [Entry.wrap(each, f"title {_FIELDS}", task.entry.where) for each in subtasks]
    items = []
    breadcrumbs = []
    started = False
    for entry, number in zip(entries, _item_numbers(batch, entries, task.name), strict=True):
        status = entry.normalize("status", _STATUSES)
        entry.take_time("updatedAt", keep=True)
        title = entry.take_text("title") or entry.peek("description") or f"Subtask {number}"
        item = {"id": number, "title": title, "done": statuses.closed_status(status) == COMPLETED}
        if status == "in-progress" and not started:  # a task has one such item at most
            item["status"] = IN_PROGRESS
            started = True
        items.append({**item, "source": dict(sorted(entry.rest.items()))})
        for name, label in _SUBTASK_TEXTS.items():
            if entry.peek(name) not in ("", title):
                breadcrumbs.append(f"Item {number}{label}: {entry.peek(name)}")
    return items, breadcrumbs


def _item_numbers(batch: Batch, subtasks: list[Entry], task: str) -> list[int]:
    """Return each subtask's number, written as `6` or `23.6`. A missing or repeated number gets the next free one."""
    given = [
        re.fullmatch(r"(?:.*\.)?0*([1-9][0-9]{0,8})", _id_text(each.rest.get("id"))) for each in subtasks
    ]
    free = max((int(each[1]) for each in given if each), default=0) + 1
    found: dict[int, None] = {}
    for subtask, match in zip(subtasks, given, strict=True):
        if match and int(match[1]) not in found:
            found[int(match[1])] = None
            continue
        name = text.one_line(subtask.peek("id"), 40)
        if name:
            batch.warnings.append(
                f"{task}: subtask {name} is item {free} here, since it can't keep that number"
            )
        found[free] = None
        free += 1
    return list(found)
