"""Works out whether a completed task's commits have reached the trunk, and keeps its `landing` up to date.

git is the authority. A query computes the answer and caches it locally, and a write such as `wake` stores it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from turgit import log, text, times
from turgit.git import NO_HOOKS, Repo, merge_detection, path_patterns
from turgit.git.branches import Branches
from turgit.model.landing import LANDED, REVERTED, UNLANDED, Landing, is_taken_off
from turgit.model.task import (
    CANCELLED,
    CLOSED,
    COMPLETED,
    TASK,
    Task,
    author_of,
    completion_of,
    landing_of,
    was_taken_off,
    with_landing,
)
from turgit.store.local import Record
from turgit.store.view import View
from turgit.tasks import reviews
from turgit.tasks.commits import on_trunk, own_commits, trunk_watch
from turgit.tasks.dependencies import epics

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_CACHE: Record[dict[str, list[str | Landing | None]]] = Record("landings", max_keys=2000)
"""The pair [cache key, landing] for each task's id."""
MAX_FILES = 2000
"""A landing record lists no more files than this."""
AWAITED = "awaited"
"""The tag of a task that was completed with uncommitted changes, whose commit may still come."""


def _changed_files(repo: Repo, before: str, after: str) -> list[str]:
    changed = repo.must("diff-tree", "-r", "--name-only", "--no-renames", "-z", before, after, "--").fields()
    return [text.printable(name) for name in changed[:MAX_FILES]]


def _new_landing(view: View, task: Task, branch: str | None, work: own_commits.Work) -> Landing:
    """Return an unlanded `landing` record for these commits."""
    base = on_trunk.diff_base(view, task, work.base, work.head)
    files, patch = merge_detection.files_and_patch_id(
        view.repo, base, work.head, meanwhile=lambda: on_trunk.prefetch_patches(view, work)
    )
    landing: Landing = {
        "state": UNLANDED,
        "branch": branch,
        "head": work.head,
        "files": [text.printable(name) for name in files[:MAX_FILES]],
        "commit": None,
        "error": None,
        "review": None,
        "checks": [],
        "stage": None,
        "pull_request": None,
        "base": work.base,
        "patch": patch,
        "completed_at": completion_of(task).get("at"),
    }
    # Work that somebody took off the trunk stays marked until its content changes, also if a part redoes it.
    lineage = (task, *epics.ancestors(view, task))
    for each in (entry for owner in lineage for entry in owner.get("reopenings", ())):
        if each.get("taken_off") == landing["patch"]:
            landing["taken_off"] = each.get("commit", work.head)
    recorded = landing_of(task)
    if recorded and "taken_off" in recorded and recorded.get("patch") == landing["patch"]:
        landing["taken_off"] = recorded["taken_off"]
    if recorded and "revision" in recorded:
        landing["revision"] = recorded["revision"]
    return landing


def moved(view: View, task: Task, landing: Landing, base: str, head: str) -> Landing:
    """Return the landing record for the same work at other commits, with what its checks have said."""
    if head == landing["head"]:
        return landing
    new = _new_landing(view, task, landing["branch"], own_commits.Work(base, head, []))
    return landing | {"base": base, "head": head, "files": new["files"], "patch": new["patch"]}


def _first_landing(view: View, task: Task) -> Landing | None:
    """Return the `landing` record for a task that has none yet, or None if the task has no commits."""
    completion = completion_of(task)
    branch = completion.get("branch")
    tip = own_commits.branches(view).local(branch) or completion.get("head")
    if not tip:
        return None
    head = completion.get("head")
    if head and head != tip and view.repo.is_ancestor(tip, head):
        tip = head  # it was completed on a detached HEAD, which the branch is about to follow
    work = own_commits.own_work(view, task, tip)
    for each in task.get("reopenings", ()):
        if work is None and "reverted_by" in each and each.get("head") == tip:
            work = own_commits.Work(each.get("base", tip), tip, [])  # nothing was added to the reverted work
    if work:
        return _new_landing(view, task, branch, work)
    work = own_commits.work_on_trunk(view, task, tip)
    if work is None:
        return None
    files = [text.printable(name) for name in work.files[:MAX_FILES]]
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


