"""Reads the `issues.jsonl` of Beads."""

from __future__ import annotations

import os

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, json_objects, sanitize, source_files, statuses
from turgit.exchange.batch import Batch, NewItem
from turgit.exchange.entries import Entry, as_text, fold_word
from turgit.exchange.trackers import checklists, drafts
from turgit.exchange.trackers.beads import readiness
from turgit.exchange.trackers.drafts import Draft
from turgit.model.memory import MEMORY, PROJECT_SCOPE

_FIELDS = (
    "_type id title description design acceptance_criteria notes status priority issue_type assignee labels "
    "close_reason comments dependencies created_at updated_at closed_at deleted_at key value "
    "defer_until ephemeral wisp pinned is_template"
)
_STATUSES = "open,in_progress,blocked,deferred,closed,pinned,hooked,tombstone"
_LINK_TYPES = "blocks,conditional-blocks,waits-for,parent-child,related,discovered-from"
_HEADER = "beads-jsonl/1"
_EXPORT_COMMAND = "bd export --include-memories > issues.jsonl"


def locate(folder: str) -> str | None:
    """Return the path of Beads' export in or below the folder, or None."""
    return source_files.first_file(
        folder, ".beads/issues.jsonl", "issues.jsonl", ".beads/beads.jsonl", "beads.jsonl"
    )


def recognises(keys: set[str], first: dict[str, object]) -> bool:
    """Return whether the first JSON object is a Beads issue, memory or header."""
    own = {fold_word(key) for key in first}
    return "id" in own or own >= {"key", "value"} or "_type" in first or _is_header(first)


def _is_header(fields: dict[str, object]) -> bool:
    return any(fold_word(key) == "schema" and "beads" in str(value).lower() for key, value in fields.items())


def refuse_database(folder: str) -> None:
    """Raise an error that says how to export, if the folder has Beads. New versions keep issues only in a database."""
    if source_files.find(folder, ".beads") or source_files.is_named(folder, ".beads"):
        raise ValidationError(
            f"{folder} has Beads, but no issues.jsonl: the issues are in its database",
            f"run `{_EXPORT_COMMAND}`, and then: tur import issues.jsonl",
        )


def read(source: str, name: str, batch: Batch) -> None:
    """Add the issues and memories of a Beads export to the batch."""
    newest: dict[str, Entry] = {}
    memories = []
    folder = os.path.dirname(name) or "."
    if source_files.is_named(folder, ".beads") and any(
        source_files.find(folder, each) for each in ("dolt", "embeddeddolt")
    ):
        batch.warnings.append(
            f"{name} may be older than the database beside it; for a fresh one: {_EXPORT_COMMAND}"
        )
    for fields, where in json_objects.parse(source, name):
        batch.progress(1)
        if "id" not in fields and _is_header(fields):
            if _HEADER not in (as_text(value).lower() for value in fields.values()):
                batch.warnings.append(f"{where}: a format other than {_HEADER}, which is read as that")
            continue
        entry = Entry(fields, _FIELDS, where)
        # `type` is `_type` only if it says so: by hand, people write it for `issue_type`.
        if (
            "type" in fields
            and "_type" not in fields
            and fold_word(str(fields["type"])) not in ("issue", "memory")
        ):
            entry.rest["type"] = entry.rest.pop("_type", None)
        kind = entry.take_text("_type").lower()
        if kind == "memory":
            memories.append(entry)
        elif kind not in ("", "issue"):
            batch.skip(where, f"a record of type {text.one_line(kind, 40)} is no issue or memory")
        else:
            _keep_newest(batch, newest, entry)
    found = []
    waits: list[readiness.Wait] = []
    for issue_id, entry in newest.items():
        if entry.normalize("status", _STATUSES) == "tombstone":
            batch.skip(issue_id, "it was deleted in Beads (a tombstone)")
        else:
            found.append(_draft(batch, issue_id, entry, waits))
    readiness.apply_rules(found, waits)
    drafts.add_to_batch(batch, found)
    # A Beads memory has no date, and using the clock would make two imports of one file differ.
    latest = max(
        (each.entry.peek("updated_at") for each in found if not each.entry.unclear_times), default=""
    )
    for entry in memories:
        _add_memory(batch, entry, latest or dates.EPOCH)


