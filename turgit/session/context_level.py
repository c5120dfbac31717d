"""Tracks how full an agent's context is from the hooks' readings, and saves checkpoints as it fills up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import log, text
from turgit.errors import NotARepositoryError
from turgit.git import working_tree
from turgit.model.team import Note
from turgit.store.operation import write
from turgit.store.transaction import Transaction
from turgit.tasks import lookup
from turgit.team import agents, notes
from turgit.team.agents import GREEN

if TYPE_CHECKING:
    from turgit.model.results import ContextReport


@write("agent.context")
def observe(tx: Transaction, percent: float) -> ContextReport:
    """Record a reading that a hook took. It hands nothing over: the same agent goes on after compaction."""
    level = agents.level_of(percent)
    if level != agents.level(agents.current(tx)):
        tx.did(f"has used {percent:g}% of its context ({level})")
        agents.save(
            tx, {**agents.current(tx), "context": {"percent": percent, "level": level, "automatic": True}}
        )
        if level != GREEN:
            checkpoint(tx, f"at {percent:g}% of the context")
            tx.warn(f"the context is {percent:g}% full: check items off, and write down what only you know")
    return {"level": level, "percent": percent, "handed_over": []}


@write("note.checkpoint")
def checkpoint(tx: Transaction, occasion: str) -> Note | None:
    """Save a note of the branch, commit and uncommitted files, unless the last checkpoint says the same."""

    task = lookup.active(tx)
    changed: list[str] = []
    with log.ignoring(NotARepositoryError):
        changed = [text.printable(change.path) for change in working_tree.uncommitted(tx.repo)]
    head = (tx.repo.head or "no commit")[:10]
    facts = (
        f"on {tx.repo.branch or 'a detached HEAD'} at {head}; uncommitted: "
        f"{text.list_first(changed, 20) or 'nothing'}"
    )
    return notes.replace_checkpoint(tx, occasion, facts, task["task_id"] if task else None)
