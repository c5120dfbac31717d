"""Turns another tracker's tasks into ours: ids that we can hold, links with no cycle, and no lease."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import cast

from turgit import text
from turgit.exchange import fitting
from turgit.exchange.batch import Batch, Entry, Record, loosely
from turgit.model.kind import Doc
from turgit.model.task import CANCELLED, CLOSED, COMPLETED, PENDING, TASK, Task

_CLOSED = {
    **dict.fromkeys(("done", "closed", "completed", "complete", "resolved", "finished"), COMPLETED),
    **dict.fromkeys(("cancelled", "canceled", "wontdo", "wontfix", "rejected", "duplicate"), CANCELLED),
}
_STARTED = ("inprogress", "doing", "hooked", "review", "inreview")
_WAITING = ("", "open", "todo", "pending")
_PUT_ASIDE = ("deferred", "draft", "onhold", "hold", "paused", "postponed", "icebox", "waiting", "blocked")
_OUR_KEYS = {"items", "work_items", "targets", "target_files", "baseline", "depends_on", "after"}
_PRIORITIES = {
    **{f"{letter}{n}": n for n in range(5) for letter in ("", "p")},
    **{name: n for n, name in enumerate(("critical", "high", "medium", "low", "backlog"))},
}


@dataclass
class Draft:
    name: str
    """Its id in the source."""
    entry: Entry
    title: str
    status: str
    """As the source has it."""
    fields: Doc = field(default_factory=dict)
    """Further fields of the task. A `status` here overrides the one that follows from the source's."""
    depends_on: list[str] = field(default_factory=list)
    parent: str = ""
    assignee: str = ""
    task_id: str = ""

    def defer(self, reason: str, until: str | None = None) -> None:
        """Keep it out of the ready work, as its source does. The first reason stands."""
        self.fields.setdefault("deferred", {"until": until, "reason": reason})


def closed_as(status: str) -> str | None:
    return _CLOSED.get(loosely(status))


def is_put_aside(status: str) -> bool:
    return loosely(status) in _PUT_ASIDE


def is_workable(status: str) -> bool:
    """Whether it is one of the few statuses that every tracker hands out."""
    return loosely(status) in (*_WAITING, "inprogress", "doing")


def priority_of(given: str) -> int | None:
    return _PRIORITIES.get(loosely(given).removesuffix(".0")) if given[:1] != "-" else None


def add(batch: Batch, drafts: list[Draft], resolve: Callable[[str], str] = lambda name: name) -> None:
    """Of several drafts with one id, the first keeps it. `resolve` gives the id that a link means."""
    drafts = list(_named(batch, drafts))
    ids = {each.name.lower(): each.task_id for each in reversed(drafts)}
    exact = {each.name: each.task_id for each in reversed(drafts)}

    def linked(draft: Draft, names: list[str]) -> list[str]:
        found: dict[str, str] = {}
        for name in map(resolve, filter(None, names)):
            other = exact.get(name) or ids.get(name.lower(), name)
            if fitting.is_id(other):
                found.setdefault(other.lower(), other)
            else:
                _drop(batch, draft, name, "which is no task here")
        return list(found.values())

    needs = {each.task_id: linked(each, each.depends_on) for each in drafts}
    parents = {each.task_id: linked(each, [each.parent]) for each in drafts}
    by_id = {each.task_id: each for each in drafts}
    for graph in (needs, parents):
        for task_id, other in closing_links(graph):
            graph[task_id].remove(other)
            _drop(batch, by_id[task_id], other, "which closed a cycle")
    still_open = {
        each.task_id for each in drafts if not (each.fields.get("status") or closed_as(each.status))
    }
    remarks: dict[str, list[str]] = {}
    for each in drafts:
        said, status = loosely(each.status), text.one_line(each.status, 40)
        # Where a prerequisite explains "blocked", that is enough, and it ends with that prerequisite.
        is_explained = said == "blocked" and not still_open.isdisjoint(needs[each.task_id])
        if said in _PUT_ASIDE and not is_explained:
            each.defer(f"its status in the source is {status}")
        task = _task(batch, each, needs[each.task_id], next(iter(parents[each.task_id]), None))
        found = [
            f"the key {key!r} is not read, and stays in source"
            for key in sorted(_OUR_KEYS & task["source"].keys())
        ]
        if deferral := task.get("deferred"):
            found.append(f"deferred, since {deferral['reason']}")
        elif task["status"] == PENDING and said not in _WAITING and not is_explained:
            found.append(f"status {status!r} comes in as pending, open to any agent")
        for remark in found:
            remarks.setdefault(remark, []).append(each.task_id)
        batch.records.append(Record(TASK, fitting.task(batch, task), each.entry.where))
    batch.warnings += [
        f"{batch.masked(remark, names[0])}: {text.some(names)}" for remark, names in remarks.items()
    ]


