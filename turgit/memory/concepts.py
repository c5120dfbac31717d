"""The concept graph: what a model made of the project's memories."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, TypedDict

from turgit import text
from turgit.errors import ValidationError
from turgit.memory import answers, inference
from turgit.memory.inference import Part, Request
from turgit.model.kind import Doc
from turgit.model.memory import CONCEPT, DECAY_FLOOR, LINK, MEMORY, Concept, Link, related, relation
from turgit.store import limits, schema
from turgit.store.operation import WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View

if TYPE_CHECKING:
    from turgit.model.results import Introspected

ANSWER_SCHEMA = "graph.v1.json"
ACTIVE, SUPERSEDED, REFUTED = "active", "superseded", "refuted"
DECAY = 0.95
_DECAYED_AT_ONCE = 200


class GivenNode(TypedDict, total=False):
    id: str
    type: str
    content: str
    pinned: bool
    sources: list[str]


class GivenEdge(TypedDict, total=False):
    source: str
    target: str
    type: str
    confidence: float


class GivenGraph(TypedDict, total=False):
    """A model's answer."""

    nodes: list[GivenNode]
    edges: list[GivenEdge]


def id_of(name: str) -> str:
    """A model names nodes as it likes."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", name.strip()).strip("-")
    if plain and len(plain) <= 128 and re.fullmatch(r"[A-Za-z0-9._ -]+", name.strip()):
        return plain
    return f"{plain[:100] or 'node'}-{hashlib.sha256(name.strip().casefold().encode()).hexdigest()[:8]}"


def link_id_of(source: str, kind: str, target: str) -> str:
    return "l-" + hashlib.sha256(f"{source} {kind} {target}".lower().encode()).hexdigest()[:16]


@write("memory.introspect")
def merge_answer(tx: Transaction, answer: Doc) -> Introspected:
    """Add a model's nodes and edges, and work out what they refute. If one entry is wrong, none is stored."""
    limits.check(answer, "the answer")
    answer = schema.as_spelled(ANSWER_SCHEMA, answer)
    schema.validate(ANSWER_SCHEMA, answer, "the answer")
    nodes = [_put_node(tx, node, f"nodes[{n}]") for n, node in enumerate(answer.get("nodes", []))]
    edges = [_put_edge(tx, edge, f"edges[{n}]") for n, edge in enumerate(answer.get("edges", []))]
    tx.did(f"adds {text.plural(len(nodes), 'concept')} and {text.plural(len(edges), 'link')}")
    verdicts = _judge(tx, [node["id"] for node in nodes])
    contradictions = [
        [link["source"], link["target"]]
        for link in tx.scan(LINK, type="contradicts")
        if link["source"] not in verdicts and link["target"] not in verdicts
    ]
    for first, second in contradictions[:5]:
        tx.warn(f"{first} contradicts {second}, and neither is refuted or superseded yet")
    return {
        "nodes": [tx.get(CONCEPT, node["id"]) or node for node in nodes],
        "edges": edges,
        "refuted": [node_id for node_id, (status, _) in verdicts.items() if status == REFUTED],
        "contradictions": contradictions,
        "delegation": None,
    }


def _put_node(tx: Transaction, node: GivenNode, where: str) -> Concept:
    node_id = id_of(node["id"])
    old = tx.get(CONCEPT, node_id) or CONCEPT.fill(CONCEPT.blank | {"id": node_id, "created_at": tx.stamp})
    sources = list(old["sources"])
    for source in node.get("sources", []):
        if memory := tx.get(MEMORY, source.strip()):
            sources.append(memory["id"])
        else:
            tx.warn(
                f"{where}: its source {text.one_line(source, 40)} is no memory of this project, and is left out"
            )
    new = old | {
        "type": node["type"],
        "content": node["content"].strip(),
        "pinned": node.get("pinned", old["pinned"]),
    }
    return tx.put(CONCEPT, new | {"sources": list(dict.fromkeys(sources))})


def _put_edge(tx: Transaction, edge: GivenEdge, where: str) -> Link:
    def stored_id(end: str, name: str) -> str:
        if node := tx.get(CONCEPT, id_of(name)):
            return node["id"]
        message = f"{where}.{end}: there is no node {text.one_line(name, 60)!r}"
        raise ValidationError(message, "add it to the nodes, or drop the edge; nothing was stored")

    source, target = stored_id("source", edge["source"]), stored_id("target", edge["target"])
    if source == target:
        raise ValidationError(f"{where} leads from {source} to itself", "drop the edge; nothing was stored")
    link_id = link_id_of(source, edge["type"], target)
    link = (tx.get(LINK, link_id) or LINK.blank) | {"id": link_id, "source": source, "target": target}
    return tx.put(LINK, related(link, edge["type"]) | {"confidence": edge.get("confidence", 1.0)})


