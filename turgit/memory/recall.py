"""`tur recall`: finds memories by a question in plain words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, cast

from turgit import text, words
from turgit.errors import ValidationError
from turgit.memory import memories as ledger
from turgit.memory import persona, stores
from turgit.model.kind import AnyKind, Doc
from turgit.model.memory import CONCEPT, LINK, MEMORY, VERDICTS, Concept, Memory, relation, status
from turgit.model.task import CLOSED
from turgit.model.team import NOTE
from turgit.store import index
from turgit.store.index import Found
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.team import notes

if TYPE_CHECKING:
    from turgit.model.results import Recalled

DEEP = 5
_CANDIDATES = 100
_CONCEPT_WEIGHT = 0.7  # a concept restates memories, which come first
_STEP = 0.6  # what is left of a score after one edge
_FRONTIER = 20
_CHECKPOINTS = 10  # room for notes that hooks wrote, which are left out


class Scored(NamedTuple):
    """A memory or a concept, with how well it answers the question."""

    score: float
    kind: AnyKind
    doc: Memory | Concept
    via: str | None = None

    @property
    def memory(self) -> Memory | None:
        return cast(Memory, self.doc) if self.kind is MEMORY else None


def _sources(view: View, concept: Concept) -> Iterator[Memory]:
    found = (view.get(MEMORY, source) for source in concept["sources"])
    return islice((memory for memory in found if memory and status(memory) == "active"), _FRONTIER)


def _still_stands(view: View, concept: Concept) -> bool:
    """A concept restates its memories, and must not bring back what was superseded or forgotten."""
    return not concept["sources"] or any(_sources(view, concept))


def matches(view: View, question: str, limit: int) -> list[Scored]:
    """By their words alone, the best first."""
    terms = query_terms(question)
    searches = stores.in_both(view, lambda each: index.search(each.index, terms, max(_CANDIDATES, 3 * limit)))
    scorer = Scorer(terms, searches)
    hits = [hit for each in searches for hit in each.hits]
    name = persona.get(view)["name"] if any(hit.doc.get("persona") for hit in hits) else ""
    found = (
        Scored(scorer.score(hit.terms), hit.kind, hit.doc)
        for hit in hits
        if (_still_stands(view, hit.doc) if hit.kind is CONCEPT else persona.may_see(name, hit.doc))
    )
    return sorted(found, key=lambda each: -each.score)


def _weighted(view: View, found: Scored) -> Recalled:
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
        stale = ledger.why_stale(view.repo, memory, view.now)
        weight = (0.5 + 0.5 * memory["confidence"]) * (0.7 + 0.3 * ledger.by_age(memory, view.now))
        weight *= 0.3 if memory["refuted_by"] else 0.6 if stale and stale != "old" else 1
        result |= {"scope": memory["scope"], "tags": memory["tags"]}
    else:
        concept = cast(Concept, doc)
        reasons = [ledger.why_stale(view.repo, memory, view.now) for memory in _sources(view, concept)]
        stale = reasons[0] if reasons and all(reasons) else None
        weight, result["sources"] = _CONCEPT_WEIGHT * (0.5 if stale else 1), concept["sources"]
    if stale:
        result |= {"stale": True, "stale_because": stale}
    if found.via:
        result["via"] = found.via
    return result | {"score": float(f"{found.score * weight:.4g}")}


def best(view: View, found: list[Scored], limit: int) -> list[Recalled]:
    """Weigh by confidence and freshness. Weights only lower a score, so most files need not be read."""
    results: list[Recalled] = []
    for each in sorted(found, key=lambda each: -each.score):
        if len(results) >= limit and (not limit or each.score < results[limit - 1]["score"]):
            break
        results.append(_weighted(view, each))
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
        for each in _spread(view, found[:limit], hops=(effort + 2) // 3):
            known = pooled.get(key := (each.kind.name, each.doc["id"]))
            pooled[key] = each if known is None or known.score < each.score else known
        found = list(pooled.values())
    return best(view, found, limit) + (past_work(view, query, limit) if all else [])


@query
def past_work(view: View, question: str, limit: int = 5) -> list[Recalled]:
    """The notes, handovers and closed tasks that bear on a question."""
    found = index.search_prose(view.index, _telling_words(question)[:_MOST_TERMS], limit + _CHECKPOINTS)
    results: list[Recalled] = []
    for kind, doc, score, passage in found:
        name = "note" if kind is NOTE else "task" if doc["status"] in CLOSED else "handover"
        if not (kind is NOTE and notes.is_checkpoint(doc)):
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
    given["all"] = True
    memories, found = in_sections(ws.run(recall, **given))
    return {"result": memories, **({"past_work": found} if found else {})}


def in_sections(results: list[Recalled]) -> tuple[list[Recalled], list[Recalled]]:
    """The memories, and the past work."""
    return [each for each in results if "task_id" not in each], [
        each for each in results if "task_id" in each
    ]


def _concepts_of(view: View, kind: str, doc_id: str) -> list[Concept]:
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
                        score, CONCEPT, other, f"{link['source']} {relation(link)} {link['target']}"
                    )
                    further.append(reached[other_id])
        frontier = further
    for node in reached.values():
        concept = cast(Concept, node.doc)
        if concept["status"] == "active" and node.score > 0:
            if node.via and _still_stands(view, concept):
                yield node
            for memory in _sources(view, concept):
                yield Scored(node.score, MEMORY, memory, node.via or concept["id"])


@query
def drawn(view: View, question: str, limit: int = 5, effort: int = 0) -> Doc:
    """The results, and a Mermaid diagram of them with their concepts."""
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


# How well a text answers a question: BM25, with what helps on texts from a line to a page long.
#
# `python -m tests.bench.relevance` shows what each idea is worth.


K1, B = 1.2, 0.6
PASSAGE = 40
"""Terms. A long text counts half by its whole, and half by its best stretch of this length."""
_MOST_TERMS = 32

_COMMON = """
a about after again all also am an and any are as at be been being but by can could did do does doing for
from had has have he her here his how i if in into is it its just me might must my of on or our please s
shall she should so some such t tell than that the their them then there these they this those to us was we
were what when where which who whom whose why will with would you your
"""
_STOP_WORDS = frozenset(_COMMON.split())


def _telling_words(question: str) -> list[str]:
    """In their order. A question of nothing but stop words keeps them."""
    every = words.split(question[:4000], is_query=True)
    return [word for word in every if word not in _STOP_WORDS] or every


def query_terms(question: str) -> list[str]:
    return list(dict.fromkeys(words.stems(_telling_words(question))))[:_MOST_TERMS]


class Scorer:
    def __init__(self, terms: Sequence[str], searches: Sequence[Found]) -> None:
        """The statistics of all stores are pooled, so that their scores compare."""
        texts = sum(each.texts for each in searches)
        self.average = sum(each.total_terms for each in searches) / max(texts, 1) or 1.0
        holding = {term: sum(each.frequencies.get(term, 0) for each in searches) for term in terms}
        self.idf = {term: math.log(1 + (texts - n + 0.5) / (n + 0.5)) for term, n in holding.items() if n}

    def _bm25(self, found: Sequence[str], length: int) -> float:
        norm = K1 * (1 - B + B * length / self.average)
        return sum(
            self.idf[term] * count * (K1 + 1) / (count + norm) for term, count in Counter(found).items()
        )

    def score(self, text: Sequence[str]) -> float:
        places = [(n, term) for n, term in enumerate(text) if term in self.idf][:400]
        score = self._bm25([term for _, term in places], len(text))
        if len(text) > PASSAGE and places:
            stretches = (
                [term for n, term in places[k : k + PASSAGE] if n < start + PASSAGE]
                for k, (start, _) in enumerate(places)
            )
            score = (score + max(self._bm25(stretch, PASSAGE) for stretch in stretches)) / 2
        return score
