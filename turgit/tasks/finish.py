"""Completing, releasing, cancelling and reopening tasks."""

from __future__ import annotations

import os

from turgit import text
from turgit.errors import NotAllowedError
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.landing import UNLANDED
from turgit.model.task import (
    CANCELLED,
    COMPLETED,
    PENDING,
    TASK,
    Completion,
    Task,
    completion_of,
    files_named_by,
    landing_of,
    open_handover,
    with_former_head,
    with_landing,
)
from turgit.privacy import secrets
from turgit.store.operation import Reach, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import (
    concerns,
    evidence,
    lookup,
    reviews,
    summaries,
    tool_outputs,
    transitions,
    unfinished_work,
)
from turgit.tasks.claims import permissions
from turgit.tasks.commits import branch_names, landing_state, own_commits, task_worktree
from turgit.tasks.dependencies import dependencies, epics
from turgit.tasks.handover import takeover


@write("task.complete", Reach.SOON, reads_worktree=True)
def complete(
    tx: Transaction,
    *,
    task_id: str | None = None,
    summary: str | None = None,
    force: bool = False,
    if_version: int | None = None,
) -> Task:
    """Finish your task. Any baseline must have passed."""
    task = permissions.authorize_change(
        tx, lookup.named_or_active(tx, task_id), "complete", force, if_version
    )
    task = permissions.require_lease(tx, task, force)
    transitions.require(tx, task, "complete")
    if not force:
        evidence.require(tx, task)
    if tx.caller.assignment:
        unfinished_work.require_none(tx, task)
    still_open = [str(item["id"]) for item in task["work_items"] if not item["done"]]
    if still_open:
        tx.warn(
            f"{task['task_id']} has {text.plural(len(still_open), 'open item')}: {text.list_first(still_open, 10)}"
        )
    if parts := epics.open_parts(tx, task):
        tx.warn(f"{task['task_id']} has open parts: {text.list_first(parts, 10)}")
    if not force:
        task_worktree.require_finished(tx, task)
    followed, branch, head = _follow_code(tx, task)
    if head and branch_names.is_topic(task.get("branch")):
        unfinished_work.check_other_branches(tx, task, branch, head)
    task, summary = summaries.completed_with(
        takeover.as_completed(tx, followed, head), (summary or "").strip()
    )
    task = landing_state.with_started_on(tx, task)
    completion: Completion = {"agent_id": tx.me, "at": tx.stamp, "branch": branch, "head": head}
    if summary:
        completion["summary"] = summary
    if force:
        completion["forced"] = True
    task = {**task, "status": COMPLETED, "completion": completion, "last_holder": None, "landing": None}
    place = _worktree_with_files(tx, task, branch)
    if place:
        working_tree.start_status(place, files_named_by(task))
    with concerns.prefetching(tx, head):
        task["landing"] = work = landing_state.compute_landing(tx, task)
    completion["uncommitted"] = left = _uncommitted_files(place, task) if place else []
    if left:
        tx.warn(
            f"{task['task_id']} has uncommitted changes in {text.list_first(left)}. "
            "Commit them now, and they still belong to it"
        )
    if work and work["state"] != UNLANDED:
        if tx.caller.assignment:  # the git gates were off, or were skipped
            raise NotAllowedError(
                f"the commits of {task['task_id']} are on the trunk already, and no landing has checked them",
                'leave the trunk as it is, and tell a person: tur task ask "My commits are on the trunk. Keep them?"',
                task_id=task["task_id"],
            )
        work["landed_at"] = tx.stamp
    elif work:
        warn_if_unpushed(tx, task, work["head"], branch)
    task["landing"] = concerns.at_completion(tx, task)
    return _save_and_update_dependents(tx, task, "completes")


def _follow_code(tx: Transaction, task: Task) -> tuple[Task, str | None, str | None]:
    """Return the task with the branch that its code is on now, that branch, and its last commit."""
    moved = task_worktree.locate(tx, task)
    if moved:
        tx.afterwards.append(lambda: task_worktree.attach(moved))
        return task | {"branch": moved.branch or task.get("branch")}, moved.branch, moved.head
    # It may be completed from another worktree than the one with its branch.
    elsewhere = task.get("branch") != tx.repo.branch and branch_names.is_topic(task.get("branch"))
    tip = own_commits.branches(tx).local(task.get("branch")) if elsewhere else None
    return (task, task.get("branch"), tip) if tip else (task, tx.repo.branch, tx.repo.head)


def _worktree_with_files(view: View, task: Task, branch: str | None) -> Repo | None:
    """Return the worktree that has this branch, or None if no uncommitted file there would count as the task's."""
    own_worktree = task_worktree.made_for(view, task)
    if not (files_named_by(task) or own_worktree or branch_names.contains_task_id(branch, task["task_id"])):
        return None
    if own_worktree and own_worktree.branch == branch != view.repo.branch:
        return own_worktree
    return working_tree.open_for_branch(view.repo, branch) or own_worktree


def _uncommitted_files(repo: Repo, task: Task) -> list[str]:
    """Return the task's uncommitted files in a worktree, except a check's output."""
    named = files_named_by(task)
    changed = (each.path for each in working_tree.uncommitted(repo, named))
    own = [name for name in changed if not named or path_patterns.any_covers(named, name)]
    present = {name: tool_outputs.signature(os.path.join(repo.root, name)) for name in own}
    edited = tool_outputs.changed(tool_outputs.outputs(repo), present) if own else []
    return [text.printable(name) for name in edited[:200]]


