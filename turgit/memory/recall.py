"""`tur recall`: finds memories by a question in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from turgit import text
from turgit.errors import ValidationError
from turgit.kinds import CONCEPT, LINK, MEMORY, Doc, Kind
from turgit.kinds.memory import VERDICTS, status
from turgit.memory import freshness, persona, ranking, stores
from turgit.store import search
from turgit.store.operation import query
from turgit.store.view import View

DEEP = 5
_CANDIDATES = 100
_CONCEPT_WEIGHT = 0.7  # a concept restates memories, which come first
_STEP = 0.6  # what is left of a score after one edge
_FRONTIER = 20


class Scored(NamedTuple):
    score: float
    kind: Kind
    doc: Doc
    via: str | None = None


def _sources(view: View, concept: Doc) -> Iterator[Doc]:
    found = (view.get(MEMORY, source) for source in concept["sources"])
    return islice((memory for memory in found if memory and status(memory) == "active"), _FRONTIER)


def _still_stands(view: View, concept: Doc) -> bool:
    """A concept restates its memories, and must not bring back what was superseded or forgotten."""
    return not concept["sources"] or any(_sources(view, concept))


def matches(view: View, question: str, limit: int) -> list[Scored]:
    """By their words alone, the best first."""
    terms = ranking.query_terms(question)
    searches = stores.in_both(
        view, lambda each: search.search(each.index, terms, max(_CANDIDATES, 3 * limit))
    )
    scorer = ranking.Scorer(terms, searches)
    hits = [hit for each in searches for hit in each.hits]
    name = persona.get(view)["name"] if any(hit.doc.get("persona") for hit in hits) else ""
    found = (
        Scored(scorer.score(hit.terms), hit.kind, hit.doc)
        for hit in hits
        if (_still_stands(view, hit.doc) if hit.kind is CONCEPT else persona.may_see(name, hit.doc))
    )
    return sorted(found, key=lambda each: -each.score)


def _weighted(view: View, found: Scored) -> Doc:
    doc = found.doc
    if found.kind is CONCEPT:
        reasons = [freshness.why_stale(view.repo, memory, view.now) for memory in _sources(view, doc)]
        stale = reasons[0] if reasons and all(reasons) else None
        weight, more = _CONCEPT_WEIGHT * (0.5 if stale else 1), {"sources": doc["sources"]}
    else:
        stale = freshness.why_stale(view.repo, doc, view.now)
        weight = (0.5 + 0.5 * doc["confidence"]) * (0.7 + 0.3 * freshness.by_age(doc, view.now))
        weight *= 0.3 if doc["refuted_by"] else 0.6 if stale and stale != "old" else 1
        more = {"scope": doc["scope"], "tags": doc["tags"]}
    result = {
        "id": doc["id"],
        "type": doc["type"],
        "content": doc["content"],
        "score": float(f"{found.score * weight:.4g}"),
    }
    return {
        **result,
        "stale": bool(stale),
        "kind": found.kind.name,
        **more,
        **({"stale_because": stale} if stale else {}),
        **({"via": found.via} if found.via else {}),
    }


def best(view: View, found: list[Scored], limit: int) -> list[Doc]:
    """Weigh by confidence and freshness. Weights only lower a score, so most files need not be read."""
    results: list[Doc] = []
    for each in sorted(found, key=lambda each: -each.score):
        if len(results) >= limit and (not limit or each.score < results[limit - 1]["score"]):
            break
        results.append(_weighted(view, each))
        results.sort(key=lambda result: -result["score"])
    return results[:limit]


@query("memory.recall")
def recall(view: View, question: str, limit: int = 5, effort: int = 0) -> list[Doc]:
    """The memories that answer a question best. With effort, also those that the concept graph ties to them."""
    if not 0 <= effort <= 10:
        raise ValidationError(f"effort lies between 0 and 10, and {effort} does not", "use: --effort 5")
    found = matches(view, question, limit)
    if effort:
        pooled = {(each.kind.name, each.doc["id"]): each for each in found}
        for each in _spread(view, found[:limit], hops=(effort + 2) // 3):
            known = pooled.get(key := (each.kind.name, each.doc["id"]))
            pooled[key] = each if known is None or known.score < each.score else known
        found = list(pooled.values())
    return best(view, found, limit)


def _concepts_of(view: View, kind: str, doc_id: str) -> list[Doc]:
    if kind == CONCEPT.name:
        return list(filter(None, [view.get(CONCEPT, doc_id)]))
    return view.find(CONCEPT, limit=_FRONTIER, source=doc_id)


def _spread(view: View, seeds: list[Scored], hops: int) -> Iterator[Scored]:
    reached: dict[str, Scored] = {}
    for seed in reversed(seeds):  # the best seed has the last word
        for concept in _concepts_of(view, seed.kind.name, seed.doc["id"]):
            reached[concept["id"]] = Scored(seed.score * 0.7, CONCEPT, concept)
    frontier = list(reached.values())
    for _ in range(hops):
        further = []
        for node in sorted(frontier, key=lambda each: -each.score)[:_FRONTIER]:
            for link in view.find(LINK, limit=50, end=node.doc["id"]):
                other_id = link["target"] if link["source"] == node.doc["id"] else link["source"]
                score = node.score * _STEP * (1 if link["type"] in VERDICTS else link["confidence"])
                if (other_id not in reached or reached[other_id].score < score) and (
                    other := view.get(CONCEPT, other_id)
                ):
                    reached[other_id] = Scored(
                        score, CONCEPT, other, f"{link['source']} {link['type']} {link['target']}"
                    )
                    further.append(reached[other_id])
        frontier = further
    for node in (each for each in reached.values() if each.doc["status"] == "active" and each.score > 0):
        if node.via and _still_stands(view, node.doc):
            yield node
        for memory in _sources(view, node.doc):
            yield Scored(node.score, MEMORY, memory, node.via or node.doc["id"])


@query("memory.recall")
def drawn(view: View, question: str, limit: int = 5, effort: int = 0) -> Doc:
    """The results, and a Mermaid diagram of them with their concepts."""
    results = recall(view, question, limit, effort)
    concepts = {
        each["id"]: each for result in results for each in _concepts_of(view, result["kind"], result["id"])
    }
    memories = [result for result in results if result["kind"] == MEMORY.name]
    names = {concept_id: f"c{n}" for n, concept_id in enumerate(concepts)}

    def label(doc: Doc) -> str:
        return text.mermaid_label(f"{doc['type']}: {text.one_line(doc['content'], 80)}")

    lines = ["flowchart LR"]
    lines += [f'  m{n}("{label(memory)}")' for n, memory in enumerate(memories)]
    for concept_id, concept in concepts.items():
        lines.append(f'  {names[concept_id]}["{label(concept)}"]')
        lines += [
            f"  m{n} -.- {names[concept_id]}"
            for n, each in enumerate(memories)
            if each["id"] in concept["sources"]
        ]
        lines += [
            f"  {names[concept_id]} -->|{link['type']}| {names[link['target']]}"
            for link in view.scan(LINK, end=concept_id)
            if link["source"] == concept_id and link["target"] in names
        ]
    return {"results": results, "mermaid": "\n".join(lines)}
