"""What the runner reads and writes in the state. Each step is made of the ordinary operations."""

from __future__ import annotations

from collections.abc import Callable

from turgit import text, times
from turgit.git import path_patterns, working_tree
from turgit.model.task import (
    BLOCKED,
    CLOSED,
    COMPLETED,
    OPEN,
    PENDING,
    TASK,
    Task,
    author_of,
    baseline_of,
    files_named_by,
    holder_id,
    landing_of,
    open_handover,
    recipient,
    waits_for_trunk,
)
from turgit.store.operation import Reach, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import finish, lookup, queries, questions, readiness, transitions
from turgit.tasks.claims import claims, leases
from turgit.tasks.commits import landing_state
from turgit.tasks.dependencies import epics
from turgit.tasks.handover import handover, takeover
from turgit.worktrees import start

AGENT_PREFIX = "run-"


@query
def choose(
    view: View, label: str | None, is_wanted: Callable[[Task], bool], after_landing: bool
) -> Task | None:
    """Return the best ready task that is wanted, and whose uncommitted work is not in another clone.

    With `after_landing`, a task that needs unlanded work is skipped.
    """
    ready = (
        task
        for task in readiness.ready_tasks(view, label)
        if is_wanted(task) and not takeover.is_in_another_clone(view, task)
    )
    return next((task for task in ready if not (after_landing and _waits_for_landing(view, task))), None)


def _waits_for_landing(view: View, task: Task) -> bool:
    """Return whether a task needs unlanded work. Held work doesn't count, since this task may fix the trunk."""
    needed = filter(None, map(landing_of, landing_state.earlier_work(view, task)))
    return any(not waits_for_trunk(work) for work in needed)


@query
def needed_landings(view: View, label: str | None) -> list[str]:
    """Return the unlanded tasks that pending tasks wait for."""
    if not landing_state.unlanded(view):
        return []
    pending = view.scan(TASK, label=label, status=PENDING, limit=500)
    return list(
        dict.fromkeys(
            other["task_id"] for task in pending for other in landing_state.earlier_work(view, task)
        )
    )


@query
def is_only_a_heading(view: View, task: Task) -> bool:
    """Return whether a ready task is an epic with no files, items or baseline of its own."""
    has_work = files_named_by(task) or task["work_items"] or baseline_of(task).get("command")
    return not has_work and epics.progress(view, task["task_id"])[1] > 0


@write("task.start", Reach.FIRST, begins_work=True)
def take_best(
    tx: Transaction,
    label: str | None,
    is_wanted: Callable[[Task], bool],
    after_landing: bool,
    chosen: Callable[[str], None],
) -> start.Claimed | None:
    """Claim the best wanted task, or complete it if it is only a heading. `chosen` is told its id first.

    The choice is made inside the write, which runs again if another clone was quicker.
    """
    if (task := choose(tx, label, is_wanted, after_landing)) is None:
        return None
    chosen(task["task_id"])
    if is_only_a_heading(tx, task):
        claims.claim(tx, task_id=task["task_id"])
        finish.complete(tx, task_id=task["task_id"])
        return None
    return start.take(tx, task["task_id"], None, {})


@query
def is_mine(view: View, task: Task) -> bool:
    """Return whether the caller was the last to work on a task, or it is reserved for the caller."""
    if task["status"] in CLOSED:
        return task["status"] == COMPLETED and view.is_me(author_of(task))
    packet = open_handover(task)
    names = (
        [holder_id(task)]
        if task["manifestation"]
        else [task["last_holder"], packet and packet["from"], packet and recipient(task)]
    )
    released_by = [each["agent_id"] for each in task.get("earlier_work", [])[-1:] if not any(names)]
    return any(map(view.is_me, [*names, *released_by]))


@query
def holds(view: View, agent_id: str, task_id: str) -> bool:
    """Return whether an agent has the lease on an open task."""
    task = view.get(TASK, task_id)
    return bool(task and task["status"] not in CLOSED and holder_id(task) == agent_id)


@query
def left_uncommitted(view: View, task: Task) -> list[str]:
    """Return a completed task's uncommitted files, except new ones outside its targets, which tools may have left."""
    place, named = working_tree.open_for_branch(view.repo, task.get("branch")), files_named_by(task)
    changes = working_tree.uncommitted(place) if place else []
    has_commits = landing_of(queries.as_shown(view, task))
    return [
        each.path
        for each in changes
        if each.is_tracked or path_patterns.any_covers(named, each.path) or not (named or has_commits)
    ]


@write("task.handover", Reach.SOON)
def pass_on(tx: Transaction, task_id: str, why: str, to: str | None, question: str | None = None) -> bool:
    """Hand the caller's task over, reopened if need be, with the reason. True if it is now kept for `to`."""
    task = lookup.get(tx, task_id)
    if not is_mine(tx, task):
        return False
    if task["status"] == COMPLETED:
        task = finish.reopen(tx, task_id=task_id)
    packet = open_handover(task)
    if packet and not tx.is_me(packet["from"]):  # it was kept for the caller, who never began
        transitions.save(
            tx,
            task | {"handover": packet | {"to": to, "created_at": tx.stamp}},
            f"leaves {task_id} to {to or 'anyone'}",
        )
        return bool(to)
    if not (packet or task["manifestation"]):
        task = tx.put(TASK, task | {"last_holder": tx.me})
    if packet and recipient(task):  # the agent has chosen who is to go on
        return False
    to = (
        None
        if to
        and leases.collisions(
            tx, task, to, leases.Guards(each for each in leases.guards(tx) if not tx.is_me(each.agent_id))
        )
        else to
    )
    handover.hand_over(
        tx, task_id=task_id, note=(packet and packet.get("note")) or text.printable(why), to=to
    )
    if question:
        questions.ask(tx, task_id=task_id, text=question)
    return bool(to)


@query
def waits_for_work(view: View, label: str | None) -> bool:
    """Return whether any task with this label is pending or blocked."""
    return any(view.last(TASK, status=status, label=label) for status in (PENDING, BLOCKED))


@query
def is_a_runner_at_work(view: View) -> bool:
    """Return whether a runner in any clone has an agent whose lease was renewed on time."""
    lately = (
        each
        for each in leases.holds(view)
        if (lease := each.task["manifestation"]) and view.now < leases.renewal_due_at(lease) + times.MINUTE
    )
    return any(each.agent_id.startswith(AGENT_PREFIX) for each in lately)


@query
def still_open(view: View, label: str | None) -> list[str]:
    """Return the ids of the open tasks with this label."""
    return [task["task_id"] for status in OPEN for task in view.scan(TASK, label=label, status=status)]
