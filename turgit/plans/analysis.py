"""The plan check: predicts how a plan will run, without running anything.

It schedules the open tasks in rounds, as if each took the same time and there were agents for all. A task starts in the
first round in which its prerequisites are finished and its files are free.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from turgit import text
from turgit.exchange.importer import TaskSummary
from turgit.git import path_patterns
from turgit.model.task import CLOSED

_NO_FILES = ""
"""Stands for a file of all tasks in a plan with neither files nor order, since the runner takes those in turn."""


class Analysis(TypedDict):
    """What the plan check found. It covers the open tasks that an agent would get, so no mere headings."""

    critical_path: list[str]
    """The longest chain of prerequisites, first task first. In a plan that is run in turn, that is every task."""
    parallelism: float
    """How many agents are busy on average."""
    hot_files: list[str]
    """The files that make tasks wait, the worst first."""
    unchecked: list[str]
    """The tasks that have no baseline."""
    unscoped: list[str]
    """The tasks that name no files."""


@dataclass(eq=False, slots=True)
class _Node:
    """A point in the schedule: a task, or the moment from which a parent's parts may start."""

    task: TaskSummary | None = None
    """None if it takes no time."""
    followers: list[_Node] = field(default_factory=list)
    waits_for: int = 0
    earliest: int = 0
    length: int = 0
    """Of the longest chain that leads here, which `previous` follows back."""
    previous: _Node | None = None

    def follow(self, other: _Node) -> None:
        other.followers.append(self)
        self.waits_for += 1


def analyse(tasks: Sequence[TaskSummary], shared: Sequence[str], is_plan: bool = True) -> Analysis:
    """Check imported tasks. `shared` is the setting `claims.shared`, whose files make no task wait."""
    is_parallel = not is_plan or any(task["target_files"] or task["depends_on"] for task in tasks)
    nodes = _graph([task for task in tasks if task["status"] not in CLOSED])
    work = [node.task for node in nodes if node.task]
    calendar = _Calendar({path for task in work for path in task["target_files"]}, shared)
    positions = {node: n for n, node in enumerate(nodes)}
    ready = [(0, n) for n, node in enumerate(nodes) if not node.waits_for]
    scheduled: list[TaskSummary] = []
    rounds = 0
    last = None
    while ready:
        end, position = heapq.heappop(ready)
        node = nodes[position]
        if node.task:
            if node.task["deferred"]:
                continue
            files = node.task["target_files"] if is_parallel else [_NO_FILES]
            end = calendar.book(files, end) + 1
            rounds = max(rounds, end)
            scheduled.append(node.task)
            node.length += 1
            if last is None or node.length > last.length:
                last = node
        for follower in node.followers:
            if node.length > follower.length:
                follower.length = node.length
                follower.previous = node
            follower.earliest = max(follower.earliest, end)
            follower.waits_for -= 1
            if not follower.waits_for:
                heapq.heappush(ready, (follower.earliest, positions[follower]))
    critical_path = list(_chain_to(last))[::-1] if is_parallel else _in_turn(scheduled, tasks)
    return {
        "critical_path": critical_path,
        "parallelism": round(len(scheduled) / max(rounds, 1), 1),
        "hot_files": [path for path, _ in calendar.delays.most_common() if path != _NO_FILES],
        "unchecked": [task["task_id"] for task in work if not task["baseline"]],
        "unscoped": [task["task_id"] for task in work if not (task["target_files"] or task["shared_files"])],
    }


def count_headings(tasks: Sequence[TaskSummary]) -> int:
    """Count the tasks that only group others, and that no agent will get."""
    parents = {task["parent"] for task in tasks}
    return sum(
        task["task_id"] in parents and not (task["target_files"] or task["baseline"] or task["items"])
        for task in tasks
    )


def describe_count(tasks: int, headings: int) -> str:
    """Return a number of tasks in words, with how many of them are headings."""
    among = f" ({headings} of them {'a heading' if headings == 1 else 'headings'})" if headings else ""
    return text.plural(tasks, "task") + among


def describe(analysis: Analysis) -> Iterator[str]:
    """Yield the findings as sentences."""
    path = analysis["critical_path"]
    if not path:
        return
    yield f"Parallelism: {analysis['parallelism']:g} at a time, on average."
    if len(path) > 1:
        shown = path if len(path) <= 8 else [*path[:4], "…", *path[-3:]]
        yield f"Longest chain: {text.plural(len(path), 'task')}, {' > '.join(shown)}"
    if analysis["hot_files"]:
        yield f"Files that make tasks wait: {text.list_first(analysis['hot_files'])}"
    if analysis["unchecked"]:
        yield f"No baseline: {text.list_first(analysis['unchecked'])}"
    if analysis["unscoped"]:
        yield f"No files: {text.list_first(analysis['unscoped'])}"