def warn_if_unpushed(view: View, task: Task, head: str | None, branch: str | None) -> None:
    """Warn if the state is shared with other clones, but `head` is on no remote."""
    if not (head and view.context.is_shared()):
        return
    unpushed = _unpushed(view, head)
    if not unpushed:
        return
    message = f"the commits of {task['task_id']} are on no remote, so other clones can't get them"
    others = _beneath(view, task, head, branch, unpushed)
    if others:
        message += (
            f". A push would also publish {text.plural(len(others), 'commit')} from outside the task: "
            f"{text.list_first(others, 5)}. Only if that may be public"
        )
    view.warn(f"{message}: git push origin {branch or 'HEAD'}")


def _unpushed(view: View, *revisions: str) -> dict[str, str]:
    """Return the commits that no remote has, each with its short id and subject."""
    flags = ("--no-show-signature", "--ignore-missing", "-z", "--format=%H %h (%s)")
    listing = view.repo.run("log", *flags, *revisions, "--not", "--remotes", "--").fields()
    return dict(line.partition(" ")[::2] for line in listing)


def _beneath(view: View, task: Task, head: str, branch: str | None, unpushed: dict[str, str]) -> list[str]:
    """Describe the unpushed commits that are not the task's: those before its work, and those of the local trunk."""
    refs = own_commits.branches(view)
    work = own_commits.own_work(view, task, head) or own_commits.work_on_trunk(view, task, head)
    tips: list[str | None] = [work.base if work else head]
    if branch != refs.trunk:
        tips.append(refs.local(refs.trunk))
    starts = [tip for tip in tips if tip]
    if not starts:
        return []
    not_its_own = ("--no-merges", "--invert-grep", "--basic-regexp", f"--grep=^Tur-Task: {task['task_id']}$")
    others = _unpushed(view, *not_its_own, *starts)
    return [text.printable(secrets.mask(others[commit])[0]) for commit in others if commit in unpushed]


@write("task.release", Reach.SOON)
def release(
    tx: Transaction, *, task_id: str | None = None, force: bool = False, if_version: int | None = None
) -> Task:
    """Give a task back, so that anyone may claim it."""
    task = lookup.named_or_active(tx, task_id)
    was_mine = any(other["task_id"] == task["task_id"] for other in lookup.lapsed(tx))
    task = permissions.authorize_change(tx, task, "release", force, if_version, resume=False)
    in_charge = tx.caller.in_charge
    if not (was_mine or (in_charge and task["last_holder"])):
        transitions.require(tx, task, "release")
        packet = open_handover(task)
        may_withdraw = packet and (force or in_charge or tx.is_me(packet["from"]))
        if not may_withdraw:
            permissions.require_lease(tx, task)
    return _save_and_update_dependents(
        tx, _without_holder(tx, takeover.with_earlier_work(tx, task)), "releases"
    )


@write("task.cancel", Reach.SOON)
def cancel(
    tx: Transaction, *, task_id: str | None = None, force: bool = False, if_version: int | None = None
) -> Task:
    """Drop a task. It no longer blocks others."""
    task = permissions.authorize_change(
        tx, lookup.named_or_active(tx, task_id), "cancel", force, if_version, resume=False
    )
    transitions.require(tx, task, "cancel")
    tip = (
        own_commits.branches(tx).local(task["branch"]) if branch_names.is_topic(task.get("branch")) else None
    )
    work = tip and own_commits.own_work(tx, task, tip)
    if work:
        task = with_former_head(task, work.head)
    return _save_and_update_dependents(tx, {**_without_holder(tx, task), "status": CANCELLED}, "cancels")


@write("task.reopen", Reach.SOON)
def reopen(
    tx: Transaction, *, task_id: str | None = None, note: str = "", if_version: int | None = None
) -> Task:
    """Make a completed or cancelled task pending. With no id, the one that you completed last.

    The note reaches the next agent.
    """
    finished = tx.scan(TASK, finished_by=tx.me) if task_id is None else ()
    task = max(finished, key=lambda each: completion_of(each).get("at", ""), default=None)
    task = task or lookup.named_or_active(tx, task_id)
    tx.require_version(task, if_version, task["task_id"])
    transitions.require(tx, task, "reopen")
    (task,) = landing_state.current(tx, [task])
    task = with_landing(reviews.with_reopening(tx, summaries.with_summary_kept(task), note), None)
    task = _save_and_update_dependents(tx, _as_pending(tx, task), "reopens")
    _reopen_parents(tx, task)
    return lookup.get(tx, task["task_id"])


def _as_pending(tx: Transaction, task: Task) -> Task:
    return {**_without_holder(tx, task), "status": PENDING, "completion": None}


def _reopen_parents(tx: Transaction, task: Task) -> None:
    """Reopen the tasks above a reopened part that were completed only because their parts were."""
    for parent in epics.ancestors(tx, task):
        work = landing_of(parent)
        if parent["status"] != COMPLETED or epics.has_own_work(parent) or (work and work["files"]):
            return
        parent = with_landing(_as_pending(tx, parent), None)
        if not branch_names.contains_task_id(parent.get("branch"), parent["task_id"]):
            parent.pop("branch", None)  # it is only where the parent was completed, and holds no work of it
        summary = f"{parent['task_id']} is open again, since a part of it is"
        dependencies.update_dependents(tx, transitions.save(tx, parent, summary, follows=True))


def _without_holder(tx: Transaction, task: Task) -> Task:
    return {
        **transitions.with_packet_closed(tx, task, "withdrawn"),
        "manifestation": None,
        "last_holder": None,
    }


def _save_and_update_dependents(tx: Transaction, task: Task, verb: str) -> Task:
    task = transitions.save(tx, task, f"{verb} {task['task_id']}")
    dependencies.update_dependents(tx, task)
    return task
