"""`tur task land`: puts tasks in the landing queue, and runs the queue until they have an outcome."""

from __future__ import annotations

import contextlib
import os
import random
import time
from collections.abc import Sequence

from turgit import text
from turgit.errors import InvalidTransitionError, LandingError, TaskNotFoundError, TurError, UsageError
from turgit.landing import lander, queue, stages
from turgit.landing.queue import Outcome
from turgit.model.results import Landed
from turgit.model.settings import LandingMethod
from turgit.model.task import COMPLETED, Task, completion_of, landing_of
from turgit.store import worktree_records
from turgit.store.operation import WorkspaceProtocol, procedure, query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import checkout, removal, settings

_MAX_LOST_RACES = 100


@procedure
def land(
    ws: WorkspaceProtocol,
    *,
    task_id: str | None = None,
    all: bool = False,
    squash: bool = False,
    push: bool = False,
    trust: bool = False,
    mark: bool = False,
    force: bool = False,
) -> Task | Landed:
    """Merge a completed task into the trunk, if its checks pass there."""
    if all and (task_id or mark):
        raise UsageError("--all lands every task that waits", "leave out the task's id and --mark, or --all")
    if force and (all or mark):
        raise UsageError(
            "--force lands one task in spite of its concerns", "name it: tur task land ID --force"
        )
    ws.sync_briefly()
    task_ids = ws.run(_all_waiting) if all else [ws.run(_completed_task, task_id)]
    # The caller may be in a worktree that is removed once its task has landed.
    started_in = ws.repo.root
    home = ws.elsewhere(checkout.home(ws.repo))
    if mark:
        return home.run(stages.mark_landed, task_ids[0])
    if not all:
        home.run(stages.allow_return, task_ids[0])

    if all:
        removal.remove_landed(home, keep=started_in)
    try:
        request(
            home,
            task_ids,
            push=push,
            trust=trust,
            squash=squash,
            force=ws.run(_force, task_ids[0]) if force else None,
        )
        outcomes = _run_queue(home, task_ids, push)
    except BaseException:  # such as Ctrl-C: nobody else should land these later
        with contextlib.suppress(TurError):
            withdraw(home, task_ids)
        raise
    if not os.path.isdir(started_in):
        ws.warn(f"this worktree is removed, now that its task has landed; go on in {home.repo.root}")
    if all:
        return _summary(outcomes)
    if outcomes[task_ids[0]]["kind"] != "landed":
        raise queue.as_error(task_ids[0], outcomes[task_ids[0]])
    return home.run(query(lookup.get), task_ids[0])


def request(
    ws: WorkspaceProtocol,
    task_ids: Sequence[str],
    push: bool,
    trust: bool,
    squash: bool = False,
    force: queue.Force | None = None,
) -> None:
    """Put completed tasks in this clone's landing queue."""
    ws.run(query(own_commits.branches)).require_trunk()
    checkout.repair_moved(ws.repo, ws.store.local, ws.run(settings.read))
    method: LandingMethod = "squash" if squash else ws.run(query(lambda view: view.setting("landing.method")))
    ws.run(stages.set_stage, task_ids, "queued")
    queue.add(
        ws.store.local, task_ids, {"method": method, "push": push, "trust": trust, "force": force}, ws.clock()
    )


def withdraw(ws: WorkspaceProtocol, task_ids: Sequence[str]) -> None:
    """Take those of these tasks that still wait out of the queue."""
    requests = queue.read(ws.store.local)
    waiting = [each for each in task_ids if each in requests and requests[each]["outcome"] is None]
    queue.withdraw(ws.store.local, waiting)
    ws.run(stages.set_stage, waiting, None)


