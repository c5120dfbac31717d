"""Reads the `issues.jsonl` of Beads."""

from __future__ import annotations

import os

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import beads_ready, dates, drafts, fitting, sources
from turgit.exchange.batch import Batch, Entry, as_list, as_text, loosely
from turgit.exchange.drafts import Draft
from turgit.model.kind import Doc
from turgit.model.memory import MEMORY, PROJECT_SCOPE

_FIELDS = (
    "_type id title description design acceptance_criteria notes status priority issue_type assignee labels "
    "close_reason comments dependencies created_at updated_at closed_at deleted_at key value "
    "defer_until ephemeral wisp pinned is_template"
)
_STATUSES = "open,in_progress,blocked,deferred,closed,pinned,hooked,tombstone"
_LINKS = "blocks,conditional-blocks,waits-for,parent-child,related,discovered-from"
_HEADER = "beads-jsonl/1"
_EXPORT = "bd export --include-memories > issues.jsonl"


def locate(folder: str) -> str | None:
    return sources.first_file(
        folder, ".beads/issues.jsonl", "issues.jsonl", ".beads/beads.jsonl", "beads.jsonl"
    )


def recognises(keys: set[str], first: Doc) -> bool:
    own = {loosely(key) for key in first}
    return "id" in own or own >= {"key", "value"} or "_type" in first or _is_header(first)


def _is_header(fields: Doc) -> bool:
    return any(loosely(key) == "schema" and "beads" in str(value).lower() for key, value in fields.items())


def refuse_database(folder: str) -> None:
    """Newer versions of Beads keep their issues only in a database."""
    if sources.find(folder, ".beads") or sources.is_named(folder, ".beads"):
        raise ValidationError(
            f"{folder} has Beads, but no issues.jsonl: the issues are in its database",
            f"run `{_EXPORT}`, and then: tur import issues.jsonl",
        )


def read(source: str, name: str, batch: Batch) -> None:
    newest: dict[str, Entry] = {}
    remembered = []
    beside = os.path.dirname(name) or "."
    if sources.is_named(beside, ".beads") and any(
        sources.find(beside, each) for each in ("dolt", "embeddeddolt")
    ):
        batch.warnings.append(f"{name} may be older than the database beside it; for a fresh one: {_EXPORT}")
    for fields, where in sources.objects(source, name):
        batch.progress(1)
        if "id" not in fields and _is_header(fields):
            if _HEADER not in (as_text(value).lower() for value in fields.values()):
                batch.warnings.append(f"{where}: a format other than {_HEADER}, which is read as that")
            continue
        entry = Entry(fields, _FIELDS, where)
        # `type` is `_type` only if it says so: by hand, people write it for `issue_type`.
        if "type" in fields and "_type" not in fields and loosely(fields["type"]) not in ("issue", "memory"):
            entry.rest["type"] = entry.rest.pop("_type", None)
        kind = entry.text("_type").lower()
        if kind == "memory":
            remembered.append(entry)
        elif kind not in ("", "issue"):
            batch.skip(where, f"a record of type {text.one_line(kind, 40)} is no issue or memory")
        elif not (issue_id := entry.text("id")):
            raise ValidationError(f"{where}: an issue needs an id", "add one; nothing was imported")
        elif (other := newest.setdefault(issue_id, entry)) is not entry:
            older, newest[issue_id] = sorted((other, entry), key=_changed_at)
            batch.skip(issue_id, f"{older.where} is an older copy")
    found = []
    waits: list[beads_ready.Wait] = []
    for issue_id, entry in newest.items():
        if entry.choice("status", _STATUSES) == "tombstone":
            batch.skip(issue_id, "it was deleted in Beads (a tombstone)")
        else:
            found.append(_draft(batch, issue_id, entry, waits))
    beads_ready.apply(found, waits)
    drafts.add(batch, found)
    # Beads dates no memory. The clock would make two imports of one file differ.
    latest = max((each.entry.peek("updated_at") for each in found if not each.entry.unclear), default="")
    for entry in remembered:
        _add_memory(batch, entry, latest or dates.EPOCH)


