"""Keeps other tasks' withdrawn work out of a pull request, as `withdrawn_work` keeps it out of a landing.

The forge merges whatever the branch contains, so that work must be taken out of the branch itself before it is pushed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from turgit import text
from turgit.errors import LandingError
from turgit.git import merging
from turgit.landing import commits, withdrawn_work
from turgit.landing.pull_requests import stack
from turgit.model.landing import is_approved
from turgit.model.review import Concern
from turgit.model.task import TASK, Task, landing_of
from turgit.store.operation import Reach, WorkspaceProtocol, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup, reviews
from turgit.tasks.commits import landing_state


class Cleaned(NamedTuple):
    """The result of taking withdrawn work out of a task's branch."""

    head: str | None = None
    """The task's work on top of its base, or None if nothing was taken out."""
    concerns: Sequence[Concern] = ()
    """Has one if some of the withdrawn work could not be taken out."""
    owners: str = ""
    """The tasks whose withdrawn work was looked for."""


@query
def take_out(view: View, task: Task, placement: stack.Placement, head: str, may_rewrite: bool) -> Cleaned:
    """Write a commit with the task's work and without the withdrawn work that `head` has. No branch is moved.

    The commit replaces the task's own. Unless `may_rewrite` is set, it is added on top of them instead.
    """
    repo = view.repo
    withdrawn = landing_state.withdrawn_beneath(view, task)
    if not withdrawn:
        return Cleaned()
    onto = stack.with_needed_trunk(repo, task, placement, head, view.me)
    separator = withdrawn_work.Separator(repo, onto, *withdrawn_work.find(view, withdrawn, onto))
    has_base = repo.is_ancestor(onto, head)
    # A move leaves the borrowed commits out, except where it has nothing to merge and may not rewrite.
    left_out = [] if has_base and not may_rewrite else placement.borrowed
    ours = merging.with_extra_parents(repo, onto, left_out)
    merged = merging.merge(repo, ours, head)
    own = commits.listed(repo, head, [onto, placement.trunk_tip, *placement.borrowed])
    is_in_content = separator.is_in_any(own) if merged.conflicts else not separator.is_clean(merged)
    if not (is_in_content or (may_rewrite and separator.is_in_any(own))):
        return Cleaned(concerns=separator.doubts(task["task_id"], merged.tree))

    separated = separator.separate(task["task_id"], ours, head, ())
    if separated.merged.conflicts:
        raise stack.conflict_error(repo, task, placement.base, separated.merged.conflicts)
    tree = separated.merged.tree
    concerns = [*separated.concerns, *separator.doubts(task["task_id"], tree)]
    if separated.concerns and tree == merged.tree:
        return Cleaned(concerns=concerns)
    owners = text.list_first(list(dict.fromkeys(other["task_id"] for other, _ in withdrawn)))
    if may_rewrite:
        cleaned = commits.Writer(repo, task, view.me).squash(tree, onto, own)
    else:
        parents = [head] if has_base else [head, onto]
        cleaned = merging.commit(repo, tree, parents, f"Remove the withdrawn code of {owners}\n", view.me)
    return Cleaned(cleaned, concerns, owners)


def require_approval(ws: WorkspaceProtocol, task: Task, concerns: Sequence[Concern]) -> None:
    """Raise `LandingError`, and hold the task for a review, unless these concerns have been approved."""
    waiting = [each for each in concerns if not _is_approved(task, each)]
    if not waiting:
        return
    task_id = task["task_id"]
    message = f"{task_id} needs an approval: {'; and '.join(each['summary'] for each in waiting)}"
    hint = f"someone other than its author runs: tur task diff {task_id}; tur task review {task_id} --approve"
    if landing_of(task):
        ws.run(_hold, task, waiting, message)
    else:
        hint = f"remove that code, or complete {task_id} so that it can be approved"
    raise LandingError(message, hint, task_id=task_id, concerns=[each["kind"] for each in waiting])


def _is_approved(task: Task, concern: Concern) -> bool:
    """Return whether a concern was approved for the task's commits, also if publishing has moved them since."""
    work = landing_of(task)
    if work is None:
        return False
    published = task.get("pull_request")
    heads = [work["head"], *(published["heads"] if published and work["head"] in published["heads"] else ())]
    return is_approved(concern, work) or any(
        each["head"] in heads and is_approved(concern, work | {"head": each["head"], "review": each})
        for each in reviews.since_completion(task)
    )


@write("task.publish", Reach.SOON)
def _hold(tx: Transaction, seen: Task, concerns: list[Concern], message: str) -> None:
    """Store the concerns with the task's commits, so that the report lists them and an approval can cover them."""
    task_id = seen["task_id"]
    (task,) = landing_state.current(tx, [lookup.get(tx, task_id)])
    work = landing_of(task)
    if work is None or work["head"] != reviews.head_of(seen):
        return
    stored = work.get("concerns", [])
    new = [each for each in concerns if each not in stored]
    if new:
        tx.did(f"holds {task_id}", task_id)
        held = work | {"concerns": [*stored, *new], "stage": "held", "error": tx.masked(message)}
        tx.put(TASK, task | {"landing": held})
