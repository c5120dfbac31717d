"""The view of the dependency graph, cut to a size that a person can read."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Literal

from turgit.model.results import Edge
from turgit.model.task import CLOSED, HANDOVER, IN_PROGRESS
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.dependencies import dependency_graph
from turgit.ui.views import PageData, cards

_MAX_NODES = 80
_Direction = tuple[Literal["source", "target"], Literal["source", "target"]]
_UP: _Direction = ("target", "source")
_DOWN: _Direction = ("source", "target")


@query
def excerpt(view: View, around: str = "") -> PageData:
    """Return the prerequisites and dependents of the task `around`, or else open work nearest the critical path."""
    whole = dependency_graph.graph(view)
    nodes = {node["task_id"]: node for node in whole["nodes"]}
    if around:
        first = [lookup.get(view, around)["task_id"]]
        related = {
            name
            for direction in (_UP, _DOWN)
            for name in _reachable([first], _links(whole["edges"], direction))
        }
        edges = [edge for edge in whole["edges"] if edge["source"] in related and edge["target"] in related]
    else:
        begun = [name for name, node in nodes.items() if node["status"] in (IN_PROGRESS, HANDOVER)]
        first = whole["critical_path"] + begun
        edges = [edge for edge in whole["edges"] if nodes[edge["target"]]["status"] not in CLOSED]
        if len(edges) > _MAX_NODES:  # finished prerequisites would crowd open work out
            edges = [edge for edge in edges if nodes[edge["source"]]["status"] not in CLOSED] or edges
    neighbours = _links(edges, _UP, _DOWN)
    reached = _reachable(
        [[name for name in first if name in neighbours], *([name] for name in neighbours)], neighbours
    )
    shown = set(reached[:_MAX_NODES])
    return {
        "nodes": [
            {**nodes[name], "lost": cards.is_lost(view, lookup.get(view, name))}
            for name in reached[:_MAX_NODES]
        ],
        "edges": [edge for edge in edges if edge["source"] in shown and edge["target"] in shown],
        "critical_path": whole["critical_path"],
        "total": len(reached),
    }


def _links(edges: list[Edge], *directions: _Direction) -> dict[str, list[str]]:
    """Return each task's neighbours in the given directions."""
    links = defaultdict(list)
    for edge in edges:
        for start, end in directions:
            links[edge[start]].append(edge[end])
    return links


def _reachable(starts: list[list[str]], links: dict[str, list[str]]) -> list[str]:
    """Return the tasks that can be reached from each group in turn, nearest first."""
    reached: dict[str, None] = {}
    for start in starts:
        queue = deque(start)
        while queue:
            if (name := queue.popleft()) not in reached:
                reached[name] = None
                queue.extend(links.get(name, ()))
    return list(reached)
