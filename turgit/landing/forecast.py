"""`tur task forecast`: asks git which pieces of unfinished and unlanded work will conflict."""

from __future__ import annotations

import os
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from turgit import log, text
from turgit.errors import NotARepositoryError, StoreError
from turgit.git import Repo, merging, path_patterns, working_tree
from turgit.model.task import TASK, Task, files_named_by, landing_of
from turgit.store.local import Record
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state, own_commits

if TYPE_CHECKING:
    from turgit.model.results import Forecast

_CACHE: Record[dict[str, list[str]]] = Record("forecast", max_keys=2000)
"""git's answers, keyed by the commits that they depend on, and each task's uncommitted work as last seen."""


class _Branch(NamedTuple):
    """A task that is in progress or unlanded, and its last commit."""

    task: Task
    name: str | None
    tip: str | None


class _Work(NamedTuple):
    """What a task has changed so far."""

    task: Task
    branch: str | None
    tip: str
    commit: str
    """The tip, with the uncommitted changes on top. Empty while no overlap has needed that commit."""
    files: list[str]


class _Overlap(NamedTuple):
    """Files that a task and another task, or the trunk, have both changed."""

    work: _Work
    other_id: str | None
    other_commit: str
    files: list[str]

    @property
    def cache_key(self) -> str:
        return f"{self.other_commit} {self.work.commit}"


@query
def forecast(view: View, *, task_id: str | None = None) -> list[Forecast]:
    """For each pair of tasks in progress or unlanded: the files that both changed, and those that git can't merge.

    `other` is null for the trunk. Uncommitted work in this clone's worktrees counts.
    """
    only = lookup.get(view, task_id)["task_id"] if task_id else None
    return _forecast(view, only, reads_every_worktree=True)


def as_last_seen(view: View) -> list[Forecast]:
    """Return the forecast for all tasks, with the uncommitted work that the hooks last saw."""
    return _forecast(view, None, reads_every_worktree=False)


def warnings(view: View, task: Task) -> list[str]:
    """Return a warning for each conflict that a task will have. Other tasks' work is as the hooks last saw it."""
    found = []
    refs = own_commits.branches(view)
    trunk = refs.trunk
    source = trunk if refs.newest(trunk) == refs.local(trunk) else f"{refs.remote}/{trunk}"
    for each in _forecast(view, task["task_id"], reads_every_worktree=False):
        if each["conflicts"]:
            step = (
                f"agree with {each['other']}'s author who goes first"
                if each["other"]
                else f"git merge {source}"
            )
            files = text.list_first(each["conflicts"], 3)
            found.append(f"{each['task_id']} will conflict with {each['other'] or trunk} in {files}; {step}")
    return found


@working_tree.caching()
def _forecast(view: View, only: str | None, reads_every_worktree: bool) -> list[Forecast]:
    """Return the forecast for the task `only`, or for all tasks. The worktree of `only` is always read."""
    refs = own_commits.branches(view)
    trunk = refs.newest(refs.trunk)
    if trunk is None:
        return []
    cache = view.local.read(_CACHE)
    cached_before = dict(cache)
    branches = _branches(view)
    to_read = [each for each in branches if reads_every_worktree or each.task["task_id"] == only]
    _read_worktrees(view, cache, to_read, branches, makes_commits=reads_every_worktree)
    # Hooks only note the names of uncommitted files. Their content is read once other work has the same files.
    while True:
        overlaps = _overlaps(view, cache, branches, only, trunk)
        lacking = {each.work.task["task_id"] for each in overlaps if not each.work.commit}
        lacking |= {each.other_id for each in overlaps if each.other_id and not each.other_commit}
        if not lacking:
            break
        cache |= {f"latest {task_id}": [] for task_id in lacking}  # in case the worktree is gone
        to_read = [each for each in branches if each.task["task_id"] in lacking]
        _read_worktrees(view, cache, to_read, branches, makes_commits=True)

    unknown = [each for each in overlaps if each.cache_key not in cache]
    if unknown:
        answers = merging.conflicts_of(view.repo, [(each.other_commit, each.work.commit) for each in unknown])
        cache |= {each.cache_key: conflicts for each, conflicts in zip(unknown, answers, strict=True)}
    new_entries = {key: value for key, value in cache.items() if cached_before.get(key) != value}
    if new_entries:
        with view.local.edit(_CACHE) as stored:
            stored.update(new_entries)
    # Two branches may also conflict in what they took from the trunk, which is neither task's doing.
    return [
        {
            "task_id": each.work.task["task_id"],
            "other": each.other_id,
            "files": each.files,
            "conflicts": [name for name in cache[each.cache_key] if name in each.files],
        }
        for each in overlaps
    ]


def _overlaps(
    view: View, cache: dict[str, list[str]], branches: list[_Branch], only: str | None, trunk: str
) -> list[_Overlap]:
    """Return the overlaps of the task `only`, or of all tasks, with other tasks and with the trunk."""
    works = list(filter(None, (_work_of(view, cache, each) for each in branches)))
    overlaps = _between_tasks(works, only)
    for work in works:
        if only in (None, work.task["task_id"]):
            overlaps += _with_trunk(view, cache, work, trunk)
    return overlaps