def _judge(tx: Transaction, touched: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Give each node the status that the edges imply. The nodes that are not active, each with its cause."""
    verdicts = {link["source"]: (SUPERSEDED, link["target"]) for link in tx.scan(LINK, type="superseded_by")}
    refuted = [(link["source"], link["target"]) for link in tx.scan(LINK, type="refuted_by")]
    verdicts |= {node_id: (REFUTED, cause) for node_id, cause in refuted}
    pending = [node_id for node_id, _ in refuted]
    while pending:
        fallen = pending.pop()
        for link in tx.scan(LINK, end=fallen, type="depends_on"):
            dependent = tx.get(CONCEPT, link["source"]) if link["target"] == fallen else None
            if dependent is None or verdicts.get(dependent["id"], (ACTIVE,))[0] == REFUTED:
                continue
            if dependent["pinned"]:
                tx.warn(
                    f"{dependent['id']} depends on {fallen}, which is refuted; it is pinned, and so stays"
                )
                continue
            verdicts[dependent["id"]] = (REFUTED, fallen)
            pending.append(dependent["id"])
    before = [node["id"] for status in (SUPERSEDED, REFUTED) for node in tx.scan(CONCEPT, status=status)]
    sources = set()
    for node in filter(
        None, (tx.get(CONCEPT, node_id) for node_id in dict.fromkeys([*before, *verdicts, *touched]))
    ):
        status, because = verdicts.get(node["id"], (ACTIVE, None))
        if (status, because) != (node["status"], node["because"]):
            tx.put(CONCEPT, node | {"status": status, "because": because})
        sources.update(node["sources"])
    for memory in filter(None, (tx.get(MEMORY, source) for source in sorted(sources))):
        # A memory falls only when nothing that was drawn from it still stands.
        drawn = tx.find(CONCEPT, source=memory["id"])
        cause = drawn[0]["because"] if all(node["status"] == REFUTED for node in drawn) else None
        if cause and memory["type"] == "core":  # a person let it in, so no model puts it out
            tx.warn(f"core memory {memory['id']} is refuted by {cause}, and stays until a person forgets it")
        elif cause != memory["refuted_by"]:
            tx.put(MEMORY, memory | {"refuted_by": cause})
    return verdicts


def decay(tx: Transaction) -> None:
    """Weaken the edges that nobody has asserted again. In a large graph, those that have waited longest."""
    for link in tx.find(LINK, limit=_DECAYED_AT_ONCE, decays="yes"):
        weaker = max(round(link["confidence"] * DECAY, 3), DECAY_FLOOR)
        tx.put(LINK, link | {"confidence": weaker, "decayed_at": tx.stamp})


# `tur memory introspect`: has a model build the concept graph.


_CONSIDERED = 500
_JOB = """\
Distil these memories into a graph of concepts. Each node is one short statement, with an id in kebab-case and the \
ids of the memories that it comes from as `sources`. Reuse a known node's id where it is the same idea. Pin only \
what must stand even if what it rests on falls. An edge reads from source to target: `a depends_on b`, \
`a refuted_by b`, `a superseded_by b`. Where two memories disagree and you can't tell which is right, use \
`contradicts`."""


@procedure
def introspect(
    ws: WorkspaceProtocol,
    *,
    graph: Annotated[GivenGraph, "Your answer"] | str | None = None,
    all: bool = False,
    token_budget: int | None = None,
) -> Introspected:
    """Build the concept graph from the memories. If `delegation` comes back, follow its prompt."""
    if graph is None:
        nothing: Introspected = {
            "nodes": [],
            "edges": [],
            "refuted": [],
            "contradictions": [],
            "delegation": None,
        }
        if (request := ws.run(ask, all, token_budget, ws.by_tool)) is None:
            return nothing
        if ws.sampler is None:
            return {**nothing, "delegation": request.delegation, "budget": request.report}
        graph = ws.sampler(request.sampling_prompt)
    return ws.run(merge_answer, answers.graph([graph]))


@query
def ask(
    view: View, everything: bool = False, budget: int | None = None, by_tool: bool = False
) -> Request | None:
    """The request for the memories that no concept cites yet, else for all. None if there are none.

    The graph is synced with the project, so memories that span projects stay out of it.
    """
    active = view.scan(MEMORY, reverse=True, status="active")
    new = (
        []
        if everything
        else list(islice((each for each in active if not view.last(CONCEPT, source=each["id"])), _CONSIDERED))
    )
    memories = new or view.find(MEMORY, limit=_CONSIDERED, reverse=True, status="active")
    if not memories:
        return None
    nodes = view.find(CONCEPT, limit=_CONSIDERED, reverse=True)
    links = view.find(LINK, limit=_CONSIDERED)
    # Which of the rest are new is not worth a walk through them all.
    more = 0 if new and len(new) < _CONSIDERED else view.count(MEMORY, status="active") - len(memories)
    parts = [
        Part(
            "Known nodes",
            [f"{n['id']} ({n['type']}, {n['status']}): {text.one_line(n['content'], 160)}" for n in nodes],
            0.3,
            unlisted=view.count(CONCEPT) - len(nodes),
        ),
        Part(
            "Known edges",
            [f"{link['source']} {relation(link)} {link['target']}" for link in links],
            0.1,
            unlisted=view.count(LINK) - len(links),
        ),
        Part(
            "Memories",
            [
                f"{m['id']} ({m['type']}, {m['created_at'][:10]}): {text.one_line(m['content'], 1200)}"
                for m in memories
            ],
            unlisted=more,
        ),
    ]
    way_back = (
        "introspect(graph={...})" if by_tool else f"tur memory introspect --agent-id {view.me} --commit -"
    )
    return inference.prepare(view, _JOB, parts, ANSWER_SCHEMA, way_back, budget)
