"""A completed task's `landing`: which commits are its own, and whether they have reached the trunk.

git is the authority. A query works the answer out, and a write such as `wake` records it.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from turgit import text, times
from turgit.git import path_patterns
from turgit.git.branches import Branches
from turgit.model.task import (
    COMPLETED,
    LANDED,
    TASK,
    UNLANDED,
    Landing,
    Task,
    author_of,
    completion_of,
    landing_of,
)
from turgit.store.view import View
from turgit.tasks.commits import own_commits
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_RECORD = "landings"
_CACHED_TASKS = 2000
_MOST_FILES = 2000
AWAITED = "awaited"
"""The tag of a task that was completed with uncommitted changes, whose commit may still come."""


def _described(view: View, task: Task, branch: str | None, work: own_commits.Work) -> Landing:
    from turgit.git import merge_detection

    base = own_commits.net_base(view, work.base, work.head)
    changed = view.repo.must(
        "diff-tree", "-r", "--name-only", "--no-renames", "-z", base, work.head, "--"
    ).fields()
    return {
        "state": UNLANDED,
        "branch": branch,
        "head": work.head,
        "files": [text.printable(name) for name in changed[:_MOST_FILES]],
        "commit": None,
        "error": None,
        "review": None,
        "checks": [],
        "stage": None,
        "base": work.base,
        "patch": merge_detection.patch_id(view.repo, base, work.head),
        "completed_at": completion_of(task).get("at"),
    }


def _first_record(view: View, task: Task) -> Landing | None:
    refs, completion = own_commits.branches(view), completion_of(task)
    branch = completion.get("branch")
    if not (tip := refs.local(branch) or completion.get("head")):
        return None
    if work := own_commits.own_work(view, task, tip):
        return _described(view, task, branch, work)
    work = own_commits.work_on_trunk(view, task, tip)
    return work and _described(view, task, branch, work) | {
        "files": list(map(text.printable, work.files[:_MOST_FILES]))
    }


def _followed(view: View, task: Task, landing: Landing) -> Landing:
    """With the commits that its author has added since."""
    refs, repo, head = own_commits.branches(view), view.repo, landing["head"]
    tip = refs.newest(landing["branch"]) if landing["branch"] != refs.trunk else None
    # A branch that is behind, or lacks the recorded head, is an older copy in another clone.
    if not tip or tip == head or not repo.commit_of(head) or repo.is_ancestor(tip, head):
        return landing
    work = own_commits.own_work(view, task, tip)
    return landing if work is None or work.head == head else _described(view, task, landing["branch"], work)


def arrived_by(view: View, task: Task, landing: Landing, tips: Sequence[str]) -> str | None:
    """The commit by which the work had reached one of these tips of the trunk."""
    from turgit.git import merge_detection

    repo, head, files, task_id = view.repo, landing["head"], landing["files"], task["task_id"]
    base = landing.get("base", head)
    if not repo.commit_of(head):
        found = (
            merge_detection.squashed_by(repo, tip, base, landing.get("patch", ""), files, task_id)
            for tip in tips
        )
        return next(filter(None, found), None)
    if commit := next(filter(None, (merge_detection.merged_by(repo, head, tip) for tip in tips)), None):
        return commit
    if not files or base == head or not repo.commit_of(base):
        return None
    base = own_commits.net_base(view, base, head)
    return next(
        filter(None, (merge_detection.copied_by(repo, tip, base, head, files, task_id) for tip in tips)), None
    )


def worked_out(view: View, task: Task) -> Landing | None:
    recorded = landing_of(task)
    landing = _followed(view, task, recorded) if recorded else _first_record(view, task)
    if landing and (commit := arrived_by(view, task, landing, own_commits.branches(view).trunk_tips)):
        return {**landing, "state": LANDED, "stage": None, "commit": commit, "error": None}
    return landing


def is_settled(task: Task) -> bool:
    """Whether git can have no news of it."""
    if landing := landing_of(task):
        return landing["state"] == LANDED
    return task["status"] != COMPLETED or not completion_of(task).get("uncommitted")


def current(view: View, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks with their landing as git shows it. An answer is cached until a branch moves."""
    if view.is_past or all(map(is_settled, tasks)):
        return list(tasks)
    refs = own_commits.branches(view)
    cache = view.local.read(_RECORD)
    new_answers = {}
    found = []
    for task in tasks:
        if not is_settled(task):
            key = _cache_key(task, refs)
            answer: Any = cache.get(task["task_id"])
            if not (isinstance(answer, list) and answer[:1] == [key] and len(answer) == 2):
                answer = new_answers[task["task_id"]] = [key, worked_out(view, task)]
            task = {**task, "landing": _with_recorded_progress(answer[1], landing_of(task))}
        found.append(task)
    if new_answers:
        with view.local.edit(_RECORD, most=_CACHED_TASKS) as record:
            record.update(new_answers)
    return found


def _cache_key(task: Task, refs: Branches) -> str:
    """Return everything that `worked_out` depends on."""
    recorded = landing_of(task)
    commits = recorded and [recorded["head"], recorded.get("base"), recorded["branch"]]
    branch = completion_of(task).get("branch")
    return text.compact(
        [commits, completion_of(task), refs.trunk_tips, refs.local(branch), refs.on_remote(branch)]
    )


def _with_recorded_progress(cached: Landing | None, recorded: Landing | None) -> Landing | None:
    """Return what git showed, with the review, the stage and the results that were stored for the same commits."""
    if cached is None or recorded is None or cached["head"] != recorded["head"]:
        return cached
    if cached["state"] == LANDED:
        return {**recorded, "state": LANDED, "stage": None, "commit": cached["commit"], "error": None}
    return recorded


