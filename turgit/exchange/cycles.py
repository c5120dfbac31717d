"""Finds all cycles among tasks in one depth-first pass. A search for each would take quadratic time."""

from __future__ import annotations

Graph = dict[str, list[str]]
"""For each task id, the ids that the task links to."""


def closing_links(graph: Graph) -> list[tuple[str, str]]:
    """Return links whose removal leaves no cycle. The result does not depend on the order of the graph's keys."""
    found = []
    is_on_path: dict[str, bool] = {}  # has a key for each visited task
    for root in sorted(graph):
        if root in is_on_path:
            continue
        is_on_path[root] = True
        path = [(root, iter(graph[root]))]
        while path:
            task_id, links = path[-1]
            other = next(links, None)
            if other is None:
                is_on_path[task_id] = False
                path.pop()
            elif is_on_path.get(other):
                found.append((task_id, other))
            elif other in graph and other not in is_on_path:
                is_on_path[other] = True
                path.append((other, iter(graph[other])))
    return found
