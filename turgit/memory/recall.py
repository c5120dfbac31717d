"""`tur recall`: finds memories by a question in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, cast

from turgit import text
from turgit.errors import ValidationError
from turgit.memory import persona, ranking, staleness, stores
from turgit.model.kind import AnyKind, Doc
from turgit.model.memory import CONCEPT, LINK, MEMORY, VERDICTS, Concept, Memory, relation, status
from turgit.model.task import CLOSED
from turgit.model.team import NOTE
from turgit.store import search
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.team import notes

if TYPE_CHECKING:
    from turgit.model.results import Recalled

DEEP_EFFORT = 5  # the effort that `--deep` stands for
_MIN_CANDIDATES = 100
_CONCEPT_WEIGHT = 0.7  # a concept restates memories, which come first
_HOP_WEIGHT = 0.6  # what is left of a score after one edge
_MAX_FAN_OUT = 20
_EXTRA_FOR_CHECKPOINTS = 10  # room for notes that hooks wrote, which are left out


class Scored(NamedTuple):
    """A memory or a concept, with how well it answers the question."""

    score: float
    kind: AnyKind
    doc: Memory | Concept
    via: str | None = None
    """The concept or edge through which the graph led to it."""

    @property
    def memory(self) -> Memory | None:
        """The document if it is a memory, or None for a concept."""
        return cast(Memory, self.doc) if self.kind is MEMORY else None


def _active_sources(view: View, concept: Concept) -> Iterator[Memory]:
    found = (view.get(MEMORY, source) for source in concept["sources"])
    return islice((memory for memory in found if memory and status(memory) == "active"), _MAX_FAN_OUT)


def _has_active_source(view: View, concept: Concept) -> bool:
    """Return False if all of a concept's memories are superseded or forgotten, so it must be hidden too."""
    return not concept["sources"] or any(_active_sources(view, concept))


def matches(view: View, question: str, limit: int) -> list[Scored]:
    """Return the memories and concepts that match the question's words, best first. There may be over `limit`."""
    terms = ranking.query_terms(question)
    searches = stores.in_both(
        view, lambda each: search.in_memories(each.index, terms, max(_MIN_CANDIDATES, 3 * limit))
    )
    scorer = ranking.Scorer(terms, searches)
    hits = [hit for each in searches for hit in each.hits]
    name = persona.get(view)["name"] if any(hit.doc.get("persona") for hit in hits) else ""
    found = (
        Scored(scorer.score(hit.terms), hit.kind, hit.doc)
        for hit in hits
        if (
            _has_active_source(view, hit.doc)
            if hit.kind is CONCEPT
            else persona.can_see_memory(name, hit.doc)
        )
    )
    return sorted(found, key=lambda each: -each.score)


def _as_result(view: View, found: Scored) -> Recalled:
    """Return a match as a result, with its score weighted by confidence and staleness."""
    doc = found.doc
    result: Recalled = {
        "id": doc["id"],
        "type": doc["type"],
        "content": doc["content"],
        "score": 0,
        "stale": False,
        "kind": found.kind.name,
    }
    if memory := found.memory:
        stale = staleness.why_stale(view.repo, memory, view.now)
        weight = (0.5 + 0.5 * memory["confidence"]) * (0.7 + 0.3 * staleness.freshness(memory, view.now))
        if memory["refuted_by"]:
            weight *= 0.3
        elif stale and stale != "old":
            weight *= 0.6
        result |= {"scope": memory["scope"], "tags": memory["tags"]}
    else:
        concept = cast(Concept, doc)
        reasons = [
            staleness.why_stale(view.repo, memory, view.now) for memory in _active_sources(view, concept)
        ]
        stale = reasons[0] if reasons and all(reasons) else None
        weight = _CONCEPT_WEIGHT * (0.5 if stale else 1)
        result["sources"] = concept["sources"]
    if stale:
        result |= {"stale": True, "stale_because": stale}
    if found.via:
        result["via"] = found.via
    return result | {"score": float(f"{found.score * weight:.4g}")}


def best(view: View, found: list[Scored], limit: int) -> list[Recalled]:
    """Return the top results after weighting. Weights only lower a score, so most matches need not be weighted."""
    results: list[Recalled] = []
    for each in sorted(found, key=lambda each: -each.score):
        if len(results) >= limit and (not limit or each.score < results[limit - 1]["score"]):
            break
        results.append(_as_result(view, each))
        results.sort(key=lambda result: -result["score"])
    return results[:limit]


