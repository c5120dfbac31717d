"""Warns an agent at work about code that its checkout lacks, and about conflicts that are coming."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.git import path_patterns, working_tree
from turgit.landing import forecast
from turgit.model.landing import UNLANDED
from turgit.model.task import TASK, Task, files_named_by
from turgit.store.local import Record
from turgit.store.operation import query, write
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names, landing_state
from turgit.team import messages

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_GIVEN: Record[dict[str, list[str]]] = Record("advised", max_keys=100)
"""The warnings that a hook last gave, by agent and task."""


def may_collide(view: View, task: Task) -> bool:
    """Return whether any work is on a branch of its own. If not, git need not be asked about conflicts."""
    if branch_names.is_topic(task.get("branch")) or view.last(TASK, landing=UNLANDED):
        return True
    return any(branch_names.is_topic(other.get("branch")) for other in leases.claimed(view))


def code_warnings(view: View, task: Task) -> list[str]:
    """Return the warnings about a task's code: work that it lacks, and conflicts with other work."""
    found = landing_state.prerequisite_warnings(view, task)
    if may_collide(view, task):
        found += forecast.warnings(view, task)
    return found


@query
def start_reading_worktree(view: View) -> None:
    """Inside `working_tree.caching`, start the `git status` that `new_warnings` will need, in the background."""
    task = lookup.held(view)
    if task is None or task.get("branch") != view.repo.branch or not may_collide(view, task):
        return
    # On the trunk, a task answers only for the files that it names.
    targets = ["**"] if branch_names.is_topic(view.repo.branch) else files_named_by(task)
    if targets:
        working_tree.start_status(view.repo, targets)


@query
def new_warnings(view: View) -> list[str]:
    """Return the warnings about the caller's task that no hook has given it yet."""
    task = lookup.held(view)
    if task is None or not may_collide(view, task):
        return []
    warnings = code_warnings(view, task)
    key = f"{view.me} {task['task_id']}"
    with view.local.edit(_GIVEN) as given:
        earlier = given.pop(key, [])
        given[key] = warnings
    return [each for each in warnings if each not in earlier]


@query
def task_being_fixed(view: View, files: list[str]) -> Task | None:
    """Return the caller's completed, unlanded task that a commit of these files on this branch belongs to."""
    candidates = landing_state.own_unlanded_on_branch(view)
    active = lookup.active(view)
    works_elsewhere = (
        active
        and branch_names.is_topic(active.get("branch"))
        and not branch_names.belongs(active, view.repo.branch)
    )
    if active is None or works_elsewhere:
        touched = (
            each for each in candidates if each["landing"] or set(files) & set(landing_state.files_of(each))
        )
        return next(touched, None)
    # The caller has gone on to another task here, so the commit must hold nothing but the earlier task's files.
    targets = active["target_files"]
    if not files or not targets or any(path_patterns.any_covers(targets, name) for name in files):
        return None
    return next((each for each in candidates if set(files) <= set(landing_state.files_of(each))), None)


@write("task.mend")
def tell_holders(tx: Transaction, task_id: str, files: list[str]) -> None:
    """Tell the agents who now hold these files that an unlanded task has changed them again."""
    guards = leases.Guards(each for each in leases.guards(tx, files) if not tx.is_me(each.agent_id))
    owners = {name: guards.owner(name) for name in files}
    for holder in guards:
        theirs = [name for name, owner in owners.items() if owner and owner.task is holder.task]
        if theirs:
            tx.did(f"mends {task_id}")
            message = (
                f"{tx.me} changed {text.list_first(theirs)} again, "
                f"for the unlanded {task_id}. To get that: git merge {tx.repo.branch}"
            )
            messages.notify(tx, holder.agent_id, message, holder.task["task_id"], "warn")