def keep_unlanded(view: View, before: Branches, new_tip: str, landed: Collection[str]) -> None:
    """Keep the cached answers of the other tasks valid, after turgit itself has moved the trunk to `new_tip`.

    Otherwise each batch would ask git again about every task that still waits.
    """
    after = own_commits.branches(view)
    if not set(after.trunk_tips) <= {new_tip, *before.trunk_tips}:
        return  # somebody else has moved it too
    with view.local.edit(_RECORD) as cache:
        for task in in_doubt(view):
            answer = cache.get(task["task_id"])
            is_current = isinstance(answer, list) and answer[:1] == [_cache_key(task, before)]
            branch = completion_of(task).get("branch")
            is_unmoved = before.local(branch) == after.local(branch) and before.on_remote(
                branch
            ) == after.on_remote(branch)
            if is_current and is_unmoved and task["task_id"] not in landed:
                cache[task["task_id"]] = [_cache_key(task, after), cache[task["task_id"]][1]]


def in_doubt(view: View) -> list[Task]:
    return [*view.scan(TASK, landing=UNLANDED), *view.scan(TASK, landing=AWAITED)]


def unlanded(view: View) -> list[Task]:
    """Completed work that waits, in the order of its completion."""
    found: list[Task] = view.once("unlanded", lambda: current(view, in_doubt(view)))
    waiting = (task for task in found if (landing := landing_of(task)) and landing["state"] == UNLANDED)
    return sorted(waiting, key=lambda task: completion_of(task).get("at", ""))


def record(tx: Transaction) -> None:
    """Store what git shows."""
    stored = in_doubt(tx)
    for old, task in zip(stored, current(tx, stored), strict=True):
        if not task["landing"] and not _is_just_completed(tx, task):
            task = {**task, "completion": completion_of(task) | {"uncommitted": []}}
        if task != old:
            is_in = (work := task["landing"]) and work["state"] == LANDED
            tx.put(TASK, task | {"landing": work | {"landed_at": tx.stamp}} if work and is_in else task)
            tx.say(f"{task['task_id']} {'has landed' if is_in else 'is brought up to date with its branch'}")


def _is_just_completed(view: View, task: Task) -> bool:
    age = view.now - times.seconds(completion_of(task).get("at"))
    return bool(age < view.setting("claims.ttl_minutes") * times.MINUTE)


def files_of(task: Task) -> list[str]:
    """What it changed, and what it had left uncommitted."""
    return [
        *(landing["files"] if (landing := landing_of(task)) else ()),
        *completion_of(task).get("uncommitted", ()),
    ]


def owning_this_branch(view: View) -> list[Task]:
    """The caller's completed tasks that wait on the branch that is checked out. The latest comes first."""
    candidates = [
        task
        for task in in_doubt(view)
        if view.is_me(author_of(task)) and completion_of(task).get("branch") == view.repo.branch
        if landing_of(task) or _is_just_completed(view, task)
    ]
    own = (task for task in current(view, candidates) if not is_settled(task))
    return sorted(own, key=lambda task: completion_of(task).get("at", ""), reverse=True)


def earlier_work(view: View, task: Task) -> list[Task]:
    """The unlanded tasks that this one should be built on: its prerequisites, and those that changed its targets."""
    shared = view.setting("claims.shared")

    def is_in_targets(name: str) -> bool:
        return path_patterns.any_covers(task["target_files"], name) and not path_patterns.any_covers(
            [*shared, *task["shared_files"]], name
        )

    return [
        other
        for other in unlanded(view)
        if other["task_id"] != task["task_id"]
        if epics.needs(view, task, other) or any(map(is_in_targets, files_of(other)))
    ]


def lacking(view: View, task: Task) -> list[str]:
    """A sentence for each piece of completed work that the task needs, and its checkout doesn't have."""
    others = {
        each["task_id"]: each
        for each in (*current(view, own_commits.prerequisites(view, task)), *earlier_work(view, task))
    }
    found = []
    for name, other in others.items():
        if (landing := landing_of(other)) is None:
            continue
        refs, repo, head, branch = own_commits.branches(view), view.repo, landing["head"], landing["branch"]
        here = refs.local(task.get("branch")) or repo.head or "HEAD"
        if any(commit and repo.is_ancestor(commit, here) for commit in (head, landing["commit"])):
            continue
        if landing["state"] == LANDED:
            is_local = refs.trunk and repo.is_ancestor(landing["commit"] or head, f"refs/heads/{refs.trunk}")
            command = (
                f"git merge {refs.trunk}"
                if is_local
                else f"git pull --no-rebase {refs.remote or 'origin'} {refs.trunk}"
            )
            found.append(f"{name} has landed, but its code is not in this checkout yet. To get it: {command}")
        elif not arrived_by(view, other, landing, [here]):
            source = branch if refs.local(branch) == head else head[:12]
            command = (
                f"git merge {source}"
                if repo.commit_of(head)
                else f"git pull --no-rebase {refs.remote or 'origin'} {branch}"
            )
            what = f"{name} changed {text.some(landing['files'], 3)} on {branch or head[:10]}"
            found.append(f"{what}, and that unlanded code is not in this checkout yet. To get it: {command}")
    return found


def squashed_under(view: View, task: Task, head: str, tip: str) -> list[str]:
    """The heads of landed tasks that `head` was built on, and whose commits the trunk doesn't have."""
    commits = view.repo.run("rev-list", f"-{own_commits._MOST_COMMITS}", head, f"^{tip}", "--").text.split()
    found = (view.last(TASK, landing_head=commit) for commit in commits)
    others = current(view, [each for each in found if each and each["task_id"] != task["task_id"]])
    return [
        landing["head"]
        for other in others
        if (landing := landing_of(other))
        and landing["commit"]
        and view.repo.is_ancestor(landing["commit"], tip)
    ]