def describe_protected(protected: dict[str, list[str]]) -> Iterator[str]:
    """Yield a line for every task that lists protected files, after a line that says what follows from that."""
    if protected:
        yield "These tasks list protected files, so their changes to them will land without an approval:"
    for task_id, files in protected.items():
        yield text.printable(f"  {task_id}: {', '.join(files)}")


def _graph(tasks: list[TaskSummary]) -> list[_Node]:
    """Return the linked nodes of the tasks, in their order. A parent has two: one before its parts, and one after."""
    parents = {task["parent"] for task in tasks}
    starts: dict[str | None, _Node] = {}
    ends: dict[str | None, _Node] = {}
    for task in tasks:
        name = task["task_id"]
        if name in parents:
            starts[name] = _Node()
            has_own_work = task["items"] or task["target_files"] or task["baseline"]
            ends[name] = _Node(task if has_own_work else None)
            ends[name].follow(starts[name])
        else:
            starts[name] = ends[name] = _Node(task)
    for task in tasks:
        start = starts[task["task_id"]]
        for name in task["depends_on"]:
            if name in ends:
                start.follow(ends[name])
        if task["parent"] in starts:
            start.follow(starts[task["parent"]])
            ends[task["parent"]].follow(ends[task["task_id"]])
    return list(dict.fromkeys([*starts.values(), *ends.values()]))


def _chain_to(node: _Node | None) -> Iterator[str]:
    """Yield the ids of the longest chain that ends at a node, from its end."""
    while node:
        if node.task:
            yield node.task["task_id"]
        node = node.previous


def _in_turn(scheduled: list[TaskSummary], tasks: Sequence[TaskSummary]) -> list[str]:
    """Return the ids of the scheduled tasks as the runner takes them in turn: by priority, and parents last."""
    parents = {task["parent"] for task in tasks if task["status"] not in CLOSED}
    parts = [task for task in scheduled if task["task_id"] not in parents]
    parts.sort(key=lambda task: task["priority"])
    return [task["task_id"] for task in (*parts, *(each for each in scheduled if each["task_id"] in parents))]


_Slot = tuple[str, bool]
"""A target, and whether what is in use is only something inside it."""


class _Calendar:
    """The rounds in which each target is in use."""

    def __init__(self, targets: set[str], shared: Sequence[str]) -> None:
        targets = {each for each in targets if not path_patterns.any_covers(shared, each)}
        wide = path_patterns.Matcher(
            (each, None) for each in targets if each.endswith("/") or path_patterns.is_glob(each)
        )
        self.around = {each: [outer for outer, _ in wide.covering(each) if outer != each] for each in targets}
        """For each target, the folders and globs that cover it."""
        self.around[_NO_FILES] = []
        self.busy: dict[_Slot, dict[int, int]] = {}
        """For each round in which a slot is in use, a later round to try."""
        self.delays: Counter[str] = Counter()

    def book(self, files: list[str], start: int) -> int:
        """Reserve the files for the first round from `start` in which all are free, and return that round."""
        own = [each for each in files if each in self.around]
        outer = [path for each in own for path in self.around[each]]
        needed = [*((each, False) for each in (*own, *outer)), *((each, True) for each in own)]
        needed = [slot for slot in dict.fromkeys(needed) if slot in self.busy]
        tried = None
        while tried != start:
            tried = start
            for slot in needed:
                # Every file is tried in the same round, so that each one that is in use gets the blame.
                free = self._first_free(slot, tried)
                if free > tried:
                    self.delays[slot[0]] += free - tried
                    start = max(start, free)
        for slot in (*((each, False) for each in own), *((each, True) for each in outer)):
            self.busy.setdefault(slot, {}).setdefault(start, start + 1)
        return start

    def _first_free(self, slot: _Slot, start: int) -> int:
        """Return the first round from `start` in which a slot is free, and remember it for the next search."""
        later = self.busy[slot]
        passed = []
        while start in later:
            passed.append(start)
            start = later[start]
        later.update(dict.fromkeys(passed, start))
        return start
