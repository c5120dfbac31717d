"""Reads the `tasks.json` of Task Master."""

from __future__ import annotations

import re
from typing import Any

from turgit import text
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


def locate(folder: str) -> str | None:
    return sources.first_file(folder, ".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json")


def recognises(keys: set[str], first: Doc) -> bool:
    return any(isinstance(each, list | dict) for each in first.values()) and bool(_tags(first, "the file"))


def _tags(whole: Doc, where: str) -> dict[str, Entry]:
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
        if not (tagged := _tags(whole, where)):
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
    items, crumbs = _items(batch, as_list(entry.rest.pop("subtasks", None)), draft)
    draft.fields = {
        "objective": entry.text("description"),
        "context_breadcrumbs": [*entry.labelled(details="Details", testStrategy="Test strategy"), *crumbs],
        "work_items": items,
        "created_at": entry.time("createdAt"),
    }
    if not (drafts.is_workable(draft.status) or drafts.is_put_aside(draft.status)):
        draft.defer(f"its status in the source is {text.one_line(draft.status, 40)}")
    entry.rest |= {"tag": tag, **({"tag_metadata": about} if about else {})}
    return draft


def _items(batch: Batch, subtasks: list[Any], task: Draft) -> tuple[list[Doc], list[str]]:
    """The items, and their longer texts as breadcrumbs, since an item shows only its title."""
    entries = [
        Entry(each if isinstance(each, dict) else {"title": each}, _FIELDS, task.entry.where)
        for each in subtasks
    ]
    items, crumbs, started = [], [], False
    for entry, number in zip(entries, _numbers(batch, entries, task.name), strict=True):
        status = entry.choice("status", _STATUSES)
        entry.time("updatedAt", keep=True)
        title = entry.text("title") or entry.peek("description") or f"Subtask {number}"
        item = {"id": number, "title": title, "done": drafts.closed_as(status) == COMPLETED}
        if status == "in-progress" and not started:  # a task has one such item at most
            item["status"], started = IN_PROGRESS, True
        items.append({**item, "source": dict(sorted(entry.rest.items()))})
        crumbs += [
            f"Item {number}{label}: {value}"
            for name, label in (
                ("description", ""),
                ("details", ", details"),
                ("testStrategy", ", test strategy"),
            )
            if (value := entry.peek(name)) not in ("", title)
        ]
    return items, crumbs


def _numbers(batch: Batch, subtasks: list[Entry], task: str) -> list[int]:
    """Each keeps its own, written as `6` or `23.6`. One that has none, or a repeated one, gets the next."""
    given = [re.fullmatch(r"(?:.*\.)?0*([1-9][0-9]{0,8})", _number(each.rest.get("id"))) for each in subtasks]
    free = max((int(each[1]) for each in given if each), default=0) + 1
    found: dict[int, None] = {}
    for subtask, match in zip(subtasks, given, strict=True):
        if match and int(match[1]) not in found:
            found[int(match[1])] = None
            continue
        if name := text.one_line(subtask.peek("id"), 40):
            batch.warnings.append(
                f"{task}: subtask {name} is item {free} here, since it can't keep that number"
            )
        found[free], free = None, free + 1
    return list(found)
