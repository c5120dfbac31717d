"""Reads Tur's knowledge graph, in node-link form.

Tur keeps one graph for all of a persona's projects. Only the part that was drawn from this project's memories
may reach this project's remote; the rest goes to the user's store.
"""

from __future__ import annotations

from turgit import text
from turgit.exchange import sanitize, source_files
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entries import Entry, as_list, fold_word
from turgit.exchange.trackers.tur.memories import is_fraction
from turgit.exchange.trackers.tur.personas import PersonaFolder, yaml_entry
from turgit.memory import concepts
from turgit.model.kind import AnyKind
from turgit.model.memory import ANALOGY_RELATIONS, CONCEPT, LINK, with_relation
from turgit.store import schema


def read(places: list[PersonaFolder], memories: dict[str, Record], batch: Batch) -> None:
    """Add each persona's concepts and links to the batch. `memories` has the imported memories by their hash in Tur."""
    taken: set[str] = set()
    for place in places:
        graph = yaml_entry(source_files.find(place.path, "knowledge_graph.yaml"), "nodes edges links")
        edges = _entries(graph, "edges", "source target type confidence")
        edges += _entries(graph, "links", "source target type confidence")
        nodes: dict[str, Record] = {}
        unsourced = set()
        for node in _entries(graph, "nodes", "id type content pinned sources status created_at"):
            name = node.take_text("id")
            if not name or name in nodes:
                batch.skip(name or graph.where, "a concept needs an id of its own")
                continue
            if not node.rest.get("sources"):
                unsourced.add(name)
            nodes[name] = _concept(batch, place, name, node, memories, taken)
        for name in _linked_only_to_project(nodes, edges, unsourced):
            nodes[name].for_user = False
        batch.records += nodes.values()
        links = {link.id: link for link in filter(None, (_link(batch, edge, nodes) for edge in edges))}
        batch.records += links.values()


def _entries(graph: Entry, field: str, names: str) -> list[Entry]:
    given = as_list(graph.rest.get(field))
    return [Entry(each, names, graph.where) for each in given]


def _take_enum(entry: Entry, kind: AnyKind, field: str) -> str | None:
    """Remove and return a field if it matches one of the values that the kind's schema allows. Otherwise return
    None.
    """
    choices: list[str] = schema.load(kind.schema_file)["properties"][field]["enum"]
    found = next((each for each in choices if fold_word(each) == fold_word(entry.peek(field))), None)
    if found:
        del entry.rest[field]
    return found


def _concept(
    batch: Batch, place: PersonaFolder, name: str, node: Entry, memories: dict[str, Record], taken: set[str]
) -> Record:
    """Return the record for a node, with an id that is not in `taken`, and decide which store it goes to."""
    concept_id = sanitize.as_id(name)
    while concept_id.lower() in taken:
        concept_id = sanitize.as_id(name, concept_id + (place.persona_id or "-"))
    taken.add(concept_id.lower())
    if concept_id != name:
        batch.warnings.append(f"concept {text.one_line(name, 130)} is {concept_id} here")
        node.rest["id"] = name
    hashes = node.take_list("sources")
    sources = [memories[each.lower()] for each in hashes if each.lower() in memories]
    if hashes:
        node.rest["sources"] = hashes
    from_elsewhere = place.in_home and (not hashes or len(sources) < len(hashes))
    for_user = from_elsewhere or any(each.spans_projects for each in sources)
    doc = {
        "id": concept_id,
        "type": _take_enum(node, CONCEPT, "type") or "Concept",
        "content": node.take_text("content") or name,
        "pinned": node.take_text("pinned").lower() in ("true", "yes"),
        "sources": list(dict.fromkeys(each.id for each in sources)),
        "status": _take_enum(node, CONCEPT, "status") or ("superseded" if node.peek("status") else "active"),
    }
    created_at = node.take_time("created_at", local=True)
    if created_at:
        doc["created_at"] = created_at
    doc["source"] = node.rest
    batch.warn_of_unclear_times(node)
    return Record(CONCEPT, sanitize.fit_document(batch, doc, node.where, for_user), node.where, for_user)


def _linked_only_to_project(nodes: dict[str, Record], edges: list[Entry], unsourced: set[str]) -> set[str]:
    """Return the concepts without sources whose neighbours with sources all belong to this project."""
    own: set[str] = set()
    other: set[str] = set()
    for edge in edges:
        ends = edge.peek("source"), edge.peek("target")
        for name, neighbour in (ends, ends[::-1]):
            if name in unsourced and neighbour in nodes and neighbour not in unsourced:
                (other if nodes[neighbour].for_user else own).add(name)
    return own - other


def _link(batch: Batch, edge: Entry, nodes: dict[str, Record]) -> Record | None:
    """Return the record for an edge, or None if the edge has to be skipped."""
    shown = text.one_line(" ".join(edge.peek(name) for name in ("source", "type", "target")), 200)
    source = nodes.get(edge.take_text("source"))
    target = nodes.get(edge.take_text("target"))
    is_likeness = edge.normalize("type", ",".join(ANALOGY_RELATIONS)) in ANALOGY_RELATIONS
    kind = edge.take_text("type") if is_likeness else _take_enum(edge, LINK, "type")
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
            **edge.rest,  # a link's `source` is one of its ends, so unread fields stay at the top level
            "id": concepts.link_id_of(ends["source"], kind, ends["target"]),
            **ends,
            **with_relation(LINK.blank, kind),
            "confidence": float(confidence),
        }
        doc = {name: value for name, value in doc.items() if name not in ("version", "decayed_at", "$schema")}
        return Record(
            LINK, sanitize.fit_document(batch, doc, edge.where, source.for_user), edge.where, source.for_user
        )
    return None