def _changed_at(entry: Entry) -> tuple[str, str]:
    return max(dates.order(entry.rest.get(name)) for name in ("created_at", "updated_at", "deleted_at"))


def _inner(entry: Entry, field: str, names: str) -> list[Entry]:
    """The objects in a list, which stay in `source` in our spelling."""
    given = as_list(entry.rest.pop(field, None))
    found = [Entry(each, names, entry.where) if isinstance(each, dict) else each for each in given]
    if found:
        entry.rest[field] = [each.rest if isinstance(each, Entry) else each for each in found]
    entries = [
        each if isinstance(each, Entry) else Entry({names.split()[0]: each}, names, entry.where)
        for each in found
    ]
    for each in entries:
        each.time("created_at", keep=True)
    return entries


def _draft(batch: Batch, issue_id: str, entry: Entry, waits: list[beads_ready.Wait]) -> Draft:
    draft = Draft(issue_id, entry, entry.text("title"), entry.peek("status"), assignee=entry.peek("assignee"))
    for link in _inner(entry, "dependencies", "depends_on_id issue_id type created_at created_by metadata"):
        kind, other = link.choice("type", _LINKS) or "blocks", link.peek("depends_on_id")
        if link.peek("issue_id").lower() not in ("", issue_id.lower()):
            continue
        if kind == "blocks":
            draft.depends_on.append(other)
        elif kind in ("conditional-blocks", "waits-for"):
            waits.append(beads_ready.Wait(draft, kind, other, "any-children" in link.peek("metadata")))
        elif kind == "parent-child" and draft.parent not in ("", other):
            batch.warnings.append(f"{issue_id}: a task has one parent, so {other} stays in source")
            waits.append(beads_ready.Wait(draft, kind, other, False))
        elif kind == "parent-child":
            draft.parent = other
    comments = [
        f"Comment by {each.peek('author') or 'someone'}: {each.peek('text')}"
        for each in _inner(entry, "comments", "text author created_at id issue_id")
    ]
    entry.time("updated_at", keep=True)
    closed_at = entry.time("closed_at", keep=True)
    closed = drafts.closed_as(draft.status)
    draft.fields = {
        "objective": entry.text("description"),
        "labels": entry.texts("labels"),
        "work_items": _items(entry, closed == "completed"),
        "context_breadcrumbs": [
            *entry.labelled(design="Design", notes="Notes"),
            *comments,
            *entry.labelled(close_reason="Closed"),
        ],
        "created_at": entry.time("created_at"),
        "completion": {"at": closed_at} if closed == "completed" and closed_at else None,
    }
    return draft


def _items(entry: Entry, completed: bool) -> list[Doc]:
    """Criteria are free text. Without boxes to tick, those of a closed issue count as met."""
    if not (criteria := entry.text("acceptance_criteria")):
        return []
    items, rest = drafts.checklist(criteria)
    if items and rest:
        entry.rest["acceptance_criteria"] = criteria
    items = items or [{"title": criteria, "done": False}]
    if completed and not ("[" in criteria and drafts.checklist(criteria, boxes_only=True)[0]):
        return [{**item, "done": True} for item in items]
    return items


def _add_memory(batch: Batch, entry: Entry, otherwise: str) -> None:
    key, content = entry.peek("key"), entry.text("value")
    if not content:
        batch.skip(key or entry.where, "the memory is empty")
        return
    memory = MEMORY.blank | {
        "type": "insight",
        "scope": PROJECT_SCOPE,
        "content": content,
        "tags": [key] if key else [],
        "created_at": entry.time("created_at") or otherwise,
        "source": entry.rest,
    }
    batch.warn_of_unclear_times(entry)
    batch.records.append(fitting.memory_record(batch, memory, entry.where))
