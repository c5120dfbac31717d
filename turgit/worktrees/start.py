"""`tur task start`: the claim, the branch and the worktree in one step, on top of the work that the task needs."""

from __future__ import annotations

import os
from typing import NamedTuple, Unpack

from turgit import git, log, text
from turgit.errors import LandingError, TurError
from turgit.git import Repo, transfers, working_tree
from turgit.model.results import Started
from turgit.model.task import BLOCKED, TASK, Task, holder_id, open_handover
from turgit.store import worktree_records
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.tasks import lookup, readiness, transitions
from turgit.tasks.claims import claims
from turgit.tasks.commits import branch_names, landing_state, own_commits, task_worktree
from turgit.tasks.dependencies import dependencies
from turgit.tasks.fields import Fields
from turgit.worktrees import (
    checkout,
    installation,
    pushed_work,
    removal,
    settings,
    submodules,
    task_branch,
    uncommitted_work,
)
from turgit.worktrees.environment import Environment


class Claimed(NamedTuple):
    """A task just after it was claimed, and as it was before."""

    task: Task
    before: Task | None


@procedure
def start(
    ws: WorkspaceProtocol,
    *,
    task_id: str | None = None,
    title: str | None = None,
    path: str | None = None,
    trust: bool = False,
    **fields: Unpack[Fields],
) -> Started | None:
    """Claim a task (by default the best ready one) and get a worktree for it. Work there.

    The worktree has the code that the task needs. It is safe to repeat, and continues work that was begun.
    """
    prepare(ws, trust)
    with working_tree.caching():
        if task_id or title:
            ws.run(claims.prefetch_files, task_id, fields)
        else:
            ws.run(readiness.prefetch_files, 1)
        claimed = ws.run(take, task_id, title, fields)
    started = claimed and open_worktree(ws, claimed, path, trust)
    removal.remove_landed(ws, keep=ws.repo.root)
    return started


def prepare(ws: WorkspaceProtocol, trust: bool) -> None:
    """Check that tasks can be started in this clone, and fetch the trunk."""
    refs = ws.run(query(own_commits.branches))
    trunk = refs.require_trunk()
    worktree_settings = ws.run(settings.read)
    settings.require_trusted_setup(ws.store.local, worktree_settings, trust, "tur task start")
    checkout.repair_moved(ws.repo, ws.store.local, worktree_settings)
    if refs.on_remote(trunk):
        why = transfers.fetch(refs, trunk, ws.run(query(lambda view: view.setting("sync.timeout"))))
        if why:
            ws.warn(
                f"can't fetch {trunk}, so the branch starts from what this clone has: {text.one_line(why, 200)}"
            )


def open_worktree(
    ws: WorkspaceProtocol, claimed: Claimed, path: str | None, trust: bool, will_push: bool = False
) -> Started:
    """Give a task that was just claimed its worktree. A failure gives the claim back."""
    task, before = claimed
    try:
        ws.run(pushed_work.catch_up, task, before)
        with ws.store.local.lock("starting", settings.GIT_TIMEOUT_SECONDS):
            place = _provide(ws, task, before, path, will_push)
        set_up(ws, place, trust)
        there = ws.move_to(place)
        command = task_worktree.unfinished_command(there.repo)
        if command:
            ws.warn(f"`git {command}` is unfinished in {place}: {task_worktree.how_to_finish(command)}")
        else:
            uncommitted_work.bring(ws, there, task, before)
    except (TurError, OSError):
        with log.ignoring(TurError):
            ws.run(give_back, task["task_id"], before)
        raise
    there.run(query(dependencies.warn_of_missing_work), task)
    return {**task, **there.run(query(lookup.get), task["task_id"]), "worktree": place}


@write("task.start", Reach.FIRST, begins_work=True)
def take(tx: Transaction, task_id: str | None, title: str | None, fields: Fields) -> Claimed | None:
    """Claim the named task, or else the one that the caller holds, or else the best ready one."""
    landing_state.record(tx)
    held = lookup.active(tx)
    if task_id is None and held and held["status"] != BLOCKED and title in (None, held["title"]):
        task_id = held["task_id"]  # or a repeat would take a second task
    elif task_id is None and title is None:
        best = readiness.next_task(tx)
        if best is None:
            return None
        task_id = best["task_id"]
    task_id = tx.new_id(TASK, "t-", 6) if task_id is None else task_id
    before = tx.get(TASK, task_id)
    task = claims.create_or_claim(
        tx, before, task_id, title, fields, branch=lambda task: task_branch.name_for(tx, task, before)
    )
    return Claimed(task, before)


