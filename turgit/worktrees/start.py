"""`tur task start`: the claim, the branch and the worktree in one step, on top of the work that the task needs."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable
from typing import NamedTuple, Unpack

from turgit import text
from turgit.errors import LandingError, TurError, ValidationError
from turgit.git import merging, path_patterns, transfers, working_tree
from turgit.git.branches import Branches
from turgit.model.results import Started
from turgit.model.task import BLOCKED, TASK, Task, files_named_by, holder_id, landing_of, open_packet
from turgit.store.operation import Reach, WorkspaceProtocol, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import lookup, readiness, transitions
from turgit.tasks.claims import claims
from turgit.tasks.commits import branch_names, landing_state, own_commits, progress
from turgit.tasks.dependencies import dependencies, epics
from turgit.tasks.fields import Fields
from turgit.tasks.handover import receive, takeover
from turgit.tasks.snapshots import file_copies, saved_work, storage
from turgit.worktrees import checkout, records, settings, submodules
from turgit.worktrees.environment import Environment


class Claimed(NamedTuple):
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

    def claim() -> Claimed | None:
        ws.run(claims.look_ahead, task_id, fields) if task_id or title else ws.run(readiness.look_ahead, 1)
        return ws.run(take, task_id, title, fields)

    return start_with(ws, claim, path, trust)


def start_with(
    ws: WorkspaceProtocol, claim: Callable[[], Claimed | None], path: str | None, trust: bool
) -> Started | None:
    """For a caller that has its own way to choose the task."""
    refs, seconds = ws.run(_outlook)
    trunk = refs.require_trunk()
    worktree_settings = ws.run(settings.read)
    settings.require_trusted_setup(ws.store.local, worktree_settings, trust, "tur task start")
    checkout.repair_moved(ws.repo, ws.store.local, worktree_settings)
    if refs.on_remote(trunk) and (why := transfers.fetch(refs, trunk, seconds)):
        ws.warn(
            f"can't fetch {trunk}, so the branch starts from what this clone has: {text.one_line(why, 200)}"
        )
    with working_tree.one_look():
        claimed = claim()
    if claimed is None:
        return None
    task, before = claimed
    try:
        with ws.store.local.lock("starting", settings.GIT_TIMEOUT_SECONDS):
            place = _provide(ws, task, before, path, seconds)
        _set_up(ws, place, trust)
        there = ws.move_to(place)
        _bring_changes(ws, there, task, before)
    except (TurError, OSError):
        with contextlib.suppress(TurError):
            ws.run(give_back, task["task_id"], before)
        raise
    there.run(query(dependencies.warn_of_missing_work), task)
    return {**task, **there.run(query(lookup.get), task["task_id"]), "worktree": place}


@query
def _outlook(view: View) -> tuple[Branches, float]:
    return own_commits.branches(view), view.setting("sync.timeout")


@write("task.start", Reach.FIRST, begins_work=True)
def take(tx: Transaction, task_id: str | None, title: str | None, fields: Fields) -> Claimed | None:
    landing_state.record(tx)
    held = lookup.active(tx)
    if task_id is None and held and held["status"] != BLOCKED and title in (None, held["title"]):
        task_id = held["task_id"]  # or a repeat would take a second task
    elif task_id is None and title is None:
        if (best := readiness.next_task(tx)) is None:
            return None
        task_id = best["task_id"]
    # The branch that the caller is on says nothing about this task.
    task_id = tx.new_id(TASK, "t-", 6) if task_id is None else task_id
    before = tx.get(TASK, task_id)
    task = claims.take_up(tx, before, task_id, title, fields, branch=lambda task: _branch(tx, task, before))
    return Claimed(task, before)


def _branch(view: View, task: Task, before: Task | None) -> str:
    """The branch on which it was begun, if that is its own. Otherwise one that is named after it."""
    begun, refs = before and before.get("branch"), own_commits.branches(view)
    work = takeover.latest(task)
    if work and branch_names.is_topic(work["branch"]) and not progress.commits(view, task, refs.local(begun)):
        begun = work["branch"]  # a claim from another branch has moved the task, and nothing was done there
    others = [
        *view.scan(TASK, branch=begun or ""),
        *(each for each in landing_state.unlanded(view) if each.get("branch") == begun),
    ]
    is_own = all(each["task_id"] == task["task_id"] for each in others) or branch_names.names(
        begun, task["task_id"]
    )
    if (
        begun
        and branch_names.is_topic(begun)
        and begun != refs.trunk
        and is_own
        and view.repo.run("check-ref-format", "--branch", begun).ok
    ):
        return begun
    return _new_branch_name(view, task)


def _new_branch_name(view: View, task: Task) -> str:
    """Return the name that `worktree.branch` gives a task's branch."""
    name: str = view.setting("worktree.branch").replace("{id}", _folder_name(task))
    refs = own_commits.branches(view)
    parts = name.split("/")
    prefixes = ["/".join(parts[:count]) for count in range(1, len(parts))]
    # git can't have both a branch `task` and a branch `task/ID`.
    if any(refs.local(prefix) or refs.on_remote(prefix) for prefix in prefixes):
        return name.replace("/", "-")
    return name


