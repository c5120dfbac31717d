"""What the runner reads and writes in the state. Each step is made of the ordinary operations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from turgit import text, times
from turgit.errors import EvidenceError
from turgit.git import path_patterns, working_tree
from turgit.model.landing import LANDED, open_concerns
from turgit.model.run import ATTEMPT, RUNNER, Attempt
from turgit.model.task import (
    BLOCKED,
    CANCELLED,
    CLOSED,
    COMPLETED,
    OPEN,
    PENDING,
    RUNNER_AGENT_PREFIX,
    RUNNER_NOTE,
    TASK,
    Task,
    author_of,
    baseline_of,
    files_named_by,
    has_open_pull_request,
    holder_id,
    is_deferred,
    is_published,
    landing_of,
    open_handover,
    open_questions,
    recipient,
)
from turgit.model.team import AGENT
from turgit.plans.sequence import with_predecessor
from turgit.runner.choice import Chooser
from turgit.runner.triage import Findings
from turgit.session import sleep
from turgit.store import history, trust
from turgit.store.local import Local
from turgit.store.operation import Reach, history_query, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.supervise import runs
from turgit.tasks import finish, lookup, queries, questions, readiness, transitions
from turgit.tasks.claims import claims, leases
from turgit.tasks.commits import landing_state, task_worktree
from turgit.tasks.dependencies import epics
from turgit.tasks.handover import handover
from turgit.team import messages
from turgit.worktrees import start

_MAX_SUMMARY_CHARACTERS = 1000


class Taken(NamedTuple):
    """A task that an agent has just taken."""

    task_id: str
    claimed: start.Claimed | None
    """None if the task was only a heading, and is completed."""


# Starting.


def _is_only_a_heading(view: View, task: Task) -> bool:
    """Return whether a ready task is an epic with no files, items, baseline or branch of its own."""
    return (
        not (epics.has_own_work(task) or task.get("branch")) and epics.progress(view, task["task_id"])[1] > 0
    )


@write("task.start", Reach.FIRST, begins_work=True)
def take_best(
    tx: Transaction,
    chooser: Chooser,
    is_wanted: Callable[[View, Task], bool],
    new_attempt: Callable[[str], Attempt],
) -> Taken | None:
    """Claim the best wanted task and record the attempt, or complete the task if it is only a heading.

    The choice is made inside the write, which runs again if another clone was quicker.
    """
    task = chooser.best(tx, is_wanted)
    if task is None:
        return None
    task_id = task["task_id"]
    attempt = new_attempt(task_id)
    if _is_only_a_heading(tx, task):
        claims.claim(tx, task_id=task_id)
        finish.complete(tx, task_id=task_id)
        return Taken(task_id, None)
    tx.put(TASK, with_predecessor(task, chooser.sequences.predecessor(tx, task)))
    return _take(tx, task_id, attempt)


@write("task.start", Reach.FIRST, begins_work=True)
def take_reserved(tx: Transaction, attempt: Attempt) -> Taken | None:
    """Claim the task that was kept for the caller and record the attempt, if the task can still go on."""
    task = tx.get(TASK, attempt["task_id"] or "")
    if not (task and is_mine(tx, task) and _can_go_on(tx, task)):
        return None
    messages.readdress(tx, tx.me, tx.me)  # drops the notice of the handover
    return _take(tx, task["task_id"], attempt)


def _take(tx: Transaction, task_id: str, attempt: Attempt) -> Taken:
    tx.put(ATTEMPT, attempt)
    return Taken(task_id, start.take(tx, task_id, None, {}))


def _can_go_on(view: View, task: Task) -> bool:
    return task["status"] not in (*CLOSED, BLOCKED) and not epics.why_held_back(view, task)


def require_trusted_baselines(local: Local, tasks: Sequence[Task]) -> None:
    """Raise if a task has a baseline that is not trusted here. A worker may not trust it, and so could never finish."""
    commands = {task["task_id"]: command for task in tasks if (command := baseline_of(task).get("command"))}
    untrusted = set(trust.untrusted(local, list(commands.values())))
    refused = [task_id for task_id, command in commands.items() if command in untrusted]
    if not refused:
        return
    command = commands[refused[0]]
    message = (
        f"the baseline of {refused[0]} came from another clone or an import, and has not run here:\n{command}"
    )
    hint = "read it, and if it is safe, add --trust to `tur run`"
    if refused[1:]:
        message += f"\nThe same goes for {text.list_first(refused[1:], 10)}"
        hint = "read them with `tur task show ID`, and if they are safe, add --trust to `tur run`"
    raise EvidenceError(message, hint, task_id=refused[0], command=command)


# Looking at a task.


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
def without_their_task(view: View, tasks: dict[str, str]) -> list[str]:
    """Given each agent's task, return the agents that neither hold it, nor completed it, nor merely let it lapse."""

    def has_task(agent_id: str) -> bool:
        task = view.get(TASK, tasks[agent_id])
        return task is not None and agent_id == (holder_id(task) or task["last_holder"])

    return [agent_id for agent_id in tasks if not has_task(agent_id)]


