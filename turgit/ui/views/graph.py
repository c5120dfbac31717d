"""As much of the dependency graph as a person can take in."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import TYPE_CHECKING, Literal

from turgit.model.kind import Doc
from turgit.model.task import CLOSED, HANDOVER, IN_PROGRESS
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.dependencies import dependency_graph
from turgit.ui.views import cards

if TYPE_CHECKING:
    from turgit.model.results import Edge

_MOST_NODES = 80
_Way = tuple[Literal["source", "target"], Literal["source", "target"]]
_UP: _Way = ("target", "source")
_DOWN: _Way = ("source", "target")


@query
def excerpt(view: View, around: str = "") -> Doc:
    """What one task waits for and what waits for it; or else open work, from the critical path outwards."""
    whole = dependency_graph.graph(view)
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
        "nodes": [
            {**nodes[name], "lost": cards.is_lost(view, lookup.get(view, name))}
            for name in reached[:_MOST_NODES]
        ],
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