def _folder_name(task: Task) -> str:
    """An id may hold dots where the name of a ref can't."""
    return re.sub(r"^\.|\.(?=\.|$|lock$)", "_", task["task_id"])


def _provide(
    ws: WorkspaceProtocol, task: Task, before: Task | None, wanted: str | None, seconds: float
) -> str:
    """Return the path of the task's worktree, creating it if needed."""
    branch = task["branch"] or ""
    local = ws.store.local
    checkouts = working_tree.checkouts(ws.repo)
    in_use = [
        each.path for each in checkouts if each.branch == branch and working_tree.other(ws.repo, each.path)
    ]
    unfinished = [
        path
        for path, each in records.read_all(local).items()
        if each.get("branch") == branch and each.get("stage") != "ready"
    ]
    asked = [os.path.realpath(os.path.join(ws.repo.cwd, os.path.expanduser(wanted)))] if wanted else []
    candidates = [*in_use, *asked, *unfinished]
    path = (
        candidates[0]
        if candidates
        else checkout.default_path(ws.repo, ws.run(settings.read), _folder_name(task))
    )
    if asked and path != asked[0]:
        ws.warn(f"{task['task_id']} has a worktree already, so it goes on in {path}")
    if in_use and path == checkouts[0].path:
        return path  # the user's own checkout, which is used as it is

    occupant = None if in_use else working_tree.other(ws.repo, path)
    if occupant:
        message = f"{path} is the worktree of {occupant.branch or 'other work'}"
        raise LandingError(
            message, f"choose another place: tur task start {task['task_id']} --path DIR", path=path
        )
    commit = ws.run(_outlook)[0].local(branch) or ws.run(_first_commit, task, before, seconds)
    checkout.create(ws.repo, local, path, branch, commit, task["task_id"])
    return path


def _set_up(ws: WorkspaceProtocol, path: str, trust: bool) -> None:
    """Give a new worktree its submodules, copies and environment. A detected install is left for later."""
    record = records.get(ws.store.local, path)
    there = working_tree.other(ws.repo, path)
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
            environment.isolate()
        except LandingError as error:
            ws.warn(error.message)
    if environment.settings.setup:
        failure = environment.ensure_installed(trust, "tur task start")
        if failure:
            raise LandingError(
                failure.message, f"{failure.hint}; then run this again", command=failure.command
            )
    records.update(ws.store.local, path, stage="ready")


@query
def _first_commit(view: View, task: Task, before: Task | None, seconds: float) -> str:
    """The trunk, with the task's own earlier commits and the unlanded work that it needs."""
    refs, repo, task_id = own_commits.branches(view), view.repo, task["task_id"]
    trunk = commit = _trunk_with_landed_work(view)

    def is_here(head: str, branch: str | None) -> bool:
        return bool(
            repo.commit_of(head)
            or (branch and not transfers.fetch(refs, branch, seconds) and repo.commit_of(head))
        )

    if before and before.get("branch") == task["branch"] and refs.remote:
        transfers.fetch(refs, task["branch"] or "", seconds)
        commit = refs.again().on_remote(task["branch"]) or commit
    packet = before and before["handover"]
    if packet and (head := packet.get("head")):
        if not is_here(head, packet.get("branch")):
            hint = f"ask {packet['from']} to push it: git push origin {packet.get('branch')}"
            raise LandingError(
                f"the commits of {task_id} ({head[:10]}) are not in this clone", hint, task_id=task_id
            )
        # Carried changes only fit the commit that they were made on.
        if packet.get("changes") or not repo.is_ancestor(head, commit):
            return head
    if commit != trunk:
        return commit
    if begun := _begun_on(view, task, trunk):
        return begun

    for other in landing_state.earlier_work(view, task):
        name, work = other["task_id"], landing_of(other)
        assert work is not None
        if not is_here(work["head"], work["branch"]):
            problem = f"the commits of {name} ({work['head'][:10]}) are not in this clone"
            hint, files = f"ask its author to push them: git push origin {work['branch']}", work["files"]
        elif repo.is_ancestor(work["head"], commit):
            continue
        elif repo.is_ancestor(commit, work["head"]):
            commit = work["head"]
            continue
        else:
            ours = merging.having(
                repo, commit, landing_state.squashed_under(view, other, work["head"], commit)
            )
            merged = merging.merge(repo, ours, work["head"])
            if not merged.conflicts:
                commit = merging.commit(
                    repo,
                    merged.tree,
                    [commit, work["head"]],
                    f"Merge {name}, which {task_id} builds on\n",
                    view.me,
                )
                continue
            problem, files = (
                f"{name} conflicts with the rest in {text.some(merged.conflicts)}",
                merged.conflicts,
            )
            hint = f"have it mended and landed first: tur task land {name}"
        if epics.needs(view, task, other):
            raise LandingError(
                f"{task_id} needs {name}, but {problem}", hint, task_id=task_id, other=name, files=files
            )
        view.warn(f"{problem}, so {task_id} starts without it; {hint}")
    return commit


