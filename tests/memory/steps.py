"""Short forms of what the memory tests do again and again."""

from turgit.memory import concepts, learning, memories, recall
from turgit.session import wake

DAY = 24 * 60
"""In minutes, as `team.wait` takes them."""


def learn(agent, content, **given):
    return agent(learning.learn, content=content, **given)["id"]


def recalled(agent, question, **options):
    return [each["content"] for each in agent(recall.recall, query=question, **options)]


def stored(agent, **filters):
    return sorted(each["content"] for each in agent(memories.list_memories, **filters))


def briefing(agent, budget=None):
    return agent(wake.wake, budget)["briefing"]


def node(name, *sources, content=None, **more):
    return {"id": name, "type": "Concept", "content": content or name, "sources": list(sources), **more}


def draw(agent, nodes=(), edges=()):
    """Commit a graph. An edge is written as `source type target`."""
    agent.team.now += 0.01
    agent.warnings.clear()
    links = [dict(zip(("source", "type", "target"), edge.split(), strict=True)) for edge in edges]
    return agent.ws.run(concepts.introspect, graph={"nodes": list(nodes), "edges": links})