def _keep_newest(batch: Batch, newest: dict[str, Entry], entry: Entry) -> None:
    """Put an issue into `newest` by its id. Of two copies, as a merge leaves them, the older one is skipped."""
    issue_id = entry.take_text("id")
    if not issue_id:
        raise ValidationError(f"{entry.where}: an issue needs an id", "add one; nothing was imported")
    other = newest.setdefault(issue_id, entry)
    if other is not entry:
        older, newest[issue_id] = sorted((other, entry), key=_changed_at)
        batch.skip(issue_id, f"{older.where} is an older copy")


def _changed_at(entry: Entry) -> tuple[str, str]:
    """Return a sort key for the time of an issue's last change."""
    return max(dates.sort_key(entry.rest.get(name)) for name in ("created_at", "updated_at", "deleted_at"))


def _nested_entries(entry: Entry, field: str, names: str) -> list[Entry]:
    """Return the entries of a list field. The list stays in `source`, with its keys and times normalized."""
    entries = []
    for value in entry.take_values(field):
        nested = Entry.wrap(value, names, entry.where)
        nested.take_time("created_at", keep=True)
        entries.append(nested)
        entry.rest.setdefault(field, []).append(nested.rest if isinstance(value, dict) else value)
    return entries


def _draft(batch: Batch, issue_id: str, entry: Entry, waits: list[readiness.Wait]) -> Draft:
    """Return the draft for an issue, and add the links that need more than `depends_on` to `waits`."""
    draft = Draft(
        issue_id, entry, entry.take_text("title"), entry.peek("status"), assignee=entry.peek("assignee")
    )
    for link in _nested_entries(
        entry, "dependencies", "depends_on_id issue_id type created_at created_by metadata"
    ):
        kind = link.normalize("type", _LINK_TYPES) or "blocks"
        other = link.peek("depends_on_id")
        if link.peek("issue_id").lower() not in ("", issue_id.lower()):
            continue
        if kind == "blocks":
            draft.depends_on.append(other)
        elif kind in ("conditional-blocks", "waits-for"):
            waits.append(readiness.Wait(draft, kind, other, "any-children" in link.peek("metadata")))
        elif kind == "parent-child" and draft.parent not in ("", other):
            batch.warnings.append(f"{issue_id}: a task has one parent, so {other} stays in source")
            waits.append(readiness.Wait(draft, kind, other, False))
        elif kind == "parent-child":
            draft.parent = other
    comments = [
        f"Comment by {each.peek('author') or 'someone'}: {each.peek('text')}"
        for each in _nested_entries(entry, "comments", "text author created_at id issue_id")
    ]
    entry.take_time("updated_at", keep=True)
    closed_at = entry.take_time("closed_at", keep=True)
    closed = statuses.closed_status(draft.status)
    draft.fields = {
        "objective": entry.take_text("description"),
        "labels": entry.take_list("labels"),
        "work_items": _items(entry, closed == "completed"),
        "context_breadcrumbs": [
            *entry.take_labelled(design="Design", notes="Notes"),
            *comments,
            *entry.take_labelled(close_reason="Closed"),
        ],
        "created_at": entry.take_time("created_at"),
        "completion": {"at": closed_at} if closed == "completed" and closed_at else None,
    }
    return draft


def _items(entry: Entry, completed: bool) -> list[NewItem]:
    """Return the acceptance criteria as work items. Without checkboxes, those of a completed issue count as done."""
    criteria = entry.take_text("acceptance_criteria")
    if not criteria:
        return []
    items, rest = checklists.parse(criteria)
    if items and rest:
        entry.rest["acceptance_criteria"] = criteria
    items = items or [{"title": criteria, "done": False}]
    if completed and not ("[" in criteria and checklists.parse(criteria, boxes_only=True)[0]):
        return [{**item, "done": True} for item in items]
    return items


def _add_memory(batch: Batch, entry: Entry, default_time: str) -> None:
    key = entry.peek("key")
    content = entry.take_text("value")
    if not content:
        batch.skip(key or entry.where, "the memory is empty")
        return
    memory = MEMORY.blank | {
        "type": "insight",
        "scope": PROJECT_SCOPE,
        "content": content,
        "tags": [key] if key else [],
        "created_at": entry.take_time("created_at") or default_time,
        "source": entry.rest,
    }
    batch.warn_of_unclear_times(entry)
    batch.records.append(sanitize.memory_record(batch, memory, entry.where))
