"""Tools for memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, TypedDict

from turgit.kinds import Doc
from turgit.lifecycle import introspect as introspecting
from turgit.lifecycle.workspace import Workspace
from turgit.mcp.catalogue import Does, tool
from turgit.mcp.results import paged
from turgit.memory import changes, learning
from turgit.memory import recall as recalling
from turgit.memory.inference import Sampler


class Node(TypedDict, total=False):
    id: str
    type: str
    content: str
    pinned: bool
    sources: list[str]


class Edge(TypedDict, total=False):
    source: str
    target: str
    type: str
    confidence: float


class Graph(TypedDict, total=False):
    nodes: list[Node]
    edges: list[Edge]


@tool(Does.ADD | Does.SAME_TWICE, "learn", "memory learn", default=True)
def learn(
    ws: Workspace,
    content: str,
    type: Annotated[str, "fact, preference, event, axiom, insight (default) or core"] | None = None,
    scope: Annotated[str, "incarnation (this repo; default), universal, user or persona"] | None = None,
    tags: Sequence[str] = (),
    confidence: float | None = None,
    file: Annotated[str, "It goes stale when this file changes"] | None = None,
    supersedes: str | None = None,
) -> Doc:
    """Keep one self-contained lesson for later sessions."""
    return ws.run(learning.learn, content, type, scope, tags, confidence, file, supersedes)


@tool(Does.READ, "recall", "memory recall", default=True)
def recall(
    ws: Workspace, query: str, limit: int = 5, effort: Annotated[int, "0-10: follow related concepts"] = 0
) -> list[Doc]:
    """Find memories by a question in plain words, best first."""
    return ws.run(recalling.recall, query, limit, effort)


@tool(Does.OVERWRITE | Does.SAME_TWICE, "introspect", "memory introspect")
def introspect(
    ws: Workspace,
    sampler: Sampler | None,
    graph: Annotated[Graph, "Your answer"] | str | None = None,
    all: bool = False,
) -> Doc:
    """Build the concept graph from the memories. If `delegation` comes back, follow its prompt."""
    return introspecting.run(ws, all, () if graph is None else [graph], None, sampler, True)


@tool(Does.READ, "memory diff")
def memory_diff(
    ws: Workspace,
    base: str | None = None,
    target: str | None = None,
    sessions: int | None = None,
    since: str | None = None,
    type: Annotated[str, "e.g. fact"] | None = None,
    limit: int | None = None,
) -> list[Doc]:
    """What was learned, superseded or refuted, or went stale."""
    found = ws.run(changes.memory_diff, base, target, sessions, since, [type] if type else [])
    return paged(ws, limit, lambda n: found[:n])
