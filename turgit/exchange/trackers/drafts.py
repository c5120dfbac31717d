"""Turns another tracker's tasks into turgit tasks, with valid ids, no cycles and no leases."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import cast

from turgit import text
from turgit.exchange import cycles, sanitize, statuses, task_aliases
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entries import Entry, fold_word
from turgit.model.task import CLOSED, PENDING, TASK, Task
from turgit.privacy import outgoing

_TURGIT_KEYS = {"items", "work_items", "targets", "target_files", "baseline", "depends_on", "after"}


@dataclass
class Draft:
    """A task of another tracker, before its id and links are checked."""

    name: str
    """Its id in the source."""
    entry: Entry
    title: str
    status: str
    """The status in the source's own words."""
    fields: dict[str, object] = field(default_factory=dict)
    """Further fields of the task. A `status` here overrides the one that follows from the source's."""
    depends_on: list[str] = field(default_factory=list)
    parent: str = ""
    assignee: str = ""
    task_id: str = ""

    def defer(self, reason: str, until: str | None = None) -> None:
        """Keep the task out of the ready work. If it is deferred already, the first reason stays."""
        self.fields.setdefault("deferred", {"until": until, "reason": reason})

    def defer_for_status(self, field_name: str = "status") -> None:
        """Defer the task, with its status in the source as the reason."""
        self.defer(f"its {field_name} in the source is {outgoing.one_line(self.status, 40)}")


def add_to_batch(
    batch: Batch, drafts: list[Draft], resolve: Callable[[str], str] = lambda name: name
) -> None:
    """Convert the drafts to tasks, and add them to the batch. `resolve` maps a link to the source's id for its task."""
    drafts = list(_assign_ids(batch, drafts))
    ids = {each.name.lower(): each.task_id for each in reversed(drafts)}
    exact = {each.name: each.task_id for each in reversed(drafts)}

    def linked(draft: Draft, names: list[str]) -> list[str]:
        """Return the task ids that a draft's links name, dropping each link that is no valid id."""
        found: dict[str, str] = {}
        for name in map(resolve, filter(None, names)):
            other = exact.get(name) or ids.get(name.lower(), name)
            if sanitize.is_id(other):
                found.setdefault(other.lower(), other)
            else:
                _drop_link(batch, draft, name, "which is no task here")
        return list(found.values())

    depends_on = {each.task_id: linked(each, each.depends_on) for each in drafts}
    parents = {each.task_id: linked(each, [each.parent]) for each in drafts}
    by_id = {each.task_id: each for each in drafts}
    for graph in (depends_on, parents):
        for task_id, other in cycles.closing_links(graph):
            graph[task_id].remove(other)
            _drop_link(batch, by_id[task_id], other, "which closed a cycle")
    still_open = {
        each.task_id
        for each in drafts
        if not (each.fields.get("status") or statuses.closed_status(each.status))
    }
    remarks: dict[str, list[str]] = {}
    for each in drafts:
        # An open prerequisite explains "blocked". Unlike a deferral, that block ends with the prerequisite.
        is_explained = fold_word(each.status) == "blocked" and not still_open.isdisjoint(
            depends_on[each.task_id]
        )
        if statuses.is_on_hold(each.status) and not is_explained:
            each.defer_for_status()
        task = _to_task(batch, each, depends_on[each.task_id], next(iter(parents[each.task_id]), None))
        for remark in _remarks(task, each.status, is_explained):
            remarks.setdefault(remark, []).append(each.task_id)
        batch.records.append(Record(TASK, sanitize.fit_task(batch, task), each.entry.where))
    batch.warnings += [
        f"{batch.masked(remark, names[0])}: {text.list_first(names)}" for remark, names in remarks.items()
    ]


def _remarks(task: Task, source_status: str, is_blocked: bool) -> Iterator[str]:
    """Yield warnings about a task's unread keys, its deferral, and a status that it lost."""
    for key in sorted(_TURGIT_KEYS & task["source"].keys()):
        yield f"the key {key!r} is not read, and stays in source"
    deferral = task.get("deferred")
    if deferral:
        yield f"deferred, since {deferral['reason']}"
    elif (
        task["status"] == PENDING and fold_word(source_status) not in statuses.NOT_STARTED and not is_blocked
    ):
        yield f"status {outgoing.one_line(source_status, 40)!r} comes in as pending, open to any agent"


def _assign_ids(batch: Batch, drafts: list[Draft]) -> Iterator[Draft]:
    """Give each draft a valid, unique `task_id`, and yield it. A draft that repeats an id and title is skipped."""
    taken: set[str] = set()
    seen: set[tuple[str, str]] = set()
    for draft in drafts:
        shown = text.one_line(draft.name, 130)
        identity = (draft.name.lower(), draft.title)
        if identity in seen:
            batch.skip(shown, f"{draft.entry.where} repeats the id and title of another")
            continue
        seen.add(identity)
        draft.task_id = sanitize.as_id(draft.name)
        why = "an id is 1 to 128 letters, digits and ._-"
        while draft.task_id.lower() in taken:
            draft.task_id = sanitize.as_id(draft.name, draft.task_id + draft.title)
            why = f"another task has that id ({draft.entry.where})"
        taken.add(draft.task_id.lower())
        if draft.task_id != draft.name:
            batch.warnings.append(f"{shown} is {draft.task_id} here: {why}")
            draft.entry.rest.setdefault("id", draft.name)
        yield draft


def _drop_link(batch: Batch, draft: Draft, other: str, why: str) -> None:
    """Warn that a link was dropped, and record it in the task's `source.dropped_links`."""
    batch.warnings.append(f"{draft.task_id}: dropped its link to {text.one_line(other, 130)}, {why}")
    dropped = draft.entry.rest.setdefault("dropped_links", [])
    if isinstance(dropped, list):
        dropped.append(other)


def _to_task(batch: Batch, draft: Draft, depends_on: list[str], parent: str | None) -> Task:
    """Return the task for a draft, and warn of a missing title, an unknown priority and unclear times."""
    entry = draft.entry
    name = draft.task_id
    given = entry.peek("priority")
    priority = task_aliases.parse_priority(given)
    if priority is not None:
        del entry.rest["priority"]
    elif given:
        batch.warnings.append(f"{name}: priority {text.one_line(given, 40)!r} is unknown, so it is 2")
    if not draft.title:
        batch.warnings.append(f"{name}: it has no title, so its id stands in")
    batch.warnings += [
        f"{name}: {each} ({entry.where}) is no clear time, and stays in source; write it like 2026-12-31"
        for each in entry.unclear_times
    ]
    fields = {
        "task_id": name,
        "title": draft.title or name,
        "status": statuses.closed_status(draft.status) or PENDING,
        "priority": 2 if priority is None else priority,
        "parent": parent,
        "depends_on": depends_on,
        "work_items": [],
        "source": dict(sorted(entry.rest.items())),
    }
    task = cast(Task, fields | {key: value for key, value in draft.fields.items() if value is not None})
    if task["status"] in CLOSED:
        task.pop("deferred", None)
    elif fold_word(draft.status) in statuses.STARTED:
        # As after an expired lease: anyone may claim it, and its holder's briefing leads with it.
        task["last_holder"] = sanitize.as_agent(draft.assignee)
    return task