def _trunk_with_landed_work(view: View) -> str:
    """Return the commit for a new branch to start from: the newest trunk, with the tasks that landed on the remote.

    While the local trunk has an unpushed commit, it doesn't follow the landings that are pushed.
    """
    refs = own_commits.branches(view)
    name = refs.require_trunk()
    newest = refs.newest(name) or ""
    on_remote = refs.on_remote(name)
    if on_remote in (None, newest):
        return newest
    assert on_remote is not None
    if not view.repo.run("rev-list", "-1", "--grep=^Tur-Task: ", on_remote, f"^{newest}", "--").text:
        return newest
    merged = merging.merge(view.repo, newest, on_remote)
    if merged.conflicts:
        return on_remote
    message = f"Merge {refs.remote}/{name}\n"
    return merging.commit(view.repo, merged.tree, [newest, on_remote], message, view.me)


def _begun_on(view: View, task: Task, trunk: str) -> str | None:
    """The commit that earlier work on the task needs under it, unless the trunk will do."""
    work = takeover.latest(task)
    agent_id, branch = (work["agent_id"], work["branch"]) if work else (view.me, task.get("branch"))
    base, carried = takeover.left_behind(view, task, agent_id, branch)
    head = work["head"] if work and work["commits"] and work["head"] else base if carried else None
    if not head or not view.repo.commit_of(head):
        return None
    if not view.repo.is_ancestor(head, trunk):
        return head
    moved = view.repo.must("diff-tree", "-r", "-z", "--name-only", "--no-renames", head, trunk, "--").fields()
    return head if {each.path for each in carried} & set(moved) else None


@query
def _restore(view: View, task: Task, is_new_place: bool) -> None:
    """The caller's own last snapshot if it has lost its worktree, or else what the last holder left behind."""
    task_id, work = task["task_id"], takeover.latest(task)
    own = storage.sightings(view.repo, 1, agent_id=view.me, task_id=task_id)
    latest = storage.sightings(view.repo, 1, task_id=task_id)
    has_gone_on = own and own == latest and (work is None or own[0]["branch"] == task["branch"])
    if (has_gone_on or work is None) and not is_new_place:
        return
    agent_id, branch = (
        (work["agent_id"], work["branch"]) if work and not has_gone_on else (view.me, task["branch"])
    )
    try:
        missing = file_copies.to_apply(view.repo, takeover.left_behind(view, task, agent_id, branch)[1], "")
    except ValidationError as error:
        view.warn(
            f"the uncommitted work of {agent_id} is not restored: "
            f"{error.message}. See: tur snapshot list --task {task_id}"
        )
        return
    file_copies.apply(view.repo, missing, "mend that, and run this again")
    if missing:
        view.warn(
            f"restored the uncommitted work of {agent_id}: {text.some([each.path for each in missing], 10)}"
        )
    saved_work.keep(view)


def _bring_changes(ws: WorkspaceProtocol, there: WorkspaceProtocol, task: Task, before: Task | None) -> None:
    """The uncommitted work: what a handover carries, the task left in the caller's worktree, or a snapshot has."""
    is_new_place = records.get(ws.store.local, there.repo.root).get("unused", False)
    changes = task["handover"] and task["handover"].get("changes")
    if changes and not changes.get("applied"):
        there.run(receive.accept, task_id=task["task_id"], apply=True)
    elif (
        before
        and before.get("branch") == ws.repo.branch != task["branch"]
        and ws.repo.worktree
        and is_new_place
        and not changes
    ):
        own = (
            each
            for each in working_tree.uncommitted(ws.repo)
            if path_patterns.any_covers(files_named_by(task), each.path)
        )
        if left := [file_copies.read(ws.repo, each) for each in own if not each.is_submodule]:
            hint = f"commit or discard those in {ws.repo.root}, and run this again"
            file_copies.apply(there.repo, file_copies.to_apply(there.repo, left, hint), hint)
            names = text.some([each.path for each in left])
            ws.warn(
                f"copied the uncommitted {names} to the new worktree. "
                "Discard them here, or they will be in the way of the landing"
            )
    if (
        before
        and (before.get("branch") or task.get("earlier_work"))
        and (not changes or changes.get("applied"))
    ):
        there.run(_restore, task, is_new_place)
    if is_new_place:
        records.update(ws.store.local, there.repo.root, unused=False)


@write("task.release", Reach.SOON)
def give_back(tx: Transaction, task_id: str, before: Task | None) -> None:
    """Undo the claim, unless the caller had it before."""
    task = lookup.get(tx, task_id)
    if tx.is_me(holder_id(task)) and not tx.is_me(holder_id(before)):
        task = task | {"manifestation": None, "branch": before and before.get("branch")}
        if before and open_packet(before):
            task["handover"] = before["handover"]
        transitions.save(tx, task, f"releases {task_id}, which could not be started")
