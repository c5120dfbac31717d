"""The concept graph, which a model builds from the memories: `tur memory introspect`, and the decay of edges."""

from __future__ import annotations

import hashlib
import re
from typing import TYPE_CHECKING, Annotated, TypedDict

from turgit import text
from turgit.errors import ValidationError
from turgit.memory import concept_prompt, model_answers, refutation
from turgit.memory.concept_prompt import ANSWER_SCHEMA
from turgit.model.kind import Doc
from turgit.model.memory import CONCEPT, DECAY_FLOOR, LINK, MEMORY, Concept, Link, with_relation
from turgit.store import limits, schema
from turgit.store.operation import WorkspaceProtocol, procedure, write
from turgit.store.transaction import Transaction

if TYPE_CHECKING:
    from turgit.model.results import Introspected


DECAY = 0.95
_MAX_DECAYS_PER_SLEEP = 200


class GivenNode(TypedDict, total=False):
    """A node as a model writes it."""

    id: str
    type: str
    content: str
    pinned: bool
    sources: list[str]


class GivenEdge(TypedDict, total=False):
    """An edge as a model writes it."""

    source: str
    target: str
    type: str
    confidence: float


class GivenGraph(TypedDict, total=False):
    """A model's answer."""

    nodes: list[GivenNode]
    edges: list[GivenEdge]


def _node_id(name: str) -> str:
    """Return a valid id for whatever a model named a node. Unusual names get a hash, to stay distinct."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", name.strip()).strip("-")
    if plain and len(plain) <= 128 and re.fullmatch(r"[A-Za-z0-9._ -]+", name.strip()):
        return plain
    return f"{plain[:100] or 'node'}-{hashlib.sha256(name.strip().casefold().encode()).hexdigest()[:8]}"


def link_id_of(source: str, kind: str, target: str) -> str:
    """Return an edge's id, which is the same in every clone."""
    return "l-" + hashlib.sha256(f"{source} {kind} {target}".lower().encode()).hexdigest()[:16]


@write("memory.introspect")
def merge_answer(tx: Transaction, answer: Doc) -> Introspected:
    """Add a model's nodes and edges, and work out what they refute. If one entry is wrong, none is stored."""
    limits.check(answer, "the answer")
    answer = schema.normalize_spelling(ANSWER_SCHEMA, answer)
    schema.validate(ANSWER_SCHEMA, answer, "the answer")
    nodes = [_put_node(tx, node, f"nodes[{n}]") for n, node in enumerate(answer.get("nodes", []))]
    edges = [_put_edge(tx, edge, f"edges[{n}]") for n, edge in enumerate(answer.get("edges", []))]
    tx.did(f"adds {text.plural(len(nodes), 'concept')} and {text.plural(len(edges), 'link')}")
    verdicts = refutation.propagate(tx, [node["id"] for node in nodes])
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
        "refuted": [node_id for node_id, (status, _) in verdicts.items() if status == refutation.REFUTED],
        "contradictions": contradictions,
        "delegation": None,
    }


def _put_node(tx: Transaction, node: GivenNode, where: str) -> Concept:
    """Add or update a node. `where` is its position in the answer, for messages."""
    node_id = _node_id(node["id"])
    old = tx.get(CONCEPT, node_id) or CONCEPT.fill(CONCEPT.blank | {"id": node_id, "created_at": tx.stamp})
    sources = list(old["sources"])
    for source in node.get("sources", []):
        memory = tx.get(MEMORY, source.strip())
        if memory:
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
        node = tx.get(CONCEPT, _node_id(name))
        if node:
            return node["id"]
        message = f"{where}.{end}: there is no node {text.one_line(name, 60)!r}"
        raise ValidationError(message, "add it to the nodes, or drop the edge; nothing was stored")

    source, target = stored_id("source", edge["source"]), stored_id("target", edge["target"])
    if source == target:
        raise ValidationError(f"{where} leads from {source} to itself", "drop the edge; nothing was stored")
    link_id = link_id_of(source, edge["type"], target)
    link = (tx.get(LINK, link_id) or LINK.blank) | {"id": link_id, "source": source, "target": target}
    return tx.put(LINK, with_relation(link, edge["type"]) | {"confidence": edge.get("confidence", 1.0)})


def decay(tx: Transaction) -> None:
    """Lower the confidence of edges after a session. In a large graph, only of those that have waited longest."""
    for link in tx.find(LINK, limit=_MAX_DECAYS_PER_SLEEP, decays="yes"):
        weaker = max(round(link["confidence"] * DECAY, 3), DECAY_FLOOR)
        tx.put(LINK, link | {"confidence": weaker, "decayed_at": tx.stamp})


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
        request = ws.run(concept_prompt.build, all, token_budget, ws.by_tool)
        if request is None:
            return nothing
        if ws.sampler is None:
            return {**nothing, "delegation": request.delegation, "budget": request.report}
        graph = ws.sampler(request.sampling_prompt)
    return ws.run(merge_answer, model_answers.graph([graph]))