def compute_landing(view: View, task: Task) -> Landing | None:
    """Compute the task's landing from git, without the cache. Return None if the task has no commits."""
    recorded = landing_of(task)
    landing = _with_later_commits(view, task, recorded) if recorded else _first_landing(view, task)
    if landing is None:
        return None
    tips = own_commits.branches(view).trunk_tips
    commit = on_trunk.find_landing_commit(view, task, landing, tips)
    log.debug("%s at %s reached the trunk by: %s", task["task_id"], landing["head"], commit)
    return on_trunk.with_true_state(view, task, landing | {"commit": commit}, tips) if commit else landing


def is_final(task: Task) -> bool:
    """Return whether the task has nothing that waits to land. `trunk_watch` notices if that changes."""
    if landing := landing_of(task):
        return landing["state"] != UNLANDED
    return task["status"] != COMPLETED or not completion_of(task).get("uncommitted")


def _is_valid(entry: object, key: str) -> bool:
    """Return whether a cache entry is well formed and has this key."""
    return isinstance(entry, list) and len(entry) == 2 and entry[0] == key


def current(view: View, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks with their landing as git shows it. An answer is cached until a branch moves."""
    if view.is_past:
        return list(tasks)
    if all(map(is_final, tasks)):
        return [trunk_watch.corrected(view, task) for task in tasks]
    refs = own_commits.branches(view)
    cache = view.local.read(_CACHE)
    computed: dict[str, list[str | Landing | None]] = {}
    found = []
    for task in tasks:
        if is_final(task):
            task = trunk_watch.corrected(view, task)
        else:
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
    if cached["state"] == UNLANDED:
        return recorded
    arrived = recorded | {"state": cached["state"], "stage": None, "commit": cached["commit"], "error": None}
    arrived.pop("taken_off", None)
    return arrived | {"reverted_by": cached["reverted_by"]} if "reverted_by" in cached else arrived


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


def _possibly_changed(view: View) -> list[Task]:
    return [*possibly_unlanded(view), *trunk_watch.outdated(view)]


def _with_true_landings(view: View) -> list[Task]:
    """Return the tasks whose stored landing may be outdated, as git shows them. Cached for this operation."""
    return view.once("true landings", lambda: current(view, _possibly_changed(view)))


def deliverable(view: View) -> list[Task]:
    """Return the unlanded tasks that may land without being named: not those that were taken off the trunk."""
    return [task for task in unlanded(view) if not is_taken_off(landing_of(task))]


def taken_off(view: View) -> list[Task]:
    """Return the completed or reopened tasks whose work a revert or a reset has taken off the trunk."""
    recorded = view.once("taken off", lambda: current(view, trunk_watch.possibly_taken_off(view)))
    # Work may also have been merged and reverted by hand, before any write has recorded its landing.
    tasks = {task["task_id"]: task for task in (*recorded, *_with_true_landings(view))}
    return [task for task in tasks.values() if is_taken_off(landing_of(task)) or was_taken_off(task)]


def back_on_trunk(view: View, task: Task) -> Landing | None:
    """Return the last landing of an open task whose work was taken off the trunk, if git has since put it back."""
    last = next((each for each in reversed(task.get("reopenings", [])) if "taken_off" in each), None)
    if not (was_taken_off(task) and last and "head" in last and view.repo.commit_of(last["head"])):
        return None
    tips = own_commits.branches(view).trunk_tips
    commit = last.get("commit", last["head"])
    if not any(view.repo.is_ancestor(commit, tip) for tip in tips):
        return None
    landing: Landing = {
        "state": LANDED,
        "branch": None,
        "base": last.get("base", last["head"]),
        "head": last["head"],
        "files": [],
        "commit": commit,
        "error": None,
        "review": None,
        "checks": last.get("checks", []),
        "patch": last["taken_off"],
    }
    change = on_trunk.landed_change(view, task, last | {"commit": commit})
    if change is None:
        return None
    landing["files"] = _changed_files(view.repo, change.before, change.after)
    # A clone that has not pulled the revert yet must not take it for undone.
    is_known = "reverted_by" not in last or view.repo.commit_of(last["reverted_by"])
    is_landed = is_known and on_trunk.with_true_state(view, task, landing, tips)["state"] == LANDED
    return landing if is_landed else None


def unlanded(view: View) -> list[Task]:
    """Return the completed tasks that git shows as unlanded, in the order of their completion."""
    found = _with_true_landings(view)
    waiting = (task for task in found if (landing := landing_of(task)) and landing["state"] == UNLANDED)
    return sorted(waiting, key=lambda task: completion_of(task).get("at", ""))


def record(tx: Transaction) -> None:
    """Store the landing that git shows for each completed task, where that differs from the stored one."""
    stored = _possibly_changed(tx)
    for old, task in zip(stored, current(tx, stored), strict=True):
        task_id = task["task_id"]
        landing, before = task["landing"], landing_of(old)
        if not landing and not _is_just_completed(tx, task):
            task = {**task, "completion": completion_of(task) | {"uncommitted": []}}
        # A clone whose trunk still has a commit that another clone has reset must not undo that clone's record.
        is_behind = landing and before and landing["commit"] and landing["commit"] == before.get("taken_off")
        if task == old or is_behind:
            continue
        if landing and (is_final(old) or landing["state"] == REVERTED):
            tx.put(TASK, task | {"landing": landing | {"changed_at": tx.stamp}})
            tx.say(f"{task_id} is {landing['state']} now")
            if "taken_off" in landing:
                tx.afterwards.append(partial(_restore_branch, tx.repo, landing))
        elif landing and landing["state"] == LANDED:
            tx.put(TASK, task | {"landing": landing | {"landed_at": tx.stamp}})
            tx.say(f"{task_id} has landed")
        else:
            tx.put(TASK, task)
            tx.say(f"{task_id} is brought up to date with its branch")


def _restore_branch(repo: Repo, landing: Landing) -> None:
    """Create the branch of work that a reset took off the trunk, unless it exists, so that git keeps the commits."""
    if landing["branch"]:
        repo.run(*NO_HOOKS, "update-ref", f"refs/heads/{landing['branch']}", landing["head"], "")


def _is_just_completed(view: View, task: Task) -> bool:
    """Return whether the task was completed within the last `claims.ttl_minutes`."""
    age = view.now - times.seconds(completion_of(task).get("at"))
    return bool(age < view.setting("claims.ttl_minutes") * times.MINUTE)


def files_of(task: Task) -> list[str]:
    """Return the files that a completed task changed, including those that it left uncommitted."""
    landing = landing_of(task)
    committed = landing["files"] if landing else []
    return [*committed, *completion_of(task).get("uncommitted", ())]


def landed_files(view: View, task: Task, landing: Landing) -> list[str]:
    """Return the files that a landing changed on the trunk. The task's branch may also have had withdrawn work."""
    change = on_trunk.landed_change(view, task, landing)
    if change is None or change.after != landing["commit"]:
        return landing["files"]
    return _changed_files(view.repo, change.before, change.after)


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

    unlanded = deliverable(view)
    # Work that was built on a reopened task comes after it, although it was completed first.
    not_earlier = {task["task_id"]}
    if task.get("reopenings"):
        not_earlier.update(_reachable(task, unlanded, lambda below, other: epics.needs(view, other, below)))
    return [
        other
        for other in unlanded
        if other["task_id"] not in not_earlier
        if epics.needs(view, task, other)
        or (any(map(is_in_targets, files_of(other))) and not reviews.rejection(other))
    ]


def unlanded_beneath(view: View, task: Task) -> dict[str, Task]:
    """Return a task's direct and indirect prerequisites that are completed and have not landed, by id."""
    return _reachable(task, deliverable(view), lambda above, other: epics.needs(view, above, other))


def _reachable(start: Task, others: list[Task], leads_to: Callable[[Task, Task], bool]) -> dict[str, Task]:
    """Return, by id, those of `others` that `start` leads to, directly or through each other."""
    found: dict[str, Task] = {}
    unvisited = [start]
    while unvisited:
        task = unvisited.pop()
        reached = [each for each in others if each["task_id"] not in found and leads_to(task, each)]
        found |= {each["task_id"]: each for each in reached}
        unvisited += reached
    return found


def with_started_on(view: View, task: Task, given: Sequence[Task] = ()) -> Task:
    """Return the task with a record of its unlanded prerequisites, and of the unlanded work that it is `given`.

    git can't be asked for that later, since an agent may squash those commits into its own.
    """

    def may_be_withdrawn(other: Task) -> bool:
        return other["status"] not in CLOSED or not is_final(other)

    found = []
    for other in (*filter(may_be_withdrawn, own_commits.prerequisites(view, task)), *given):
        if task["task_id"] not in other.get("started_on", ()):
            below = [
                each for each in started_on(view, other) if may_be_withdrawn(each) or "former_heads" in each
            ]
            found += [each["task_id"] for each in (*below, other)]
    return (
        task | {"started_on": list(dict.fromkeys([*task.get("started_on", ()), *found]))} if found else task
    )


def is_needed_or_checked_out(view: View, task: Task, other: Task) -> bool:
    """Return whether a task needs another's unlanded work, or the caller's checkout has that work's commits."""
    work = landing_of(other)
    return epics.needs(view, task, other) or bool(work and view.repo.is_ancestor(work["head"], "HEAD"))


def started_on(view: View, task: Task) -> list[Task]:
    """Return the tasks whose unlanded work this one may hold."""
    return list(filter(None, (view.get(TASK, other) for other in task.get("started_on", ()))))


def withdrawn_beneath(view: View, task: Task) -> list[tuple[Task, str]]:
    """Return the refused, rejected, cancelled or replaced work that a task may hold, as each task and last commit."""
    found = []
    for other in started_on(view, task):
        landed = {
            each.get("head")
            for each in other.get("reopenings", ())
            if "commit" in each and "taken_off" not in each
        }
        found += [(other, head) for head in other.get("former_heads", ()) if head not in landed]
        work = landing_of(other)
        if work and work["state"] != LANDED:
            is_stopped = work.get("stage") in ("failed", "held") or is_taken_off(work)
            found += [(other, work["head"])] if is_stopped or reviews.rejection(other) else []
    return found


def must_land_first(view: View, task: Task) -> list[Task]:
    """Return the prerequisites that keep a completed task from landing: the open, the rejected and the unlanded ones.

    A prerequisite that has nothing to land stands for its own prerequisites.
    """
    found: dict[str, Task] = {}
    seen = {task["task_id"]}
    unvisited = [task]
    while unvisited:
        above = unvisited.pop()
        found |= {each["task_id"]: each for each in _unlanded_prerequisites(view, above)}
        through_parents = [each for each in started_on(view, above) if epics.needs(view, above, each)]
        for other in (*own_commits.prerequisites(view, above), *through_parents):
            name = other["task_id"]
            if name in seen or landing_of(other):
                continue
            seen.add(name)
            if other["status"] not in CLOSED or (other["status"] == COMPLETED and reviews.rejection(other)):
                found[name] = other
            elif other["status"] != CANCELLED or name in task.get("started_on", ()):
                unvisited.append(other)
    return [other for name, other in found.items() if name != task["task_id"]]


def _unlanded_prerequisites(view: View, task: Task) -> list[Task]:
    """Return the deliverable tasks that this one needs, without comparing it with every one of them."""

    def by_lineage() -> dict[str, list[Task]]:
        found: dict[str, list[Task]] = {}
        for other in deliverable(view):
            for each in (other, *epics.ancestors(view, other)):
                found.setdefault(each["task_id"].lower(), []).append(other)
        return found

    known = view.once("deliverable by lineage", by_lineage)
    wanted = [name for each in (task, *epics.ancestors(view, task)) for name in each["depends_on"]]
    candidates = (other for name in (*wanted, task["task_id"]) for other in known.get(name.lower(), ()))
    return [other for other in candidates if epics.needs(view, task, other)]


def prerequisite_warnings(view: View, task: Task) -> list[str]:
    """Return warnings about cancelled prerequisites, and about completed work that the task's checkout lacks."""
    found = []
    if task["depends_on"] or view.last(TASK, landing=UNLANDED) or view.last(TASK, landing=AWAITED):
        found = _missing_work_warnings(view, task)
    for other_id in task["depends_on"][:20]:
        other = view.get(TASK, other_id)
        if other and other["status"] == CANCELLED:
            found.append(f"{task['task_id']} depends on {other['task_id']}, which was cancelled")
    return found


def _missing_work_warnings(view: View, task: Task) -> list[str]:
    """Return a warning for each completed task whose code this task needs, and its checkout does not have."""
    needed = (*current(view, own_commits.prerequisites(view, task)), *earlier_work(view, task))
    repo = view.repo
    found = []
    for name, other in {each["task_id"]: each for each in needed}.items():
        landing = landing_of(other)
        if landing is None:
            continue
        if is_taken_off(landing):
            found.append(
                f"{task['task_id']} needs {name}, whose work a revert or a reset has taken off the trunk"
            )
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
        elif not on_trunk.find_landing_commit(view, other, landing, [here]):
            source = branch if refs.local(branch) == head else head[:12]
            # The remote may have the commit only in a backup, so it is asked for by its id.
            command = f"git merge {source}" if repo.commit_of(head) else f"{pull} {head}"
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
