"""Chooses a task's branch, and the commit that a new branch starts from."""

from __future__ import annotations

import re
from typing import NamedTuple

from turgit import text
from turgit.errors import DependencyError, LandingError
from turgit.git import merging, transfers
from turgit.model.landing import Landing
from turgit.model.task import TASK, Task, landing_of
from turgit.store import worktree_records
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.commits import branch_names, fetching, landing_state, own_commits, progress, task_worktree
from turgit.tasks.dependencies import epics
from turgit.tasks.handover import takeover
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS


class _Obstacle(NamedTuple):
    """Why a new branch can't include an earlier task's unlanded work."""

    problem: str
    hint: str
    files: list[str]


def name_for(view: View, task: Task, before: Task | None) -> str:
    """Return the branch on which the task was begun, if that is its own, or else the name for a new branch."""
    refs = own_commits.branches(view)
    moved = before and task_worktree.locate(view, before)
    if moved and moved.branch:
        return moved.branch
    begun_on = before.get("branch") if before else None
    work = takeover.latest(task)
    if (
        work
        and branch_names.is_topic(work["branch"])
        and not progress.commits(view, task, refs.local(begun_on))
    ):
        begun_on = work[
            "branch"
        ]  # a claim from another branch has moved the task, and nothing was done there
    if begun_on and begun_on != refs.trunk and _is_own_branch(view, task, begun_on):
        return begun_on

    name = view.setting("worktree.branch").replace("{id}", branch_names.safe_name(task))
    parts = name.split("/")
    prefixes = ["/".join(parts[:count]) for count in range(1, len(parts))]
    # git can't have both a branch `task` and a branch `task/ID`.
    if any(refs.local(prefix) or refs.on_remote(prefix) for prefix in prefixes):
        return name.replace("/", "-")
    return name


@query
def is_own_name(view: View, task: Task, branch: str) -> bool:
    """Return whether a branch has the name that turgit gives the task's, and so may be rewritten."""
    name = view.setting("worktree.branch").replace("{id}", branch_names.safe_name(task))
    return branch in (name, name.replace("/", "-"))


def _is_own_branch(view: View, task: Task, branch: str) -> bool:
    """Return whether a branch is named after the task, or is a topic branch that no other task uses."""
    if not branch_names.is_topic(branch) or not view.repo.run("check-ref-format", "--branch", branch).ok:
        return False
    unlanded = [each for each in landing_state.unlanded(view) if each.get("branch") == branch]
    users = {each["task_id"] for each in (*view.scan(TASK, branch=branch), *unlanded)}
    return users <= {task["task_id"]} or branch_names.contains_task_id(branch, task["task_id"])


@query
def first_commit(view: View, task: Task, before: Task | None, will_push: bool) -> str:
    """Return the commit for a new branch: the task's own earlier work, or the trunk with the work that it needs."""
    commit = trunk_with_landed_work(view, will_push)
    earlier = _own_earlier_commit(view, task, before, commit)
    if earlier:
        return earlier
    for other in landing_state.taken_off(view):
        if epics.needs(view, task, other):
            name = other["task_id"]
            raise DependencyError(
                f"{task['task_id']} waits for {name}, whose work a revert or a reset has taken off the trunk",
                f"see: tur task show {name}",
                task_id=task["task_id"],
                waits_for=[name],
            )
    for other in landing_state.earlier_work(view, task):
        work = landing_of(other)
        assert work is not None
        result = _with_unlanded_work(view, task, commit, other, work)
        if isinstance(result, str):
            commit = result
        elif epics.needs(view, task, other):
            message = f"{task['task_id']} needs {other['task_id']}, but {result.problem}"
            raise LandingError(
                message, result.hint, task_id=task["task_id"], other=other["task_id"], files=result.files
            )
        else:
            view.warn(f"{result.problem}, so {task['task_id']} starts without it; {result.hint}")
    return commit


def trunk_with_landed_work(view: View, will_push: bool) -> str:
    """Return a commit of the trunk that has every landed task, where the local and the remote trunk differ.

    Work that will be pushed starts without a person's unpushed commits, so that it can't publish them.
    """
    refs = own_commits.branches(view)
    name = refs.require_trunk()
    newest = refs.newest(name) or ""
    on_remote = refs.on_remote(name)
    if on_remote is None or on_remote == newest:
        return newest

    def has_tasks(tip: str, other: str) -> bool:
        return bool(
            view.repo.run(
                "rev-list", "-1", "--grep=^Tur-Task: ", "--grep=^Tur-Revert: ", tip, f"^{other}", "--"
            ).text
        )

    if will_push and not has_tasks(newest, on_remote):
        return on_remote
    if not has_tasks(on_remote, newest):
        return newest
    merged = merging.merge(view.repo, newest, on_remote)
    if merged.conflicts:
        return on_remote
    return merging.commit(
        view.repo, merged.tree, [newest, on_remote], f"Merge {refs.remote}/{name}\n", view.me
    )