def _run_queue(ws: WorkspaceProtocol, task_ids: Sequence[str], push: bool) -> dict[str, Outcome]:
    """Run rounds, or wait for another lander's, until these tasks have outcomes. Return those."""
    local = ws.store.local
    # Nobody else may be there to finish what a killed lander left, or to land held tasks once these fix the trunk.
    unattended = [task_id for task_id, each in queue.read(local).items() if not queue.is_under_way(each)]
    lost_races = 0
    while True:
        requests = queue.read(local)
        waiting = [
            requests[each]
            for each in (*task_ids, *unattended)
            if each in requests and not requests[each]["outcome"]
        ]
        if not waiting:
            break
        made_progress = lander.run_round(ws, waiting[0]["push"])
        if made_progress is None:
            ws.show_status("Waiting for another landing in this clone")
        elif made_progress:
            lost_races = 0
        else:
            lost_races += 1
            if lost_races > _MAX_LOST_RACES:
                raise LandingError(
                    f"the trunk moved during each of {_MAX_LOST_RACES} tries", "try again when it is quieter"
                )
            time.sleep(
                random.uniform(0, min(0.05 * lost_races, 1))
            )  # so that the losers don't return together
    ws.show_status("")

    withdrawn = queue.outcome_of(
        "waiting", LandingError("another command withdrew or changed the landing", "land it again")
    )
    outcomes = {
        task_id: requests[task_id]["outcome"] if task_id in requests else None for task_id in task_ids
    }
    for task_id, outcome in outcomes.items():
        if push and outcome == queue.LANDED and not requests[task_id]["push"]:
            outcomes[task_id] = None
    return {task_id: outcome or withdrawn for task_id, outcome in outcomes.items()}


def _summary(outcomes: dict[str, Outcome]) -> Landed:
    """Return the result of `land --all`, or raise it as an error if any task did not land."""
    result: Landed = {"landed": [], "failed": []}
    reasons: dict[str, list[str]] = {}
    for task_id, outcome in outcomes.items():
        if outcome["kind"] == "landed":
            result["landed"].append(task_id)
        else:
            result["failed"].append({"task_id": task_id, "message": outcome["message"]})
            reasons.setdefault(outcome["message"], []).append(task_id)
    if not reasons:
        return result
    lines = [f"{text.list_first(task_ids, 20)}: {message}" for message, task_ids in reasons.items()]
    message = "\n".join([f"landed {text.list_first(result['landed'], 20) or 'nothing'}, but not:", *lines])
    first = result["failed"][0]["task_id"]
    raise LandingError(message, f"for {first}: {outcomes[first]['hint']}", **result)


@query
def _force(view: View, task_id: str) -> queue.Force | None:
    """Return the caller's permission to land a task's present commits, and no later ones, with their concerns."""
    work = landing_of(landing_state.current(view, [lookup.get(view, task_id)])[0])
    return {"by": view.me, "head": work["head"]} if work else None


@query
def _all_waiting(view: View) -> list[str]:
    """Return the tasks that `--all` lands, and warn of those that it leaves."""
    task_ids = [task["task_id"] for task in landing_state.deliverable(view)]
    left = [task["task_id"] for task in landing_state.unlanded(view) if task["task_id"] not in task_ids]
    if left:
        view.warn(
            f"{text.list_first(left)} was taken off the trunk, and lands only by name: tur task land {left[0]}"
        )
    return task_ids


@query
def _completed_task(view: View, task_id: str | None) -> str:
    """Return the id of the task to land: the one that is named, or else this branch's or this worktree's."""
    if task_id is None:
        here = [
            task
            for task in landing_state.unlanded(view)
            if completion_of(task).get("branch") == view.repo.branch
        ]
        task_id = (
            here[-1]["task_id"] if here else worktree_records.get(view.local, view.repo.root).get("task_id")
        )
    if task_id is None:
        message = f"no completed task waits on {view.repo.branch or 'this commit'}"
        raise TaskNotFoundError(message, "name one of: tur task list --unlanded")
    task = lookup.get(view, task_id)
    if task["status"] != COMPLETED:
        raise InvalidTransitionError(
            f"can't land {task['task_id']}: its status is {task['status']}",
            f"commit its work, and then: tur task complete {task['task_id']}",
            task_id=task["task_id"],
            status=task["status"],
        )
    return task["task_id"]
