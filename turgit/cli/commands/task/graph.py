"""`tur task graph`: draws the dependencies as a tree or as a Mermaid chart."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from turgit import text
from turgit.cli.command import Call, Output
from turgit.model.results import Graph, Node
from turgit.tasks.dependencies import dependency_graph

_MAX_INDENT = 36


def graph(call: Call, form: str) -> Output:
    """Draw the dependency graph in the given format."""
    found = call.run(dependency_graph.graph)
    if form == "mermaid":
        return Output(found, lambda: mermaid(found))
    return Output(found, lambda: tree(found) if found["nodes"] else ["No open tasks."])


def _label(node: Node, title_width: int) -> str:
    """Return a task's title, followed by its status, progress and parent in brackets."""
    facts = [node["status"]]
    parts = node.get("parts")
    if parts:
        facts.append(f"{parts['done']}/{parts['total']} parts done")
    if node["parent"]:
        facts.append(f"part of {node['parent']}")
    return f"{text.one_line(node['title'], title_width)} ({', '.join(facts)})"


def tree(found: Graph) -> Iterator[str]:
    """Yield a line for each task, under its prerequisites. A task that appears twice is expanded only once."""
    nodes = {node["task_id"]: node for node in found["nodes"]}
    children: dict[str, list[str]] = {task_id: [] for task_id in nodes}
    nested = {edge["target"] for edge in found["edges"]}
    for task_id, node in nodes.items():  # a part with no prerequisites goes under its parent
        if node["parent"] in children and task_id not in nested:
            children[node["parent"]].append(task_id)
            nested.add(task_id)
    for edge in found["edges"]:
        children.setdefault(edge["source"], []).append(edge["target"])
    pending = [(task_id, "", "") for task_id in reversed(nodes) if task_id not in nested]
    seen = set()
    while pending:
        task_id, prefix, indent = pending.pop()
        mark = " *" if nodes[task_id]["critical"] else ""
        if task_id in seen:
            yield f"{prefix}{task_id}{mark} (see above)"
            continue
        seen.add(task_id)
        yield f"{prefix}{task_id}{mark} {_label(nodes[task_id], 70)}"
        indent = indent[-_MAX_INDENT:]
        for number, child in enumerate(reversed(children[task_id])):
            if number == 0:
                pending.append((child, indent + "└─ ", indent + "   "))
            else:
                pending.append((child, indent + "├─ ", indent + "│  "))
    if found["critical_path"]:
        yield f"* the critical path: {' -> '.join(found['critical_path'])}"


def mermaid(found: Graph) -> Iterator[str]:
    """Yield the lines of a Mermaid flowchart, with the critical path in bold."""
    names = {node["task_id"]: f"t{number}" for number, node in enumerate(found["nodes"])}
    critical = set(pairwise(found["critical_path"]))
    yield "flowchart LR"
    for node in found["nodes"]:
        label = text.mermaid_label(f"{node['task_id']}: {_label(node, 60)}")
        style = ":::critical" if node["critical"] else ""
        yield f'  {names[node["task_id"]]}["{label}"]{style}'
    for edge in found["edges"]:
        arrow = "==>" if (edge["source"], edge["target"]) in critical else "-->"
        yield f"  {names[edge['source']]} {arrow} {names[edge['target']]}"
    yield "  classDef critical stroke-width:3px"