@history_query
def last_changed_by(view: View, task_id: str) -> str | None:
    """Return who made the last change to a task."""
    return next((row["agent_id"] for row, _ in history.entries(view.index, task_id, None)), None)


@query
def findings(view: View, task_id: str, has_changed_files: bool) -> Findings:
    """Return what the caller has left behind in a task."""
    task = queries.as_shown(view, view.get(TASK, task_id) or TASK.fill({"task_id": task_id}))
    if task["status"] in CLOSED:
        uncommitted = _left_uncommitted(view, task) if task["status"] == COMPLETED else []
        return Findings(task, is_mine(view, task), uncommitted, None, has_changed_files)
    waits_for = None
    prerequisites = transitions.open_dependencies(view, task)
    parts = epics.open_parts(view, task)
    if prerequisites:
        waits_for = f"waits for {text.list_first(prerequisites)}"
    elif parts and epics.why_held_back(view, task):
        waits_for = f"was split into {text.list_first(parts)}"
    there = task_worktree.made_for(view, task)
    command = task_worktree.unfinished_command(there) if there else None
    return Findings(task, is_mine(view, task), [], waits_for, has_changed_files, command)


def _left_uncommitted(view: View, task: Task) -> list[str]:
    """Return a completed task's uncommitted files, except new ones outside its targets, which tools may have left."""
    place = working_tree.open_for_branch(view.repo, task.get("branch"))
    named = files_named_by(task)
    work = landing_of(task)
    has_commits = bool(work and work["files"])
    return [
        each.path
        for each in (working_tree.uncommitted(place) if place else [])
        if each.is_tracked or path_patterns.any_covers(named, each.path) or not (named or has_commits)
    ]


def _used_attempts(view: View, task: Task) -> int:
    """Count a task's attempts since the runner last asked about it, or since an agent last finished it."""
    asked = [times.seconds(each["at"]) for each in task.get("questions", ()) if each["by"] == RUNNER]
    count = 0
    for attempt in view.scan(ATTEMPT, task=task["task_id"], reverse=True):
        is_finished = attempt["outcome"] == "completed" and attempt["role"] == "worker"
        if is_finished or times.seconds(attempt["started_at"]) < max(asked, default=0):
            break
        count += attempt["counted"]
    return count


# Ending an attempt.


class Closing(NamedTuple):
    """What becomes of the task when its agent is retired."""

    note: str | None = None
    """Hand the task over with this note. Without one, the task stays as it is."""
    successor: str | None = None
    """The agent to keep the task for, if it can go on at once."""
    undo: start.Claimed | None = None
    """Undo this claim instead, since the agent did nothing."""


class Closed(NamedTuple):
    is_kept: bool = False
    """The task is kept for the successor."""
    is_given_up: bool = False
    """That was its last attempt, so it has a question for a person."""


@write("attempt.end", work=False)
def close(tx: Transaction, attempt: Attempt | None, task_id: str, closing: Closing, allowed: int) -> Closed:
    """Record how the caller's attempt ended, pass its task on, and retire the caller. A task has `allowed` attempts."""
    task = tx.get(TASK, task_id)
    closed = Closed()
    if attempt:
        attempt = _store(tx, attempt)
    if task and closing.undo and tx.is_me(holder_id(task)):
        start.give_back(tx, task_id, closing.undo.before)
        task = lookup.get(tx, task_id)
        closing = closing._replace(note=None)
    if task and open_handover(task) and tx.is_me(recipient(task)):
        closed = Closed(_pass_reservation(tx, task, closing.successor))
    elif task and closing.note is not None and is_mine(tx, task):
        if task["status"] == COMPLETED:
            finish.reopen(tx, task_id=task_id)
        is_given_up = bool(attempt and attempt["counted"] and _ask_if_used_up(tx, attempt, allowed))
        closed = Closed(_pass_on(tx, lookup.get(tx, task_id), closing.note, closing.successor), is_given_up)
    _retire(tx, task_id)
    return closed


@write("attempt.count", Reach.SOON, work=False)
def count(tx: Transaction, attempt: Attempt, allowed: int) -> bool:
    """Count an attempt that changed nothing. Return whether its task now has a question for a person."""
    attempt = _store(tx, attempt | {"counted": True})
    task = tx.get(TASK, attempt["task_id"] or "")
    is_idle = task and task["status"] not in CLOSED and not leases.hold(task, tx.now)
    return bool(is_idle and _ask_if_used_up(tx, attempt, allowed))


def _store(tx: Transaction, attempt: Attempt) -> Attempt:
    tx.did(f"records the attempt {attempt['id']} as {attempt['outcome']}", attempt["task_id"])
    summary = tx.masked(text.printable(attempt["summary"]))[:_MAX_SUMMARY_CHARACTERS]
    return tx.put(ATTEMPT, attempt | {"summary": summary, "ended_at": attempt["ended_at"] or tx.stamp})


