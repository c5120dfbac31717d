"""The dependency graph, and its critical path."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from turgit.errors import DependencyError
from turgit.model.task import CANCELLED, CLOSED, COMPLETED, TASK
from turgit.store.operation import query
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Graph, Node


@query
def graph(view: View) -> Graph:
    """The dependencies between tasks, and the critical path.

    It has every task that is open or linked. An edge leads from a prerequisite to what waits for it.
    """
    nodes: dict[str, Node] = {}
    links = {}
    for task in view.scan(TASK):
        nodes[task["task_id"].lower()] = {
            "task_id": task["task_id"],
            "title": task["title"],
            "status": task["status"],
            "critical": False,
            "parent": task["parent"],
        }
        links[task["task_id"].lower()] = [other.lower() for other in task["depends_on"]]
    links = {
        key: [other for other in dict.fromkeys(others) if other in nodes] for key, others in links.items()
    }
    needed = {other for others in links.values() for other in others}
    critical = _critical_path(nodes, links)
    on_path = set(critical)
    parts: dict[str, list[Node]] = {}
    for node in nodes.values():
        if node["parent"] and node["status"] != CANCELLED:
            parts.setdefault(node["parent"].lower(), []).append(node)
    for key in parts.keys() & nodes.keys():
        nodes[key]["parts"] = {
            "done": sum(each["status"] == COMPLETED for each in parts[key]),
            "total": len(parts[key]),
        }
        needed |= {each["task_id"].lower() for each in parts[key] if nodes[key]["status"] not in CLOSED}
    return {
        "nodes": [
            {**node, "critical": key in on_path}
            for key, node in nodes.items()
            if node["status"] not in CLOSED or links[key] or key in needed
        ],
        "edges": [
            {"source": nodes[other]["task_id"], "target": nodes[key]["task_id"]}
            for key, others in links.items()
            for other in others
        ],
        "critical_path": [nodes[key]["task_id"] for key in critical],
    }


def _critical_path(nodes: dict[str, Node], links: dict[str, list[str]]) -> list[str]:
    """Return the longest chain of open tasks that depend on each other, or nothing if there is no chain."""
    length: dict[str, int] = {}
    try:
        for key in TopologicalSorter(links).static_order():
            if nodes[key]["status"] not in CLOSED:
                length[key] = 1 + max((length.get(other, 0) for other in links[key]), default=0)
    except CycleError as error:
        raise DependencyError(
            f"depends_on has a cycle: {' -> '.join(error.args[1])}", "see: tur verify"
        ) from None
    path = []
    choices = [key for key in nodes if key in length]
    while choices:
        path.append(max(choices, key=length.__getitem__))
        choices = [other for other in links[path[-1]] if other in length]
    return path[::-1] if len(path) > 1 else []
