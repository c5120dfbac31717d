"""Works out whether a completed task's commits have reached the trunk, and keeps its `landing` up to date.

git is the authority. A query computes the answer and caches it locally, and a write such as `wake` stores it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, cast

from turgit import log, text, times
from turgit.git import merge_detection, path_patterns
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
    has_no_commits,
    landing_of,
    with_landing,
)
from turgit.store.local import Record
from turgit.store.view import View
from turgit.tasks.commits import own_commits
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_CACHE: Record[dict[str, list[str | Landing | None]]] = Record("landings", max_keys=2000)
"""The pair [cache key, landing] for each task's id."""
_MAX_FILES = 2000
AWAITED = "awaited"
"""The tag of a task that was completed with uncommitted changes, whose commit may still come."""


def _new_landing(view: View, task: Task, branch: str | None, work: own_commits.Work) -> Landing:
    """Return an unlanded `landing` record for these commits."""
    base = own_commits.net_base(view, work.base, work.head)
    changed = view.repo.must(
        "diff-tree", "-r", "--name-only", "--no-renames", "-z", base, work.head, "--"
    ).fields()
    return {
        "state": UNLANDED,
        "branch": branch,
        "head": work.head,
        "files": [text.printable(name) for name in changed[:_MAX_FILES]],
        "commit": None,
        "error": None,
        "review": None,
        "checks": [],
        "stage": None,
        "base": work.base,
        "patch": merge_detection.patch_id(view.repo, base, work.head),
        "completed_at": completion_of(task).get("at"),
    }


def _first_landing(view: View, task: Task) -> Landing | None:
    """Return the `landing` record for a task that has none yet, or None if the task has no commits."""
    completion = completion_of(task)
    branch = completion.get("branch")
    tip = own_commits.branches(view).local(branch) or completion.get("head")
    if not tip:
        return None
    work = own_commits.own_work(view, task, tip)
    if work:
        return _new_landing(view, task, branch, work)
    work = own_commits.work_on_trunk(view, task, tip)
    if work is None:
        return None
    files = [text.printable(name) for name in work.files[:_MAX_FILES]]
    return _new_landing(view, task, branch, work) | {"files": files}


def _with_later_commits(view: View, task: Task, landing: Landing) -> Landing:
    """Return the landing, updated for commits that were added to its branch since it was recorded."""
    refs = own_commits.branches(view)
    head = landing["head"]
    tip = refs.newest(landing["branch"]) if landing["branch"] != refs.trunk else None
    # A branch that is behind, or lacks the recorded head, is an older copy in another clone.
    if not tip or tip == head or not view.repo.commit_of(head) or view.repo.is_ancestor(tip, head):
        return landing
    work = own_commits.own_work(view, task, tip)
    if work is None or work.head == head:
        return landing
    return _new_landing(view, task, landing["branch"], work)


def find_landing_commit(view: View, task: Task, landing: Landing, tips: Sequence[str]) -> str | None:
    """Return the commit that merged, squashed or copied the task's work into one of `tips`, if any did."""
    repo = view.repo
    task_id = task["task_id"]
    head, files = landing["head"], landing["files"]
    base = landing.get("base", head)
    if has_no_commits(landing):
        return None
    if not repo.commit_of(head):
        patch_id = landing.get("patch", "")
        return _first(
            merge_detection.find_by_patch_id(repo, tip, base, patch_id, files, task_id) for tip in tips
        )
    merge = _first(merge_detection.find_merge_commit(repo, head, tip) for tip in tips)
    if merge:
        return merge
    if not files or base == head or not repo.commit_of(base):
        return None
    base = own_commits.net_base(view, base, head)
    return _first(
        merge_detection.find_rebased_or_squashed(repo, tip, base, head, files, task_id) for tip in tips
    )


def _as_landed(landing: Landing, commit: str | None) -> Landing:
    return {**landing, "state": LANDED, "stage": None, "commit": commit, "error": None}


