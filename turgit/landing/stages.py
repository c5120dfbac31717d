"""Records each step of a landing on the task, so that the report, the panel and other clones see the same facts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turgit import text
from turgit.errors import LandingError
from turgit.landing import review
from turgit.landing.batch import Entry
from turgit.landing.queue import Outcome
from turgit.model.landing import LANDED, UNLANDED, Gap, Landing, Stage, has_no_commits
from turgit.model.review import CheckResult, Concern
from turgit.model.task import COMPLETED, TASK, Override, Task, author_of, completion_of, landing_of
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.tasks import lookup
from turgit.tasks.commits import landing_state, own_commits
from turgit.team import messages

_MAX_ERROR_CHARACTERS = 4000


class Results(NamedTuple):
    """What the checks said about one task."""

    checks: list[CheckResult]
    unchecked: list[Gap]
    flaky: list[str]
    concerns: list[Concern]
    forced_by: str | None = None
    """Who has it land in spite of concerns that nobody approved."""

    def stored_in(self, work: Landing) -> Landing:
        """Return a landing record with these results."""
        return work | {
            "checks": self.checks,
            "unchecked": self.unchecked,
            "flaky": self.flaky,
            "concerns": self.concerns,
        }


def _waiting(tx: Transaction, task_id: str) -> tuple[Task, Landing] | None:
    """Return a task and its landing record, if it is still completed and unlanded."""
    stored = tx.get(TASK, task_id)
    if stored is None:
        return None
    (task,) = landing_state.current(tx, [stored])
    work = landing_of(task)
    return (task, work) if work and work["state"] == UNLANDED else None


@write("task.land")
def set_stage(tx: Transaction, task_ids: Sequence[str], stage: Stage | None) -> None:
    """Move unlanded tasks to a stage, and clear the results of their earlier checks."""
    changed = []
    for task_id in task_ids:
        found = _waiting(tx, task_id)
        if found and found[1].get("stage") != stage:
            task, work = found
            tx.put(TASK, task | {"landing": work | {"stage": stage, "checks": [], "unchecked": []}})
            changed.append(task_id)
    if changed:
        verb = {"queued": "queues", "checking": "checks"}.get(stage or "", "stops landing")
        tx.did(f"{verb} {text.list_first(changed)}", changed[0] if len(changed) == 1 else None)


@write("task.land")
def allow_return(tx: Transaction, task_id: str) -> None:
    """Let work land again that was taken off the trunk, since somebody has asked for it by name."""
    found = _waiting(tx, task_id)
    if found and "taken_off" in found[1]:
        work = found[1].copy()
        del work["taken_off"]
        tx.did(f"lets {task_id} land again", task_id)
        tx.put(TASK, found[0] | {"landing": work})


@write("task.land", Reach.AROUND)
def confirm(tx: Transaction, entries: Sequence[Entry], results: Mapping[str, Results]) -> bool:
    """Store the checks' results just before the trunk moves. Return False if a task has changed meanwhile."""
    for entry in entries:
        stored = tx.get(TASK, entry.task_id)
        task = stored and landing_state.current(tx, [stored])[0]
        work = task and (landing_of(task) or (entry.work if task["status"] == COMPLETED else None))
        if (
            not task
            or not work
            or work["head"] != entry.work["head"]
            or review.obstacle(tx, task | {"landing": work})
        ):
            tx.discard()
            return False
        own = results[entry.task_id]
        tx.put(TASK, _with_force(tx, task, own.forced_by) | {"landing": own.stored_in(work)})
    tx.did(f"has checked {text.list_first([entry.task_id for entry in entries])}")
    return True


def _with_force(tx: Transaction, task: Task, forced_by: str | None) -> Task:
    """Return the task with a record of its forced landing, in place of one from a try that lost a race."""
    if forced_by is None:
        return task
    earlier = [
        each
        for each in task.get("overrides", [])
        if each.get("action") != "land" or each.get("at", "") < completion_of(task).get("at", "")
    ]
    override: Override = {"by": forced_by, "action": "land", "at": tx.stamp}
    return task | {"overrides": [*earlier, override]}


