"""Acts on how full an agent's context is: saves checkpoints, drafts handovers, and finally hands tasks over."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import log, text
from turgit.errors import NotARepositoryError, ValidationError
from turgit.git import working_tree
from turgit.model.team import Note
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.tasks import lookup, transitions
from turgit.tasks.claims import leases
from turgit.team import agents, coordinator, notes
from turgit.team.agents import GREEN, RED, YELLOW

if TYPE_CHECKING:
    from turgit.model.results import ContextReport


def level_of(percent: float) -> str:
    """Return the level for a percentage: green below 75, yellow up to 90, and red above that."""
    if not 0 <= percent <= 100:
        raise ValidationError(f"a context reading lies between 0 and 100, and {percent:g} does not")
    if percent < 75:
        return GREEN
    return YELLOW if percent <= 90 else RED


@write("agent.context", Reach.SOON)
def report(tx: Transaction, *, percent: float) -> ContextReport:
    """Report how full your context is. From 75 a handover is drafted; above 90 your tasks are handed over."""
    from turgit.tasks.handover import handover  # the status line loads this module, and has no use for that

    level = level_of(percent)
    before = agents.current(tx).get("context")
    tx.did(f"has used {percent:g}% of its context ({level})")
    agents.save(tx, {**agents.current(tx), "context": {"percent": percent, "level": level}})
    tasks = leases.own(tx)
    ids = [task["task_id"] for task in tasks]
    is_new_level = not before or before.get("automatic") or before["level"] not in (level, RED)
    if level == YELLOW:
        for task in tasks:
            if is_new_level or not task["handover"] or task["handover"]["state"] != "draft":
                drafted = handover.with_packet(tx, task, "draft")
                transitions.save(tx, drafted, f"a packet is drafted for {task['task_id']}", follows=True)
        tx.warn(
            "your context is filling up: check items off, write notes, and prepare `tur task handover -n NOTE`"
        )
    if level == RED:
        for task_id in ids:
            handover.hand_over(tx, task_id=task_id, note=f"{tx.me} ran out of context ({percent:g}% used).")
        if ids:
            tx.warn(
                f"handed over {text.some(ids)}. Add what only you know: tur task handover -n NOTE --with-changes"
            )
    if level != GREEN and (is_new_level or (level == RED and ids)):
        work = f"{'It handed over' if level == RED else 'It holds'} {text.some(ids) or 'no task'}."
        coordinator.alert(
            tx, f"{tx.me} has used {percent:g}% of its context ({level}). {work}", next(iter(ids), None)
        )
    return {"level": level, "percent": percent, "handed_over": ids if level == RED else []}


@write("agent.context")
def observe(tx: Transaction, percent: float) -> ContextReport:
    """Record a reading that a hook took. It hands nothing over: the same agent goes on after compaction."""
    level = level_of(percent)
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
    facts = f"on {tx.repo.branch or 'a detached HEAD'} at {head}; uncommitted: {text.some(changed, 20) or 'nothing'}"
    return notes.replace_checkpoint(tx, occasion, facts, task["task_id"] if task else None)