def compute_landing(view: View, task: Task) -> Landing | None:
    """Compute the task's landing from git, without the cache. Return None if the task has no commits."""
    recorded = landing_of(task)
    landing = _with_later_commits(view, task, recorded) if recorded else _first_landing(view, task)
    if landing is None:
        return None
    commit = find_landing_commit(view, task, landing, own_commits.branches(view).trunk_tips)
    log.debug("%s at %s reached the trunk by: %s", task["task_id"], landing["head"], commit)
    return _as_landed(landing, commit) if commit else landing


def is_final(task: Task) -> bool:
    """Return whether the task's landing state is final, so that git need not be asked."""
    if landing := landing_of(task):
        return landing["state"] == LANDED
    return task["status"] != COMPLETED or not completion_of(task).get("uncommitted")


def _is_valid(entry: object, key: str) -> bool:
    """Return whether a cache entry is well formed and has this key."""
    return isinstance(entry, list) and len(entry) == 2 and entry[0] == key


def current(view: View, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks with their landing as git shows it. An answer is cached until a branch moves."""
    if view.is_past or all(map(is_final, tasks)):
        return list(tasks)
    refs = own_commits.branches(view)
    cache = view.local.read(_CACHE)
    computed: dict[str, list[str | Landing | None]] = {}
    found = []
    for task in tasks:
        if not is_final(task):
            task_id = task["task_id"]
            key = _cache_key(task, refs)
            if not _is_valid(cache.get(task_id), key):
                cache[task_id] = computed[task_id] = [key, compute_landing(view, task)]
            landing = cast(Landing | None, cache[task_id][1])
            task = with_landing(task, _with_recorded_progress(landing, landing_of(task)))
        found.append(task)
    if computed:
        with view.local.edit(_CACHE) as cache:
            cache.update(computed)
    return found


def _cache_key(task: Task, refs: Branches) -> str:
    """Return everything that `compute_landing` depends on."""
    recorded = landing_of(task)
    commits = recorded and [recorded["head"], recorded.get("base"), recorded["branch"]]
    branch = completion_of(task).get("branch")
    return text.compact(
        [commits, completion_of(task), refs.trunk_tips, refs.local(branch), refs.on_remote(branch)]
    )


def _with_recorded_progress(cached: Landing | None, recorded: Landing | None) -> Landing | None:
    """Return what git showed, with the stage and the results that were stored for the same commits."""
    if cached is None or recorded is None or cached["head"] != recorded["head"]:
        return cached
    if cached["state"] == LANDED:
        return _as_landed(recorded, cached["commit"])
    return recorded


def revalidate_cache(view: View, before: Branches, new_tip: str, landed: Collection[str]) -> None:
    """Keep the cached answers of the other tasks valid, after turgit itself has moved the trunk to `new_tip`.

    Otherwise each batch would ask git again about every task that still waits.
    """
    after = own_commits.branches(view)
    if not set(after.trunk_tips) <= {new_tip, *before.trunk_tips}:
        return  # somebody else has moved the trunk too
    with view.local.edit(_CACHE) as cache:
        for task in possibly_unlanded(view):
            task_id = task["task_id"]
            if task_id in landed or not _is_valid(cache.get(task_id), _cache_key(task, before)):
                continue
            branch = completion_of(task).get("branch")
            if before.local(branch) == after.local(branch) and before.on_remote(branch) == after.on_remote(
                branch
            ):
                cache[task_id][0] = _cache_key(task, after)


def possibly_unlanded(view: View) -> list[Task]:
    """Return the completed tasks that are stored as unlanded, or whose commit may still come."""
    return [*view.scan(TASK, landing=UNLANDED), *view.scan(TASK, landing=AWAITED)]


def unlanded(view: View) -> list[Task]:
    """Return the completed tasks that git shows as unlanded, in the order of their completion."""
    found: list[Task] = view.once("unlanded", lambda: current(view, possibly_unlanded(view)))
    waiting = (task for task in found if (landing := landing_of(task)) and landing["state"] == UNLANDED)
    return sorted(waiting, key=lambda task: completion_of(task).get("at", ""))


def record(tx: Transaction) -> None:
    """Store the landing that git shows for each completed task whose landing is not final."""
    stored = possibly_unlanded(tx)
    for old, task in zip(stored, current(tx, stored), strict=True):
        landing = task["landing"]
        if not landing and not _is_just_completed(tx, task):
            task = {**task, "completion": completion_of(task) | {"uncommitted": []}}
        if task == old:
            continue
        if landing and landing["state"] == LANDED:
            tx.put(TASK, task | {"landing": landing | {"landed_at": tx.stamp}})
            tx.say(f"{task['task_id']} has landed")
        else:
            tx.put(TASK, task)
            tx.say(f"{task['task_id']} is brought up to date with its branch")


def _is_just_completed(view: View, task: Task) -> bool:
    """Return whether the task was completed within the last `claims.ttl_minutes`."""
    age = view.now - times.seconds(completion_of(task).get("at"))
    return bool(age < view.setting("claims.ttl_minutes") * times.MINUTE)


def files_of(task: Task) -> list[str]:
    """Return the files that a completed task changed, including those that it left uncommitted."""
    landing = landing_of(task)
    committed = landing["files"] if landing else []
    return [*committed, *completion_of(task).get("uncommitted", ())]


def own_unlanded_on_branch(view: View) -> list[Task]:
    """Return the caller's completed but unlanded tasks on the current branch, latest first."""
    candidates = [
        task
        for task in possibly_unlanded(view)
        if view.is_me(author_of(task)) and completion_of(task).get("branch") == view.repo.branch
        if landing_of(task) or _is_just_completed(view, task)
    ]
    own = (task for task in current(view, candidates) if not is_final(task))
    return sorted(own, key=lambda task: completion_of(task).get("at", ""), reverse=True)


def earlier_work(view: View, task: Task) -> list[Task]:
    """Return the unlanded tasks to build this one on: its prerequisites, and those that changed its targets."""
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


def missing_work_warnings(view: View, task: Task) -> list[str]:
    """Return a warning for each completed task whose code this task needs, and its checkout does not have."""
    needed = (*current(view, own_commits.prerequisites(view, task)), *earlier_work(view, task))
    repo = view.repo
    found = []
    for name, other in {each["task_id"]: each for each in needed}.items():
        landing = landing_of(other)
        if landing is None:
            continue
        refs = own_commits.branches(view)
        head, branch = landing["head"], landing["branch"]
        here = refs.local(task.get("branch")) or repo.head or "HEAD"
        if any(commit and repo.is_ancestor(commit, here) for commit in (head, landing["commit"])):
            continue
        pull = f"git pull --no-rebase {refs.remote or 'origin'}"
        if landing["state"] == LANDED:
            is_local = refs.trunk and repo.is_ancestor(landing["commit"] or head, f"refs/heads/{refs.trunk}")
            command = f"git merge {refs.trunk}" if is_local else f"{pull} {refs.trunk}"
            found.append(f"{name} has landed, but its code is not in this checkout yet. To get it: {command}")
        elif not find_landing_commit(view, other, landing, [here]):
            source = branch if refs.local(branch) == head else head[:12]
            command = f"git merge {source}" if repo.commit_of(head) else f"{pull} {branch}"
            what = f"{name} changed {text.list_first(landing['files'], 3)} on {branch or head[:10]}"
            found.append(f"{what}, and that unlanded code is not in this checkout yet. To get it: {command}")
    return found


def squashed_ancestors(view: View, task: Task, head: str, tip: str) -> list[str]:
    """Return the heads of the tasks that `head` was built on, and that landed in `tip` as a squash or a copy."""
    commits = view.repo.run("rev-list", f"-{own_commits.MAX_COMMITS}", head, f"^{tip}", "--").text.split()
    found = (view.last(TASK, landing_head=commit) for commit in commits)
    others = current(view, [each for each in found if each and each["task_id"] != task["task_id"]])
    landings = filter(None, map(landing_of, others))
    return [
        each["head"] for each in landings if each["commit"] and view.repo.is_ancestor(each["commit"], tip)
    ]


def _first(commits: Iterable[str | None]) -> str | None:
    return next(filter(None, commits), None)