@query
def recall(
    view: View,
    *,
    query: str,
    limit: int = 5,
    effort: Annotated[int, "0-10: follow related concepts"] = 0,
    all: bool = False,
) -> list[Recalled]:
    """Search memories, notes and past tasks by a question in plain words.

    The memories come first, the best at the top. Only with `all` are they followed by what `past_work` finds.
    """
    if not 0 <= effort <= 10:
        raise ValidationError(f"effort lies between 0 and 10, and {effort} does not", "use: --effort 5")
    found = matches(view, query, limit)
    if effort:
        pooled = {(each.kind.name, each.doc["id"]): each for each in found}
        for each in _follow_graph(view, found[:limit], hops=(effort + 2) // 3):
            key = (each.kind.name, each.doc["id"])
            if key not in pooled or pooled[key].score < each.score:
                pooled[key] = each
        found = list(pooled.values())
    return best(view, found, limit) + (past_work(view, query, limit) if all else [])


@query
def past_work(view: View, question: str, limit: int = 5) -> list[Recalled]:
    """Return the notes, handovers and closed tasks that match a question."""
    terms = ranking.key_words(question)[: ranking.MAX_TERMS]
    results: list[Recalled] = []
    for kind, doc, score, passage in search.in_prose(view.index, terms, limit + _EXTRA_FOR_CHECKPOINTS):
        if kind is not NOTE:
            name = "task" if doc["status"] in CLOSED else "handover"
        elif notes.is_checkpoint(doc):
            continue
        else:
            name = "note"
        results.append(
            {
                "id": kind.id_of(doc),
                "type": name,
                "content": passage,
                "score": float(f"{score:.4g}"),
                "stale": False,
                "kind": name,
                "task_id": doc["task_id"],
            }
        )
    return results[:limit]


def with_past_work(ws: WorkspaceProtocol, **given: Any) -> Doc:
    """Run `recall` for the MCP tool, which returns past work under a key of its own."""
    given["all"] = True
    memories, work = split_past_work(ws.run(recall, **given))
    if work:
        return {"result": memories, "past_work": work}
    return {"result": memories}


def split_past_work(results: list[Recalled]) -> tuple[list[Recalled], list[Recalled]]:
    """Split results into memories and past work."""
    memories = [each for each in results if "task_id" not in each]
    work = [each for each in results if "task_id" in each]
    return memories, work


def _concepts_of(view: View, kind: str, doc_id: str) -> list[Concept]:
    """Return the concepts that cite a memory, or for a concept, that concept."""
    if kind == CONCEPT.name:
        return list(filter(None, [view.get(CONCEPT, doc_id)]))
    return view.find(CONCEPT, limit=_MAX_FAN_OUT, source=doc_id)


def _follow_graph(view: View, seeds: list[Scored], hops: int) -> Iterator[Scored]:
    """Yield the concepts and memories within `hops` edges of the seeds. Each edge lowers the score."""
    reached: dict[str, Scored] = {}
    for seed in reversed(seeds):  # the best seed comes last, so that its score is kept
        for concept in _concepts_of(view, seed.kind.name, seed.doc["id"]):
            reached[concept["id"]] = Scored(seed.score * 0.7, CONCEPT, concept)
    frontier = list(reached.values())
    for _ in range(hops):
        further = []
        for node in sorted(frontier, key=lambda each: -each.score)[:_MAX_FAN_OUT]:
            for link in view.find(LINK, limit=50, end=node.doc["id"]):
                other_id = link["target"] if link["source"] == node.doc["id"] else link["source"]
                score = node.score * _HOP_WEIGHT * (1 if link["type"] in VERDICTS else link["confidence"])
                if other_id in reached and reached[other_id].score >= score:
                    continue
                other = view.get(CONCEPT, other_id)
                if other:
                    edge = f"{link['source']} {relation(link)} {link['target']}"
                    reached[other_id] = Scored(score, CONCEPT, other, edge)
                    further.append(reached[other_id])
        frontier = further
    for node in reached.values():
        concept = cast(Concept, node.doc)
        if concept["status"] == "active" and node.score > 0:
            if node.via and _has_active_source(view, concept):
                yield node
            for memory in _active_sources(view, concept):
                yield Scored(node.score, MEMORY, memory, node.via or concept["id"])


@query
def recall_with_diagram(view: View, question: str, limit: int = 5, effort: int = 0) -> Doc:
    """Return the results, and a Mermaid diagram that links them to their concepts."""
    results = recall(view, query=question, limit=limit, effort=effort)
    concepts = {
        each["id"]: each for result in results for each in _concepts_of(view, result["kind"], result["id"])
    }
    memories = [result for result in results if result["kind"] == MEMORY.name]
    names = {concept_id: f"c{n}" for n, concept_id in enumerate(concepts)}

    def label(doc: Recalled | Concept) -> str:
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
            f"  {names[concept_id]} -->|{relation(link)}| {names[link['target']]}"
            for link in view.scan(LINK, end=concept_id)
            if link["source"] == concept_id and link["target"] in names
        ]
    return {"results": results, "mermaid": "\n".join(lines)}