def _ask_if_used_up(tx: Transaction, attempt: Attempt, allowed: int) -> bool:
    """Ask a person what to do, if this counted attempt was its task's last. The cause comes first."""
    task = lookup.get(tx, attempt["task_id"] or "")
    used = _used_attempts(tx, task)
    if used < allowed or open_questions(task):
        return False
    costs = [each["cost_usd"] for each in tx.scan(ATTEMPT, task=task["task_id"])]
    cost = runs.cost_in_words(runs.total_cost(costs), costs.count(None))
    words = (
        f"{text.with_full_stop(attempt['summary'])}\nThe run gave up after {text.plural(used, 'failed attempt')}"
        f"{cost and f'; the task has cost {cost}'}. What should the next agent do?"
    )
    questions.add(tx, task, words, RUNNER)
    return True


def _may_keep_for(view: View, task: Task, successor: str | None) -> bool:
    """Return whether a task can go on at once, and no third agent has taken its files."""
    others = leases.Guards(each for each in leases.guards(view) if not view.is_me(each.agent_id))
    return bool(successor and _can_go_on(view, task) and not leases.collisions(view, task, successor, others))


def _pass_reservation(tx: Transaction, task: Task, successor: str | None) -> bool:
    """Give up a task that was kept for the caller, who never began. Return whether it is kept for the successor."""
    to = successor if _may_keep_for(tx, task, successor) else None
    packet = handover.packet_of(task) | {"to": to, "created_at": tx.stamp}
    transitions.save(tx, task | {"handover": packet}, f"leaves {task['task_id']} to {to or 'anyone'}")
    tx.reach = max(tx.reach, Reach.SOON)
    return bool(to)


def _pass_on(tx: Transaction, task: Task, note: str, successor: str | None) -> bool:
    """Hand the caller's open task over. Return whether it is kept for the successor."""
    packet = open_handover(task)
    if packet and recipient(task):  # the agent has chosen who is to go on
        return False
    if not (packet or task["manifestation"]):
        tx.put(TASK, task | {"last_holder": tx.me})
    to = successor if _may_keep_for(tx, task, successor) else None
    own_note = packet and packet.get("note")
    handover.hand_over(
        tx, task_id=task["task_id"], note=own_note or RUNNER_NOTE + text.printable(note), to=to
    )
    return bool(to)


def _retire(tx: Transaction, task_id: str) -> None:
    """End the caller's session and take it off the list of agents. Its unread messages wait for the task's next."""
    reach = tx.reach
    if tx.session_id:
        sleep.sleep(tx)
    tx.reach = reach
    messages.readdress(tx, tx.me, task_id)
    agent = tx.get(AGENT, tx.me)
    if agent:
        tx.delete(AGENT, agent)


# The plan as a whole.


@query
def waits_for_work(view: View, label: str | None) -> bool:
    """Return whether any task with this label is pending or blocked."""
    return any(view.last(TASK, status=status, label=label) for status in (PENDING, BLOCKED))


@query
def is_a_runner_at_work(view: View) -> bool:
    """Return whether a runner in any clone has an agent whose lease was renewed on time."""
    for hold in leases.holds(view):
        lease = hold.task["manifestation"]
        is_fresh = lease and view.now < leases.renewal_due_at(lease) + times.MINUTE
        if is_fresh and hold.agent_id.startswith(RUNNER_AGENT_PREFIX):
            return True
    return False


@query
def tasks_to_come(view: View, label: str | None) -> list[Task]:
    """Return the open tasks with this label that nobody holds, and that wait for no person or date."""
    return [
        task
        for status in OPEN
        for task in view.scan(TASK, label=label, status=status)
        if not (leases.hold(task, view.now) or task.get("proposed") or open_questions(task))
        if not is_deferred(task, view.now)
    ]


@query
def count_open(view: View, label: str | None) -> int:
    """Count the open tasks with this label."""
    return sum(view.count(TASK, status=status, label=label) for status in OPEN)


@query
def still_open(view: View, label: str | None) -> list[str]:
    """Return the ids of the open tasks with this label."""
    return [task["task_id"] for status in OPEN for task in view.scan(TASK, label=label, status=status)]


@query
def undelivered(view: View, label: str | None) -> list[str]:
    """Return the ids of the completed tasks with this label that have not landed, and are in no open pull request."""
    return [
        task["task_id"]
        for task in landing_state.deliverable(view)
        if readiness.has_label(task, label) and not (is_published(task) and has_open_pull_request(task))
    ]


@query
def still_undelivered(view: View, task_ids: list[str]) -> list[str]:
    """Return those of these tasks that are not cancelled, and have not landed or have open concerns."""
    tasks = [task for each in task_ids if (task := view.get(TASK, each)) and task["status"] != CANCELLED]
    landings = {task["task_id"]: landing_of(task) for task in landing_state.current(view, tasks)}
    return [
        name for name, work in landings.items() if not work or work["state"] != LANDED or open_concerns(work)
    ]


@query
def tried_in_vain(view: View) -> set[str]:
    """Return the tasks that an earlier run's agent failed at lately, without that being counted."""
    failed = view.scan(ATTEMPT, outcome="failed", reverse=True, limit=100)
    return {str(each["task_id"]) for each in failed if not each["counted"]}
