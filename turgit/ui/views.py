"""The queries behind the panel's views. First, the team at a glance."""

from __future__ import annotations

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal

from turgit import text, times
from turgit.errors import DamagedObject, KeyNotFoundError
from turgit.model.kind import Doc
from turgit.model.task import BLOCKED, CLOSED, HANDOVER, IN_PROGRESS, OPEN, TASK, Task, baseline_of
from turgit.model.team import AGENT, MONITOR, NOTE
from turgit.store import diff, history
from turgit.store.operation import history_query, query
from turgit.store.view import View
from turgit.sync import record as sync_status
from turgit.tasks import describe, leases, lookup, queries, transitions
from turgit.team import agents, coordinator, monitors
from turgit.ui import steering

if TYPE_CHECKING:
    from turgit.model.results import Edge


def _agent_ids(view: View) -> list[str]:
    """By name, so that nobody jumps about with each heartbeat."""
    holders = (each.agent_id for each in leases.holds(view) if each.task["manifestation"])
    known = {name.lower(): name for name in (*holders, *(agent["id"] for agent in view.scan(AGENT)))}
    return [known[key] for key in sorted(known)]


@query
def totals(view: View) -> Doc:
    return {
        "project": os.path.basename(view.repo.worktree or view.repo.common_dir),
        "tasks": view.count(TASK),
        "open": sum(view.count(TASK, status=status) for status in OPEN),
        "agents": _agent_ids(view),
        "claimed": sum(len(each.task["target_files"]) for each in leases.guards(view)),
        "damaged": len(view.damage()),
        "sync": sync_status.describe(sync_status.status(view)),
    }


@query
def team(view: View) -> list[Doc]:
    """Every agent with its state, tasks and monitors. Those at work come first."""
    views = [steering.as_agent(view, agent_id) for agent_id in _agent_ids(view)]
    leader, local = coordinator.current(view), view.local.read(monitors.RECORD)
    found: list[Doc] = []
    for theirs, agent in zip(views, agents.with_status(view, [*map(agents.current, views)]), strict=True):
        task, own = lookup.active(theirs), leases.own(theirs)
        watched = [
            {
                **monitors.as_of(each, view.now),
                "condition": monitors.condition(each),
                "here": each["id"] in local,
            }
            for each in view.scan(MONITOR, agent=agent["id"])
        ]
        found.append(
            {
                "agent": agent,
                "heard_at": times.seconds(agent.get("last_heartbeat")) or None,
                "active": agents.is_active(view, agent),
                "coordinator": theirs.is_me(leader),
                "state": steering.state(view, agent["id"]),
                "task": task and card(view, task),
                "other_tasks": [card(view, each) for each in own if each != task],
                "monitors": watched,
            }
        )
    return sorted(found, key=lambda each: (not each["active"], not each["task"]))


@query
def claimed_files(view: View) -> list[Doc]:
    """Each target under a live hold, by path."""
    guarding = {each.task["task_id"] for each in leases.guards(view)}
    cards = [(each.task, card(view, each.task)) for each in leases.holds(view)]
    rows: list[Doc] = [
        {"path": path, "guarded": task["task_id"] in guarding, "task": card}
        for task, card in cards
        for path in task["target_files"]
    ]
    return sorted(rows, key=lambda row: (not row["guarded"], row["path"]))


# Tasks as a person watching wants them: in columns by status, or one in full.


PAGE = 25
_RECENT_OPERATIONS = 500
_LISTED = 100


def _evidence(task: Task) -> Doc | None:
    if not baseline_of(task).get("command"):
        return None
    code = baseline_of(task).get("last_run_exit_code")
    verdict = "unverified" if code is None else "failed" if code else "passed"
    return {"verdict": verdict, "summary": describe.baseline_result(task)}


def card(view: View, task: Task) -> Doc:
    return {
        **{
            name: value
            for name, value in task.items()
            if name in ("task_id", "title", "status", "priority", "labels")
        },
        "holder": leases.holder(task, view.now),
        "items": len(task["work_items"]),
        "done": sum(item["done"] for item in task["work_items"]),
        "evidence": _evidence(task),
        "waits_for": transitions.unfinished(view, task) if task["status"] == BLOCKED else [],
    }


@history_query
def columns(view: View, search: str = "", agent_id: str = "", limits: Mapping[str, int] = {}) -> list[Doc]:
    """For each status, how many tasks match and the first of them. With no filter it reads only those."""
    lately = _lately_closed(view)
    matches = _matching(view, search, agent_id) if search.strip() or agent_id else None
    found = []
    for status in (*OPEN, *CLOSED):
        first = [task for task in lately if task["status"] == status]
        rest: Iterator[Task]
        if matches is None:
            count, rest = view.count(TASK, status=status), view.scan(TASK, status=status)
        else:
            own = {task["task_id"]: task for task in matches if task["status"] == status}
            count, rest = len(own), iter(own.values())
            first = [task for task in first if task["task_id"] in own]
        ahead = {task["task_id"] for task in first}
        tasks = chain(first, (task for task in rest if task["task_id"] not in ahead))
        cards = [card(view, task) for task in islice(tasks, limits.get(status, PAGE))]
        found.append({"status": status, "count": count, "cards": cards})
    return found