@write("task.land", Reach.SOON)
def record_results(tx: Transaction, entry: Entry, results: Results, hold: Outcome | None) -> None:
    """Store the results of a task that passed its checks and did not land, with the reason if a concern holds it."""
    found = _waiting(tx, entry.task_id)
    if found and found[1]["head"] == entry.work["head"]:
        task, work = found
        error = tx.masked(hold["message"])[:_MAX_ERROR_CHARACTERS] if hold else None
        tx.did(f"{'holds' if hold else 'has checked'} {entry.task_id}", entry.task_id)
        stage: Stage | None = "held" if hold else None
        tx.put(TASK, task | {"landing": results.stored_in(work) | {"stage": stage, "error": error}})


@write("task.land", Reach.SOON)
def accept_without_change(tx: Transaction, task_id: str, forced_by: str | None) -> None:
    """Let a task that changed nothing count as done. Like any task without commits, it then has no landing."""
    found = _waiting(tx, task_id)
    if found and has_no_commits(found[1]):
        tx.did(f"accepts {task_id} without a change", task_id)
        tx.put(TASK, _with_force(tx, found[0], forced_by) | {"landing": None})


@write("task.land")
def record_landed(tx: Transaction, task_id: str, work: Landing, commit: str) -> Task:
    """Record the commit by which a task has reached the trunk."""
    task = lookup.get(tx, task_id)
    stored = landing_of(task)
    if task["status"] != COMPLETED:
        return task
    if stored and stored["head"] == work["head"]:
        work = stored
    landed: Landing = work | {"state": LANDED, "stage": None, "commit": commit, "error": None}
    if landing_state.withdrawn_beneath(tx, task):
        landed["files"] = landing_state.landed_files(tx, task, landed)
    landed.pop("reverted_by", None)
    landed.pop("taken_off", None)
    landed.setdefault("landed_at", tx.stamp)
    if landed == stored:
        return task
    tx.did(f"marks {task_id} as landed" if landed.get("marked") else f"lands {task_id}", task_id)
    return tx.put(TASK, task | {"landing": landed})


@write("task.land", Reach.SOON)
def record_last_landed(tx: Transaction, entry: Entry) -> Task:
    """Record the last task of a batch, and share the whole batch with other clones."""
    return record_landed(tx, entry.task_id, entry.work, entry.commit)


@write("task.land", Reach.SOON)
def mark_landed(tx: Transaction, task_id: str) -> Task:
    """Record a task as landed on somebody's word, where git can't tell."""
    (task,) = landing_state.current(tx, [lookup.get(tx, task_id)])
    work = landing_of(task)
    if work is None:
        raise LandingError(
            f"{task_id} has no commits of its own", "there is nothing to mark", task_id=task_id
        )
    if work["state"] == LANDED:
        return record_landed(tx, task_id, work, work["commit"] or work["head"])
    refs = own_commits.branches(tx)
    marked: Landing = work | {"marked": True, "checks": [], "unchecked": []}
    tx.put(TASK, task | {"landing": marked})
    return record_landed(tx, task_id, marked, refs.newest(refs.require_trunk()) or work["head"])


@write("task.land", Reach.SOON)
def record_refusals(
    tx: Transaction,
    outcomes: Mapping[str, Outcome],
    checks: Sequence[CheckResult] = (),
    heads: Mapping[str, str | None] | None = None,
) -> None:
    """Record why tasks did not land, and tell their authors. The author of one that only waits has nothing to do.

    `heads` are the commits that were judged. A task that has moved on from there is left alone.
    """
    for task_id, outcome in outcomes.items():
        found = _waiting(tx, task_id)
        if found is None or (heads and found[1]["head"] != heads[task_id]):
            continue
        task, work = found
        error = tx.masked(text.printable(outcome["message"]))[:_MAX_ERROR_CHARACTERS]
        stage: Stage = "held" if outcome["kind"] == "held" else "failed"
        tx.did(f"can't land {task_id}", task_id)
        refused: Landing = work | {"stage": stage, "error": error, "checks": list(checks), "unchecked": []}
        if stage == "held":  # by the trunk. The next check finds the concerns again.
            refused["concerns"] = [each for each in work.get("concerns", []) if not each["blocks"]]
        tx.put(TASK, task | {"landing": refused})
        author = author_of(task)
        if author and stage == "failed" and work["error"] != error and "waits_for" not in outcome["details"]:
            messages.notify(
                tx, author, f"{task_id} did not land: {error}\nNext: {outcome['hint']}", task_id, "warn"
            )