def _between_tasks(works: list[_Work], only: str | None) -> list[_Overlap]:
    """Return the overlaps between tasks on different branches."""
    overlaps = []
    for first, second in combinations(sorted(works, key=lambda work: work.task["task_id"] != only), 2):
        if only in (None, first.task["task_id"]) and first.branch != second.branch:
            files = sorted(set(first.files) & set(second.files))
            if files:
                overlaps.append(_Overlap(first, second.task["task_id"], second.commit, files))
    return overlaps


def _with_trunk(view: View, cache: dict[str, list[str]], work: _Work, trunk: str) -> list[_Overlap]:
    """Return the overlap between a task and what the trunk has gained since its branch began, if there is one."""
    if work.tip == trunk:
        return []
    key = f"changed on trunk {work.tip} {trunk}"
    if key not in cache:
        ours = merging.with_extra_parents(
            view.repo, trunk, landing_state.squashed_ancestors(view, work.task, work.tip, trunk)
        )
        flags = ("--name-only", "--no-renames", "--no-relative", "-z")
        cache[key] = [ours, *view.repo.run("diff", *flags, f"{work.tip}...{ours}", "--").fields()]
    ours, *changed = cache[key]
    files = sorted(set(work.files) & set(changed))
    return [_Overlap(work, None, ours, files)] if files else []


def _branches(view: View) -> list[_Branch]:
    refs = own_commits.branches(view)
    begun = {task["task_id"]: task for task in (*leases.claimed(view), *view.scan(TASK, offered="yes"))}
    branches = [_Branch(task, task.get("branch"), refs.newest(task.get("branch"))) for task in begun.values()]
    for task in landing_state.unlanded(view):
        landing = landing_of(task)
        if landing:
            branches.append(_Branch(task, landing["branch"], landing["head"]))
    return branches


def _read_worktrees(
    view: View,
    cache: dict[str, list[str]],
    wanted: list[_Branch],
    branches: list[_Branch],
    makes_commits: bool,
) -> None:
    """Put the uncommitted work of the wanted tasks in the cache."""
    if not wanted:
        return
    trunk = own_commits.branches(view).trunk
    folders = {view.repo.branch: view.repo.worktree} if view.repo.worktree else {}
    if any(each.name not in folders for each in wanted):
        checkouts = working_tree.checkouts(view.repo)
        folders = {each.branch: each.path for each in checkouts if os.path.isdir(each.path)}

    def read(branch: _Branch) -> None:
        if not (branch.tip and branch.name and branch.name in folders):
            return
        # Several tasks may share one worktree, as on the trunk. Each then answers for the files that it names.
        targets = files_named_by(branch.task)
        if branch.name != trunk and [each.name for each in branches].count(branch.name) == 1:
            landing = landing_of(branch.task)
            # Reading the whole worktree is slow, and a completed task can only change its own files.
            targets = [*targets, *landing["files"]] if landing else ["**"]
        cache[f"latest {branch.task['task_id']}"] = _uncommitted(
            view.repo, folders[branch.name], branch.tip, targets, makes_commits
        )

    if len(wanted) == 1:
        read(wanted[0])
        return
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and hooks seldom read two worktrees

    with ThreadPoolExecutor(min(2 * (os.cpu_count() or 1), 8)) as pool:
        list(pool.map(read, wanted))


def _work_of(view: View, cache: dict[str, list[str]], branch: _Branch) -> _Work | None:
    """Return what a task has changed, committed or not, or None if that is nothing."""
    task, name, tip = branch
    if tip is None:
        return None
    key = f"files {task['task_id']} {tip} {own_commits.branches(view).trunk_tips}"
    if key not in cache:
        cache[key] = _committed_files(view, task, tip)
    made_on, commit, *uncommitted = cache.get(f"latest {task['task_id']}") or ["", ""]
    if made_on != tip:  # the task has committed since, perhaps not all of those files
        commit = "" if uncommitted else tip
    files = sorted({*cache[key], *uncommitted})
    return _Work(task, name, tip, commit, files) if files else None


def _committed_files(view: View, task: Task, tip: str) -> list[str]:
    landing = landing_of(task)
    if landing:
        is_present = own_commits.branches(view).local(landing["branch"]) == tip or view.repo.commit_of(tip)
        return landing["files"] if is_present else []
    if tip in own_commits.branches(view).trunk_tips:
        return []
    own = own_commits.own_work(view, task, tip)
    return own.files if own else []


def _uncommitted(repo: Repo, folder: str, tip: str, targets: list[str], makes_commit: bool) -> list[str]:
    """Return the tip, a commit on it with a worktree's changes or else "", and their files. Empty if there are none."""
    if not targets:
        return []
    with log.ignoring(NotARepositoryError, StoreError, OSError):  # the worktree is being made or removed
        there = repo if folder == repo.worktree else repo.other_worktree(folder)
        changes = [
            each
            for each in working_tree.uncommitted(there, targets)
            if not each.is_submodule and path_patterns.any_covers(targets, each.path)
        ]
        if changes and there.head == tip:
            commit = working_tree.as_commit(there, changes) if makes_commit else ""
            return [tip, commit, *(each.path for each in changes)]
    return []
