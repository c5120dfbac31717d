"""`tur agent context`: drafts handovers as an agent's context fills up, and hands its tasks over when it is full."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.tasks import transitions
from turgit.tasks.claims import leases
from turgit.tasks.handover import handover
from turgit.team import agents, coordinator
from turgit.team.agents import GREEN, RED, YELLOW

if TYPE_CHECKING:
    from turgit.model.results import ContextReport


@write("agent.context", Reach.SOON)
def report(tx: Transaction, *, percent: float) -> ContextReport:
    """Report how full your context is. From 75 a handover is drafted; above 90 your tasks are handed over."""

    level = agents.level_of(percent)
    before = agents.current(tx).get("context")
    tx.did(f"has used {percent:g}% of its context ({level})")
    agents.save(tx, {**agents.current(tx), "context": {"percent": percent, "level": level}})
    tasks = leases.held_tasks(tx)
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
                f"handed over {text.list_first(ids)}. Add what only you know: tur task handover -n NOTE --with-changes"
            )
    if level != GREEN and (is_new_level or (level == RED and ids)):
        work = f"{'It handed over' if level == RED else 'It holds'} {text.list_first(ids) or 'no task'}."
        coordinator.alert(
            tx, f"{tx.me} has used {percent:g}% of its context ({level}). {work}", next(iter(ids), None)
        )
    return {"level": level, "percent": percent, "handed_over": ids if level == RED else []}