def _named(batch: Batch, drafts: list[Draft]) -> Iterator[Draft]:
    taken: set[str] = set()
    seen: set[tuple[str, str]] = set()
    for draft in drafts:
        shown, twin = text.one_line(draft.name, 130), (draft.name.lower(), draft.title)
        if twin in seen:
            batch.skip(shown, f"{draft.entry.where} repeats the id and title of another")
            continue
        seen.add(twin)
        draft.task_id, why = fitting.as_id(draft.name), "an id is 1 to 128 letters, digits and ._-"
        while draft.task_id.lower() in taken:
            draft.task_id = fitting.as_id(draft.name, draft.task_id + draft.title)
            why = f"another task has that id ({draft.entry.where})"
        taken.add(draft.task_id.lower())
        if draft.task_id != draft.name:
            batch.warnings.append(f"{shown} is {draft.task_id} here: {why}")
            draft.entry.rest.setdefault("id", draft.name)
        yield draft


def _drop(batch: Batch, draft: Draft, other: str, why: str) -> None:
    batch.warnings.append(f"{draft.task_id}: dropped its link to {text.one_line(other, 130)}, {why}")
    dropped = draft.entry.rest.setdefault("dropped_links", [])
    if isinstance(dropped, list):
        dropped.append(other)


def _task(batch: Batch, draft: Draft, depends_on: list[str], parent: str | None) -> Task:
    entry, name = draft.entry, draft.task_id
    given = entry.peek("priority")
    priority = priority_of(given)
    if priority is not None:
        del entry.rest["priority"]
    elif given:
        batch.warnings.append(f"{name}: priority {text.one_line(given, 40)!r} is unknown, so it is 2")
    if not draft.title:
        batch.warnings.append(f"{name}: it has no title, so its id stands in")
    batch.warnings += [
        f"{name}: {each} ({entry.where}) is no clear time, and stays in source; write it like 2026-12-31"
        for each in entry.unclear
    ]
    task = TASK.blank | {
        "task_id": name,
        "title": draft.title or name,
        "status": closed_as(draft.status) or PENDING,
        "priority": 2 if priority is None else priority,
        "parent": parent,
        "depends_on": depends_on,
        "work_items": [],
        "source": dict(sorted(entry.rest.items())),
    }
    task |= cast(Task, {key: value for key, value in draft.fields.items() if value is not None})
    if task["status"] in CLOSED:
        task.pop("deferred", None)
    elif loosely(draft.status) in _STARTED:
        # As after an expired lease: anyone may claim it, and its holder's briefing leads with it.
        task["last_holder"] = fitting.as_agent(draft.assignee)
    return task


# A Markdown list, as work items.


_BULLET = re.compile(r"\s*+(?:[-*+]|\d{1,4}[.)])\s++(?:\[([ xX]?)\](?:\s++|$))?(?:#\d+\s+)?(.*)")


def checklist(source: str, boxes_only: bool = False) -> tuple[list[Doc], str]:
    """The items, and the text that belongs to none."""
    items: list[tuple[list[str], bool]] = []
    rest, continues = [], False
    for line in source.split("\n"):
        bullet = _BULLET.match(line)
        if bullet and bullet[2].strip() and (bullet[1] is not None or not boxes_only):
            items.append(([bullet[2].strip()], bullet[1] in ("x", "X")))
            continues = True
        elif continues and line[:1].isspace() and line.strip():
            items[-1][0].append(line.strip())
        elif line.strip():
            rest.append(line)
            continues = False
    return [{"title": "\n".join(lines), "done": done} for lines, done in items], "\n".join(rest)


# Finds every cycle in one pass, where a search for each would take quadratic time.


def closing_links(graph: dict[str, list[str]]) -> list[tuple[str, str]]:
    """The links without which there is no cycle. They don't depend on the order of the source's lines."""
    found, on_path = [], {}
    for root in sorted(graph):
        if root in on_path:
            continue
        on_path[root], path = True, [(root, iter(graph[root]))]
        while path:
            task_id, rest = path[-1]
            if (other := next(rest, None)) is None:
                on_path[task_id] = False
                path.pop()
            elif on_path.get(other):
                found.append((task_id, other))
            elif other in graph and other not in on_path:
                on_path[other] = True
                path.append((other, iter(graph[other])))
    return found