def _own_earlier_commit(view: View, task: Task, before: Task | None, trunk: str) -> str | None:
    """Return where the task's earlier work ends: on the remote, in a handover, or under a snapshot."""
    refs = own_commits.branches(view)
    pushed = None
    if before and before.get("branch") == task["branch"] and refs.remote:
        transfers.fetch(refs, task["branch"] or "", view.setting("sync.timeout"))
        pushed = refs.again().on_remote(task["branch"])
    handover = before["handover"] if before else None
    head = handover.get("head") if handover else None
    if handover and head and not _has_landed(view, task, head):
        if not fetching.fetch_commit(view, task, head, handover.get("branch")):
            message = f"the commits of {task['task_id']} ({head[:10]}) are not in this clone"
            hint = f"ask {handover['from']} to push it: git push origin {handover.get('branch')}"
            raise LandingError(message, hint, task_id=task["task_id"])
        # Carried changes only fit the commit that they were made on.
        if handover.get("changes") or not view.repo.is_ancestor(head, pushed or trunk):
            return head
    if pushed and pushed != trunk:
        return pushed
    return _base_of_left_work(view, task, trunk)


def _base_of_left_work(view: View, task: Task, trunk: str) -> str | None:
    """Return the commit that an earlier holder's work needs under it, or None if the trunk will do."""
    work = takeover.latest(task)
    if work:
        base, uncommitted = takeover.uncommitted_work(view, task, work["agent_id"], work["branch"])
    else:
        base, uncommitted = takeover.uncommitted_work(view, task, view.me, task.get("branch"))
    had_branch = any(
        each.get("task_id") == task["task_id"] and each.get("stage") == "ready"
        for each in worktree_records.read_all(view.local).values()
    )
    dangling = _last_dangling_commit(view, task) if had_branch else None
    known = [
        dangling,
        base,
        work and work["commits"] and work["head"],
        *reversed(task.get("former_heads", [])),
    ]
    head = _last_own_commit(view, task, [each for each in known if each])
    if head:
        view.warn(f"{task['task_id']} has no branch here, so it goes on from its commit {head[:10]}")
        return head
    if had_branch:
        view.warn(
            f"the branch of {task['task_id']} was deleted, and no commit of it was found. "
            "If it had any, look for them with: git fsck --lost-found"
        )
    head = base if uncommitted else None
    if not head or not view.repo.commit_of(head):
        return None
    if not view.repo.is_ancestor(head, trunk):
        return head
    changed_since = view.repo.must(
        "diff-tree", "-r", "-z", "--name-only", "--no-renames", head, trunk, "--"
    ).fields()
    return head if {each.path for each in uncommitted} & set(changed_since) else None


def _last_dangling_commit(view: View, task: Task) -> str | None:
    """Return the newest commit with the task's trailer that no branch has any more."""
    flags = ("--connectivity-only", "--no-reflogs", "--no-progress")
    listing = view.repo.run("fsck", *flags, timeout=GIT_TIMEOUT_SECONDS).text
    dangling = re.findall(r"(?m) commit ([0-9a-f]{40,64})$", listing)
    if not dangling:
        return None
    commits = own_commits.log(view, dangling[0], [], "--no-walk", *dangling[1:500])
    own = [each for each in commits if each.task_id == task["task_id"].lower()]
    return max(own, key=lambda each: each.timestamp).id if own else None


def _last_own_commit(view: View, task: Task, known: list[str]) -> str | None:
    """Return the first of these commits that has unlanded work of the task, or a later one that continues it."""
    found = None
    for commit in dict.fromkeys(known):
        is_further = found is None or view.repo.is_ancestor(found, commit)
        if is_further and not _has_landed(view, task, commit) and own_commits.own_work(view, task, commit):
            found = commit
    return found


def _has_landed(view: View, task: Task, commit: str) -> bool:
    """Return whether a commit was, or was replaced by, work that landed before the task was reopened."""
    heads = task.get("former_heads", [])
    for each in task.get("reopenings", ()):
        head = each.get("head", "")
        replaced = heads[: heads.index(head)] if head in heads else []
        if "commit" in each and (commit in replaced or view.repo.is_ancestor(commit, head)):
            return True
    return False


def _with_unlanded_work(view: View, task: Task, commit: str, other: Task, work: Landing) -> str | _Obstacle:
    """Return a commit that has both `commit` and another task's unlanded work, or why there is none."""
    repo = view.repo
    name = other["task_id"]
    head = work["head"]
    if not fetching.fetch_commit(view, other, head):
        problem = f"the commits of {name} ({head[:10]}) are not in this clone"
        return _Obstacle(problem, fetching.how_to_get(other, work["branch"]), work["files"])
    if repo.is_ancestor(head, commit):
        return commit
    if repo.is_ancestor(commit, head):
        return head
    ours = merging.with_extra_parents(
        repo, commit, landing_state.squashed_ancestors(view, other, head, commit)
    )
    merged = merging.merge(repo, ours, head)
    if merged.conflicts:
        problem = f"{name} conflicts with the rest in {text.list_first(merged.conflicts)}"
        return _Obstacle(problem, f"have it fixed and landed first: tur task land {name}", merged.conflicts)
    message = f"Merge {name}, which {task['task_id']} builds on\n"
    return merging.commit(repo, merged.tree, [commit, head], message, view.me)
