"""Converts the task files of Backlog.md to drafts."""

from __future__ import annotations

import os

from turgit.errors import ValidationError
from turgit.exchange import front_matter, source_files, statuses
from turgit.exchange.batch import Batch
from turgit.exchange.entries import Entry, as_list, as_text, fold_word
from turgit.exchange.trackers import checklists, drafts
from turgit.exchange.trackers.backlog import folders, links
from turgit.exchange.trackers.backlog.folders import DEFAULT_STATUSES, Config
from turgit.exchange.trackers.backlog.sections import (
    CRITERIA,
    DESCRIPTION,
    NOTES,
    PLAN,
    SUMMARY,
    read_sections,
)
from turgit.exchange.trackers.drafts import Draft
from turgit.model.task import CANCELLED, COMPLETED

_FIELDS = (
    "id title status assignee reporter labels dependencies priority parent_task_id milestone ordinal "
    "created_date updated_date"
)


def read(path: str, batch: Batch) -> None:
    """Add the tasks at `path` to the batch. It may be the backlog's folder, one of its subfolders, or one file."""
    root, files = folders.root_and_files(path)
    source_files.require_total(path, (file for _, file in files))
    config = folders.read_config(root)
    # Each stage runs for all files before the next, which is faster than one file at a time.
    sources = [source_files.read_text(file) for _, file in files]
    parsed = [front_matter.split(source, file) for source, (_, file) in zip(sources, files, strict=True)]
    found = []
    for (folder, file), parts in zip(files, parsed, strict=True):
        batch.progress(1)
        if parts:
            found.append(_draft(Entry(parts[0], _FIELDS, file), parts[1], folder, config))
        else:
            batch.skip(file, "it has no front matter, so it is no task")
    found.sort(key=lambda each: each.entry.peek("updated_date"), reverse=True)
    found.sort(key=lambda each: folders.TASK_FOLDERS.index(each.entry.rest["folder"]))
    promoted = _promoted_drafts(found)
    for name, task in promoted.items():
        batch.skip(name, f"the draft was promoted to {task}")
    found = [each for each in found if each.name not in promoted or each.entry.rest["folder"] != "drafts"]
    new_ids = {name.lower(): task for name, task in promoted.items()}
    resolve = links.resolver([each.name for each in found], config.prefix)
    drafts.add_to_batch(batch, found, lambda link: resolve(new_ids.get(link.lower(), link)))
    if root != path:
        return
    for name in folders.NON_TASK_FOLDERS:
        for other in (source_files.find(root, name), source_files.find(root, f"archive/{name}")):
            if other and source_files.files(other, ".md"):
                batch.skip(other, f"{name} are no tasks")


def _promoted_drafts(found: list[Draft]) -> dict[str, str]:
    """Map the id of each promoted draft whose file was left behind to the id of the task that it became."""

    def key(each: Draft) -> tuple[str, object]:
        return each.title, each.fields["created_at"]

    tasks = {key(each): each.name for each in found if each.entry.rest["folder"] in ("tasks", "completed")}
    return {
        each.name: tasks[key(each)]
        for each in found
        if each.entry.rest["folder"] == "drafts" and each.title and key(each) in tasks
    }


def _closed_status(status: str, folder: str, config: Config) -> str | None:
    """Return `completed` or `cancelled` for a closed task, and None for an open one.

    The board's last column counts as done, not counting columns for work that is dropped or on hold.
    """
    closed = statuses.closed_status(status)
    if closed:
        return closed
    columns = [
        each
        for each in config.statuses
        if statuses.closed_status(each) != CANCELLED and not statuses.is_on_hold(each)
    ]
    is_last = len(columns) > 1 and fold_word(status) == fold_word(columns[-1])
    means_done = is_last and (columns[-1] == config.statuses[-1] or not statuses.is_workable(status))
    if folder == "completed" or means_done:
        return COMPLETED
    return CANCELLED if folder == "archive" else None


def _draft(entry: Entry, body: str, folder: str, config: Config) -> Draft:
    id_in_name, dash, _ = os.path.basename(entry.where).partition(" - ")
    task_id = entry.take_text("id") or (id_in_name if dash else "")
    if not task_id:
        raise ValidationError(f"{entry.where}, line 1: a task needs an id", "add one; nothing was imported")
    status = entry.normalize("status", ",".join([*config.statuses, *DEFAULT_STATUSES, "Draft"]))
    if status == "Draft" and folder == "tasks" and "Draft" not in config.statuses:
        status = ""  # some versions leave it on a draft that was promoted
    draft = Draft(task_id, entry, entry.take_text("title"), status)
    draft.depends_on = entry.take_list("dependencies")
    draft.parent = entry.take_text("parent_task_id")
    draft.assignee = next(map(as_text, as_list(entry.rest.get("assignee"))), "")
    entry.take_time("updated_date", keep=True, day_first=config.day_first)
    parts = read_sections(body)
    criteria = parts.pop(CRITERIA, "")
    items, rest = checklists.parse(criteria, boxes_only=True)
    if not items:
        items, rest = checklists.parse(criteria)
    if rest:
        parts[CRITERIA] = rest
    as_breadcrumbs = (PLAN, NOTES, SUMMARY)
    priority = config.priorities.get(fold_word(entry.peek("priority")))
    if priority is not None:
        entry.rest["priority"] = priority
    draft.fields = {
        "status": _closed_status(status, folder, config),
        "objective": parts.pop(DESCRIPTION, ""),
        "labels": entry.take_list("labels"),
        "work_items": items,
        "context_breadcrumbs": [f"{name}: {parts.pop(name)}" for name in as_breadcrumbs if name in parts],
        "created_at": entry.take_time("created_date", day_first=config.day_first),
    }
    if folder == "drafts":
        draft.defer("it is a draft")
    entry.rest["folder"] = folder
    if parts:
        entry.rest["sections"] = parts
    return draft
