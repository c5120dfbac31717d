"""The prompt that asks a model to build the concept graph."""

from __future__ import annotations

from itertools import islice

from turgit import text
from turgit.memory import prompts
from turgit.memory.prompts import Part, Request
from turgit.model.memory import CONCEPT, LINK, MEMORY, relation
from turgit.store.operation import query
from turgit.store.view import View

ANSWER_SCHEMA = "graph.v1.json"
_MAX_LISTED = 500
_JOB = """\
Distil these memories into a graph of concepts. Each node is one short statement, with an id in kebab-case and the \
ids of the memories that it comes from as `sources`. Reuse a known node's id where it is the same idea. Pin only \
what must stand even if what it rests on falls. An edge reads from source to target: `a depends_on b`, \
`a refuted_by b`, `a superseded_by b`. Where two memories disagree and you can't tell which is right, use \
`contradicts`."""


@query
def build(
    view: View, everything: bool = False, budget: int | None = None, by_tool: bool = False
) -> Request | None:
    """Return the prompt for the memories that no concept cites yet, or else for all. None if there are none.

    The graph is synced with the project, so the user's store is left out.
    """
    new = []
    if not everything:
        active = view.scan(MEMORY, reverse=True, status="active")
        uncited = (each for each in active if not view.last(CONCEPT, source=each["id"]))
        new = list(islice(uncited, _MAX_LISTED))
    memories = new or view.find(MEMORY, limit=_MAX_LISTED, reverse=True, status="active")
    if not memories:
        return None
    nodes = view.find(CONCEPT, limit=_MAX_LISTED, reverse=True)
    links = view.find(LINK, limit=_MAX_LISTED)
    # An upper bound: counting exactly which of the rest are uncited would scan them all.
    more = 0 if new and len(new) < _MAX_LISTED else view.count(MEMORY, status="active") - len(memories)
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
    reply_command = (
        "introspect(graph={...})" if by_tool else f"tur memory introspect --agent-id {view.me} --commit -"
    )
    return prompts.prepare(view, _JOB, parts, ANSWER_SCHEMA, reply_command, budget)