def _provide(
    ws: WorkspaceProtocol, task: Task, before: Task | None, wanted: str | None, will_push: bool
) -> str:
    """Return the path of the task's worktree, creating it if needed."""
    branch = task["branch"] or ""
    local = ws.store.local
    left = ws.run(query(task_worktree.made_for), task) if before else None
    if left and left.branch != branch and not working_tree.open_for_branch(ws.repo, branch):
        _return_to_branch(ws, left, task, before)
        return left.root
    checkouts = working_tree.checkouts(ws.repo)
    in_use = [
        each.path
        for each in checkouts
        if each.branch == branch and working_tree.open_worktree(ws.repo, each.path)
    ]
    unfinished = [
        path
        for path, each in worktree_records.read_all(local).items()
        if each.get("branch") == branch and each.get("stage") != "ready"
    ]
    asked = [os.path.realpath(os.path.join(ws.repo.cwd, os.path.expanduser(wanted)))] if wanted else []
    candidates = [*in_use, *asked, *unfinished]
    path = (
        candidates[0]
        if candidates
        else checkout.default_path(ws.repo, ws.run(settings.read), branch_names.safe_name(task))
    )
    if asked and path != asked[0]:
        ws.warn(f"{task['task_id']} has a worktree already, so it goes on in {path}")
    if in_use and path == checkouts[0].path:
        return path  # the user's own checkout, which is used as it is

    occupant = None if in_use else working_tree.open_worktree(ws.repo, path)
    if occupant:
        message = f"{path} is the worktree of {occupant.branch or 'other work'}"
        raise LandingError(
            message, f"choose another place: tur task start {task['task_id']} --path DIR", path=path
        )
    commit = (
        ws.repo.commit_of(f"refs/heads/{branch}")
        or ws.run(pushed_work.backed_up_commit, task, before)
        or ws.run(task_branch.first_commit, task, before, will_push)
    )
    checkout.create(ws.repo, local, path, branch, commit, task["task_id"])
    return path


def _return_to_branch(ws: WorkspaceProtocol, there: Repo, task: Task, before: Task | None) -> None:
    """Put a task's worktree back on the task's branch, unless an unfinished rebase will do that."""
    if task_worktree.unfinished_command(there):
        return
    branch = task["branch"] or ""
    moved = before and ws.run(query(task_worktree.locate), before)
    if moved:
        task_worktree.attach(moved)
        return
    target = [branch]
    if not ws.repo.commit_of(f"refs/heads/{branch}"):
        target = ["--no-track", "--create", branch, ws.run(task_branch.first_commit, task, before, False)]
    switched = there.run(*git.NO_HOOKS, "switch", "--quiet", *target, timeout=settings.GIT_TIMEOUT_SECONDS)
    if not switched.ok:
        raise LandingError(
            f"{there.root} has left {branch}, and git can't switch back: {text.one_line(switched.error, 300)}",
            "commit or discard the changes there, and run this again",
            path=there.root,
        )
    ws.repo.refresh()


def set_up(ws: WorkspaceProtocol, path: str, trust: bool) -> None:
    """Give a new worktree its submodules, copies and environment. A detected install is left for later."""
    record = worktree_records.get(ws.store.local, path)
    there = working_tree.open_worktree(ws.repo, path)
    if not record or there is None:
        return
    environment = Environment(ws, there)
    if record.get("stage") != "ready":
        main_checkout = environment.machine.main_checkout
        problem = None if record.get("adopted") else submodules.check_out(there, main_checkout)
        if problem:
            ws.warn(problem)
        with environment.recording_outputs():
            environment.copy_files()
        try:
            installation.isolate(environment)
        except LandingError as error:
            ws.warn(error.message)
    if environment.settings.setup:
        failure = installation.ensure_installed(environment, trust, "tur task start")
        if failure:
            raise LandingError(
                failure.message, f"{failure.hint}; then run this again", command=failure.command
            )
    worktree_records.update(ws.store.local, path, stage="ready")


@write("task.release", Reach.SOON)
def give_back(tx: Transaction, task_id: str, before: Task | None) -> None:
    """Undo the claim, unless the caller had it before."""
    task = lookup.get(tx, task_id)
    if tx.is_me(holder_id(task)) and not tx.is_me(holder_id(before)):
        task = task | {"manifestation": None, "branch": before and before.get("branch")}
        if before and open_handover(before):
            task["handover"] = before["handover"]
        transitions.save(tx, task, f"releases {task_id}, which could not be started")
