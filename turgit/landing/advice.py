"""What an agent at work should hear about the code: work that it lacks, and conflicts that are coming."""

from __future__ import annotations

from typing import TYPE_CHECKING

from turgit import text
from turgit.model.task import TASK, UNLANDED, Task
from turgit.store.operation import query, write
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import leases
from turgit.tasks.commits import branch_names

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_RECORD = "advised"


def may_collide(view: View, task: Task) -> bool:
    """A look at the index alone, which spares a team that works on one branch the cost of asking git."""
    if branch_names.is_topic(task.get("branch")) or view.last(TASK, landing=UNLANDED):
        return True
    return any(branch_names.is_topic(other.get("branch")) for other in leases.claimed(view))


def on_code(view: View, task: Task) -> list[str]:
    from turgit.tasks.dependencies import dependencies

    found = dependencies.warnings(view, task)
    if may_collide(view, task):
        from turgit.landing import forecast

        found += forecast.warnings(view, task)
    return found


@query
def news(view: View) -> list[str]:
    """The advice on the caller's task that no hook has given it yet."""
    task = lookup.held(view)
    if task is None or not may_collide(view, task):
        return []
    found, key = on_code(view, task), f"{view.me} {task['task_id']}"
    with view.local.edit(_RECORD, most=100) as record:
        told, record[key] = record.pop(key, []), found
    return [each for each in found if each not in told]


@query
def mended_task(view: View, files: list[str]) -> Task | None:
    """The caller's unlanded task that a commit of these files on this branch belongs to, if it does."""
    from turgit.tasks.commits import landing_state

    held, own = lookup.active(view), landing_state.owning_this_branch(view)
    if held is None or (
        not branch_names.belongs(held, view.repo.branch) and branch_names.is_topic(held.get("branch"))
    ):
        return next(
            (task for task in own if task["landing"] or set(files) & set(landing_state.files_of(task))), None
        )
    # It has gone on to another task here, so only a commit of nothing but the earlier one's files is a mending.
    from turgit.git import path_patterns

    if (
        any(path_patterns.any_covers(held["target_files"], name) for name in files)
        or not held["target_files"]
    ):
        return None
    return next((task for task in own if files and set(files) <= set(landing_state.files_of(task))), None)


@write("task.mend")
def tell_holders(tx: Transaction, task_id: str, files: list[str]) -> None:
    """Whoever now holds a file of an unlanded task must learn that it changes again."""
    from turgit.team import messages

    guards = leases.Guards(each for each in leases.guards(tx, files) if not tx.is_me(each.agent_id))
    owners = {name: owner.task for name in files if (owner := guards.owner(name))}
    for holder in guards:
        if theirs := [name for name, task in owners.items() if task is holder.task]:
            tx.did(f"mends {task_id}")
            words = (
                f"{tx.me} changed {text.some(theirs)} again, "
                f"for the unlanded {task_id}. To get that: git merge {tx.repo.branch}"
            )
            messages.notify(tx, holder.agent_id, words, holder.task["task_id"], "warn")
