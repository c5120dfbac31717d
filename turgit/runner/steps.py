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
    open_packet,
    recipient,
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
    """Never a task whose uncommitted work would be lost. With `after_landing`, none that needs unlanded work."""
    ready = (
        task
        for task in readiness.ready_tasks(view, label)
        if is_wanted(task) and not takeover.is_in_another_clone(view, task)
    )
    return next(
        (task for task in ready if not (after_landing and landing_state.earlier_work(view, task))), None
    )


@query
def needed_landings(view: View, label: str | None) -> list[str]:
    """The unlanded work that ready tasks wait for."""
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
    """An epic whose parts are done, and that has no work of its own for an agent."""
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
    """It chooses inside the write, which runs again if another clone was quicker."""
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
    """Whether the caller was the last to work on it, or it is kept for the caller, and nobody else has it."""
    if task["status"] in CLOSED:
        return task["status"] == COMPLETED and view.is_me(author_of(task))
    packet = open_packet(task)
    names = (
        [holder_id(task)]
        if task["manifestation"]
        else [task["last_holder"], packet and packet["from"], packet and recipient(task)]
    )
    released_by = [each["agent_id"] for each in task.get("earlier_work", [])[-1:] if not any(names)]
    return any(map(view.is_me, [*names, *released_by]))


@query
def holds(view: View, agent_id: str, task_id: str) -> bool:
    task = view.get(TASK, task_id)
    return bool(task and task["status"] not in CLOSED and holder_id(task) == agent_id)


@query
def left_uncommitted(view: View, task: Task) -> list[str]:
    """A completed task's changes that would never land. New files outside its targets may be the run's litter."""
    place, named = working_tree.of_branch(view.repo, task.get("branch")), files_named_by(task)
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
    packet = open_packet(task)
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
    return any(view.last(TASK, status=status, label=label) for status in (PENDING, BLOCKED))


@query
def is_a_runner_at_work(view: View) -> bool:
    """In any clone. One that was killed counts only until its agents' leases would have been renewed."""
    lately = (
        each
        for each in leases.holds(view)
        if (lease := each.task["manifestation"]) and view.now < leases.due_at(lease) + times.MINUTE
    )
    return any(each.agent_id.startswith(AGENT_PREFIX) for each in lately)


@query
def still_open(view: View, label: str | None) -> list[str]:
    return [task["task_id"] for status in OPEN for task in view.scan(TASK, label=label, status=status)]
