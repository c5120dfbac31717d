"""Works out which concepts and memories the graph's edges refute or supersede."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from turgit.model.memory import CONCEPT, LINK, MEMORY
from turgit.store.transaction import Transaction

ACTIVE, SUPERSEDED, REFUTED = "active", "superseded", "refuted"
Verdicts = dict[str, tuple[str, str]]
"""For each node that is not active: its status, and the node that caused it."""


def propagate(tx: Transaction, touched: Sequence[str]) -> Verdicts:
    """Give each node the status that the edges imply, and update the memories that those nodes cite."""
    verdicts = _verdicts(tx)
    inactive = [node["id"] for status in (SUPERSEDED, REFUTED) for node in tx.scan(CONCEPT, status=status)]
    sources = set()
    for node_id in dict.fromkeys([*inactive, *verdicts, *touched]):
        node = tx.get(CONCEPT, node_id)
        if node is None:
            continue
        status, because = verdicts.get(node["id"], (ACTIVE, None))
        if (status, because) != (node["status"], node["because"]):
            tx.put(CONCEPT, node | {"status": status, "because": because})
        sources.update(node["sources"])
    _update_memories(tx, sorted(sources))
    return verdicts


def _verdicts(tx: Transaction) -> Verdicts:
    """Read the verdicts from the edges. A refutation spreads to the nodes that depend on it, unless pinned."""
    verdicts = {link["source"]: (SUPERSEDED, link["target"]) for link in tx.scan(LINK, type="superseded_by")}
    pending = []
    for link in tx.scan(LINK, type="refuted_by"):
        verdicts[link["source"]] = (REFUTED, link["target"])
        pending.append(link["source"])
    while pending:
        refuted = pending.pop()
        for link in tx.scan(LINK, end=refuted, type="depends_on"):
            dependent = tx.get(CONCEPT, link["source"]) if link["target"] == refuted else None
            if dependent is None or verdicts.get(dependent["id"], (ACTIVE,))[0] == REFUTED:
                continue
            if dependent["pinned"]:
                tx.warn(
                    f"{dependent['id']} depends on {refuted}, which is refuted; it is pinned, and so stays"
                )
                continue
            verdicts[dependent["id"]] = (REFUTED, refuted)
            pending.append(dependent["id"])
    return verdicts


def _update_memories(tx: Transaction, memory_ids: Iterable[str]) -> None:
    """Mark each memory as refuted if every concept that cites it is refuted, and else clear that mark."""
    for memory in filter(None, (tx.get(MEMORY, memory_id) for memory_id in memory_ids)):
        citing = tx.find(CONCEPT, source=memory["id"])
        cause = citing[0]["because"] if all(node["status"] == REFUTED for node in citing) else None
        if cause and memory["type"] == "core":  # a person approved it, so a model can't remove it
            tx.warn(f"core memory {memory['id']} is refuted by {cause}, and stays until a person forgets it")
        elif cause != memory["refuted_by"]:
            tx.put(MEMORY, memory | {"refuted_by": cause})