def _matching(view: View, search: str, agent_id: str) -> list[Task]:
    return [
        task
        for task in queries.list_tasks(view, search=search)
        if not agent_id
        or ((held := leases.holder(task, view.now)) and held["agent_id"].lower() == agent_id.lower())
    ]


def _lately_closed(view: View) -> list[Task]:
    """The index has closed tasks oldest first, which would bury what was finished a minute ago."""
    rows = islice(history.entries(view.index, None, None), _RECENT_OPERATIONS)
    ids = dict.fromkeys(row["task_id"] for row, _ in rows if row["op"] in ("task.complete", "task.cancel"))
    tasks = (view.index.get(TASK, task_id) for task_id in ids if task_id)
    return [task for task in tasks if task and task["status"] in CLOSED]


@history_query
def detail(view: View, task_id: str) -> Doc:
    task = lookup.get(view, task_id)
    task_id = task["task_id"]
    needs = (view.get(TASK, other) for other in task["depends_on"])
    return {
        "task": task,
        "card": card(view, task),
        "needs": [card(view, other) for other in needs if other],
        "needed_by": [card(view, other) for other in view.find(TASK, limit=_LISTED, depends_on=task_id)],
        "notes": view.find(NOTE, limit=_LISTED, reverse=True, task=task_id),
        "history": queries.operations(view, task_id=task_id, limit=_LISTED),
    }


# As much of the dependency graph as a person can take in.


_MOST_NODES = 80
_Way = tuple[Literal["source", "target"], Literal["source", "target"]]
_UP: _Way = ("target", "source")
_DOWN: _Way = ("source", "target")


@query
def excerpt(view: View, around: str = "") -> Doc:
    """What one task waits for and what waits for it; or else open work, from the critical path outwards."""
    whole = queries.graph(view)
    nodes = {node["task_id"]: node for node in whole["nodes"]}
    if around:
        first = [lookup.get(view, around)["task_id"]]
        line = {name for way in (_UP, _DOWN) for name in _outwards([first], _links(whole["edges"], way))}
        edges = [edge for edge in whole["edges"] if edge["source"] in line and edge["target"] in line]
    else:
        begun = [name for name, node in nodes.items() if node["status"] in (IN_PROGRESS, HANDOVER)]
        first = whole["critical_path"] + begun
        edges = [edge for edge in whole["edges"] if nodes[edge["target"]]["status"] not in CLOSED]
        if len(edges) > _MOST_NODES:  # finished prerequisites would crowd open work out
            edges = [edge for edge in edges if nodes[edge["source"]]["status"] not in CLOSED] or edges
    near = _links(edges, _UP, _DOWN)
    reached = _outwards([[name for name in first if name in near], *([name] for name in near)], near)
    shown = set(reached[:_MOST_NODES])
    return {
        "nodes": [nodes[name] for name in reached[:_MOST_NODES]],
        "edges": [edge for edge in edges if edge["source"] in shown and edge["target"] in shown],
        "critical_path": whole["critical_path"],
        "total": len(reached),
    }


def _links(edges: list[Edge], *ways: _Way) -> dict[str, list[str]]:
    links = defaultdict(list)
    for edge in edges:
        for start, end in ways:
            links[edge[start]].append(edge[end])
    return links


def _outwards(starts: list[list[str]], links: dict[str, list[str]]) -> list[str]:
    """All that each group of tasks leads to, the nearest first."""
    reached: dict[str, None] = {}
    for start in starts:
        queue = deque(start)
        while queue:
            if (name := queue.popleft()) not in reached:
                reached[name] = None
                queue.extend(links.get(name, ()))
    return list(reached)


# What one operation changed.


_MOST_DOCUMENTS = 30


@query
def changes(view: View, commit: str, task_id: str = "") -> Doc:
    """The first documents that a commit changed, or only one task, in the shape of `tur diff`."""
    parent = _parent(view, commit)
    documents = _one_task(view, parent, commit, task_id) if task_id else diff.documents(view, parent, commit)
    found = list(islice(diff.entries(documents), _MOST_DOCUMENTS + 1))
    tasks_first = sorted(found[:_MOST_DOCUMENTS], key=lambda each: each["kind"] != TASK.name)
    return {"documents": tasks_first, "more": len(found) > _MOST_DOCUMENTS, "parent": parent}


def _parent(view: View, commit: str) -> str | None:
    missing = KeyNotFoundError(f"there is no operation {text.one_line(commit, 70)}", "list them: tur log")
    if not re.fullmatch("[0-9a-f]+", commit) or len(commit) != len(view.commit or ""):
        raise missing
    try:
        return next(iter(view.objects().parents(commit)), None)
    except DamagedObject:
        raise missing from None


def _one_task(view: View, parent: str | None, commit: str, task_id: str) -> Iterator[diff.Sides]:
    """Found by its path, since an import may have changed ten thousand others."""
    task_id = lookup.get(view, task_id)["task_id"]
    objects, path = view.objects(), TASK.path(task_id)
    before, after = (
        diff.content(path, objects.blob(blob)) if blob else None
        for blob in (objects.find(parent, path), objects.find(commit, path))
    )
    yield TASK.name, task_id, before, after
