"""Tur's knowledge graph, in node-link form.

Tur keeps one graph for all of a persona's projects. Only the part that was drawn from this project's memories
may reach this project's remote; the rest goes to the user's store.
"""

from __future__ import annotations

from turgit import text
from turgit.exchange import fitting, sources
from turgit.exchange.batch import Batch, Entry, Record, as_list, loosely
from turgit.exchange.tur.memories import is_fraction
from turgit.exchange.tur.personas import Place, yaml_entry
from turgit.memory import concepts
from turgit.model.kind import AnyKind
from turgit.model.memory import CONCEPT, LIKENESSES, LINK, related
from turgit.store import schema


def read(places: list[Place], memories: dict[str, Record], batch: Batch) -> None:
    taken: set[str] = set()
    for place in places:
        graph = yaml_entry(sources.find(place.path, "knowledge_graph.yaml"), "nodes edges links")
        edges = _entries(graph, "edges", "source target type confidence")
        edges += _entries(graph, "links", "source target type confidence")
        nodes: dict[str, Record] = {}
        unsourced = set()
        for node in _entries(graph, "nodes", "id type content pinned sources status created_at"):
            name = node.text("id")
            if not name or name in nodes:
                batch.skip(name or graph.where, "a concept needs an id of its own")
                continue
            if not node.rest.get("sources"):
                unsourced.add(name)
            nodes[name] = _concept(batch, place, name, node, memories, taken)
        for name in _beside_own(nodes, edges, unsourced):
            nodes[name].for_user = False
        batch.records += nodes.values()
        links = {link.id: link for edge in edges if (link := _link(batch, edge, nodes))}
        batch.records += links.values()


def _entries(graph: Entry, field: str, names: str) -> list[Entry]:
    given = as_list(graph.rest.get(field))
    return [Entry(each if isinstance(each, dict) else {}, names, graph.where) for each in given]


def _choice(entry: Entry, kind: AnyKind, field: str) -> str | None:
    choices: list[str] = schema.load(kind.schema_file)["properties"][field]["enum"]
    found = next((each for each in choices if loosely(each) == loosely(entry.peek(field))), None)
    if found:
        del entry.rest[field]
    return found


def _concept(
    batch: Batch, place: Place, name: str, node: Entry, memories: dict[str, Record], taken: set[str]
) -> Record:
    concept_id = fitting.as_id(name)
    while concept_id.lower() in taken:
        concept_id = fitting.as_id(name, concept_id + (place.persona_id or "-"))
    taken.add(concept_id.lower())
    if concept_id != name:
        batch.warnings.append(f"concept {text.one_line(name, 130)} is {concept_id} here")
        node.rest["id"] = name
    hashes = node.texts("sources")
    sources = [memories[each.lower()] for each in hashes if each.lower() in memories]
    if hashes:
        node.rest["sources"] = hashes
    from_elsewhere = place.in_home and (not hashes or len(sources) < len(hashes))
    for_user = from_elsewhere or any(each.spans_projects for each in sources)
    doc = {
        "id": concept_id,
        "type": _choice(node, CONCEPT, "type") or "Concept",
        "content": node.text("content") or name,
        "pinned": node.text("pinned").lower() in ("true", "yes"),
        "sources": list(dict.fromkeys(each.id for each in sources)),
        "status": _choice(node, CONCEPT, "status") or ("superseded" if node.peek("status") else "active"),
        **({"created_at": stamp} if (stamp := node.time("created_at", local=True)) else {}),
        "source": node.rest,
    }
    batch.warn_of_unclear_times(node)
    return Record(CONCEPT, fitting.document(batch, doc, node.where, for_user), node.where, for_user)


def _beside_own(nodes: dict[str, Record], edges: list[Entry], unsourced: set[str]) -> set[str]:
    """Concepts that name no memory, and whose neighbours that do are all this project's."""
    own: set[str] = set()
    other: set[str] = set()
    for edge in edges:
        ends = edge.peek("source"), edge.peek("target")
        for name, neighbour in (ends, ends[::-1]):
            if name in unsourced and neighbour in nodes and neighbour not in unsourced:
                (other if nodes[neighbour].for_user else own).add(name)
    return own - other


def _link(batch: Batch, edge: Entry, nodes: dict[str, Record]) -> Record | None:
    shown = text.one_line(" ".join(edge.peek(name) for name in ("source", "type", "target")), 200)
    source, target = nodes.get(edge.text("source")), nodes.get(edge.text("target"))
    likeness = edge.choice("type", ",".join(LIKENESSES)) in LIKENESSES
    kind = edge.text("type") if likeness else _choice(edge, LINK, "type")
    if source is None or target is None or source is target:
        batch.skip(shown or edge.where, "a link needs two concepts")
    elif kind is None:
        batch.skip(shown, "there is no such type of link here")
    elif source.for_user != target.for_user:
        batch.skip(shown, "it joins a concept of this project to one that spans projects")
    else:
        ends = {"source": source.id, "target": target.id}
        confidence = edge.rest.pop("confidence") if is_fraction(edge.rest.get("confidence")) else 1
        doc = {
            **edge.rest,  # `source` is an end here, so further fields stand beside ours
            "id": concepts.link_id_of(ends["source"], kind, ends["target"]),
            **ends,
            **related(LINK.blank, kind),
            "confidence": float(confidence),
        }
        doc = {name: value for name, value in doc.items() if name not in ("version", "decayed_at", "$schema")}
        return Record(
            LINK, fitting.document(batch, doc, edge.where, source.for_user), edge.where, source.for_user
        )
    return None
