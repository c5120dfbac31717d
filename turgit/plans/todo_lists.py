"""Reads plans that are a list of records: the `todos` in Cursor's front matter, and the stories of a `prd.json`.

The tools that write them work through one record at a time, so each task follows the one before it.
"""

from __future__ import annotations

import re

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import front_matter, import_limits, json_objects, sanitize, statuses
from turgit.exchange.batch import FIX_HINT, Batch, NewItem
from turgit.exchange.entries import Entry, as_list, as_text, fold_word
from turgit.model.task import COMPLETED
from turgit.plans import order
from turgit.plans.outline import PRD_LISTS, Step, draft_hint
from turgit.plans.task_builder import Plan
from turgit.store import schema

_DONE_FLAGS = ("passes", "done", "complete", "completed")
_LINK_KEYS = ("dependencies", "dependsOn", "blockedBy")
_ITEM_KEYS = ("steps", "acceptanceCriteria")
_KEYS = " ".join(
    ("content title name description id status priority files", *_DONE_FLAGS, *_LINK_KEYS, *_ITEM_KEYS)
)


def from_front_matter(source: str, name: str, batch: Batch) -> Plan | None:
    """Return the plan in a Markdown file's front matter, or None if that has no `todos`."""
    if not re.match(r"(?i)\s*+---[ \t]*+\n(?:(?!---).*+\n)*?todos ?:", source):
        return None
    fields, _ = front_matter.split(source, name) or ({}, "")
    header = Entry(fields, "todos overview", name)
    todos = header.take_values("todos")
    if not todos:
        return None
    records = [(todo, f"{name}, todo {n}") for n, todo in enumerate(todos, 1)]
    return Plan(name, _steps(records, name, batch), list(filter(None, [header.take_text("overview")])))


def read(source: str, name: str, batch: Batch) -> None:
    """Parse a `prd.json`, and set `batch.plan`. It is a list of stories, or an object that has one."""
    records: list[tuple[object, str]] = []
    context = []
    for value, where in json_objects.parse(source, name):
        lists = [key for key in value if fold_word(key) in PRD_LISTS]
        if not lists:
            records.append((value, where))
            continue
        for key in lists:
            records += [(story, f"{name}, story {n}") for n, story in enumerate(as_list(value[key]), 1)]
        context += [f"{key}: {_as_prose(inner)}" for key, inner in value.items() if _is_context(key, inner)]
    if not records:
        raise ValidationError(f"{name} holds no task: its list of stories is empty", "add a story to it")
    batch.plan = Plan(name, _steps(records, name, batch), context)


def _is_context(key: str, value: object) -> bool:
    """Return whether a key of the file says something about the work. Each task gets a branch of its own here."""
    return bool(value) and fold_word(key) not in (*PRD_LISTS, "branchname")


def _as_prose(value: object) -> str:
    return "".join(f"\n- {as_text(each)}" for each in value) if isinstance(value, list) else as_text(value)


def _steps(records: list[tuple[object, str]], name: str, batch: Batch) -> list[Step]:
    """Return a chain of steps: in the order of their priorities if all have a number, and otherwise as listed."""
    import_limits.require(name, len(records), import_limits.MAX_PLAN_TASKS, "tasks")
    entries = [Entry.wrap(record, _KEYS, where) for record, where in records]
    unranked = [
        entry for entry in entries if not re.fullmatch(r"[Pp]?\d{1,9}(?:\.\d+)?", entry.peek("priority"))
    ]
    if not unranked:
        entries.sort(key=lambda entry: float(entry.take_text("priority").lstrip("Pp")))
    elif any(entry.peek("priority") for entry in entries):
        batch.warnings.append(
            f"{unranked[0].where}: its priority is no number, so all tasks keep the file's order"
        )
    steps = [_step(entry, name, batch) for entry in entries]
    order.chain(steps)
    return steps


def _step(entry: Entry, name: str, batch: Batch) -> Step:
    """Return the step for a record. The keys that a task has no field for go into its objective."""
    batch.progress(1)
    title = entry.take_text("title") or entry.take_text("content") or entry.take_text("name")
    paragraphs = [entry.take_text("description")]
    if not title:
        title = re.split(r"(?<=\w\.)\s|\n", paragraphs[0])[0]
    if not title:
        raise ValidationError(f"{entry.where}: a task needs a title", draft_hint("add `title`", name))
    title, _, more = title.partition("\n")
    step = Step(entry.where, title, is_id_local=True)
    if entry.peek("id"):
        step.written_id = sanitize.as_id(entry.take_text("id"))
    items = [as_text(each) for key in _ITEM_KEYS for each in entry.take_values(key)]
    step.fields["work_items"] = [NewItem(title=each, done=False) for each in items if each]
    step.fields["target_files"] = entry.take_list("files")
    links = [sanitize.as_id(link) for key in _LINK_KEYS for link in entry.take_list(key)]
    if links:
        step.fields["depends_on"] = links
    status = _closed_status(entry, batch)
    if status:
        step.fields["status"] = status
    paragraphs += [f"{key}: {_as_prose(value)}" for key, value in entry.rest.items() if value]
    step.fields["objective"] = "\n\n".join(each for each in (more, *paragraphs) if each and each != title)
    return step


def _closed_status(entry: Entry, batch: Batch) -> str | None:
    """Return `completed` or `cancelled` if the record's status or a flag such as `passes` says so."""
    word = entry.take_text("status")
    status = statuses.closed_status(word)
    if not (status or statuses.is_workable(word)):
        batch.warnings.append(
            f"{entry.where}: {text.one_line(word, 40)!r} comes in as pending, open to any agent"
        )
    for key in _DONE_FLAGS:
        flag = entry.take_text(key).lower() or "false"
        if flag not in schema.BOOLEANS:
            raise ValidationError(f"{entry.where}: `{key}` is neither true nor false", FIX_HINT)
        if schema.BOOLEANS[flag]:
            status = status or COMPLETED
    return status
