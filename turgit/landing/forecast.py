"""`tur task forecast`: asks git which pieces of unfinished and unlanded work will really collide."""

from __future__ import annotations

import os
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from turgit import git, text
from turgit.errors import NotARepositoryError, StoreError
from turgit.git import Repo, merging, path_patterns, working_tree
from turgit.model.task import TASK, Task, files_named_by, landing_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup
from turgit.tasks.claims import leases
from turgit.tasks.commits import landing_state, own_commits

if TYPE_CHECKING:
    from turgit.model.results import Forecast

_RECORD = "forecast"
"""Answers of git's that depend on nothing but the commits in their keys, and each task's latest uncommitted work."""


class _Side(NamedTuple):
    task: Task
    branch: str | None
    tip: str
    """Its last commit."""
    commit: str
    """The same, with its uncommitted work on top."""
    files: list[str]


@query
def forecast(view: View, *, task_id: str | None = None) -> list[Forecast]:
    """For each pair of tasks in progress or unlanded: the files that both changed, and those that git can't merge.

    `other` is null for the trunk. Uncommitted work in this clone's worktrees counts.
    """
    return _forecast(view, task_id and lookup.get(view, task_id)["task_id"], looks_everywhere=True)


def as_last_seen(view: View) -> list[Forecast]:
    """The same for all tasks, with uncommitted work as the agents' own hooks last saw it. It reads no worktree."""
    return _forecast(view, None, looks_everywhere=False)


def warnings(view: View, task: Task) -> list[str]:
    """The conflicts of one task. To be quick, it takes others' uncommitted work as their own hooks last saw it."""
    found, refs = [], own_commits.branches(view)
    for each in _forecast(view, task["task_id"], looks_everywhere=False):
        if each["conflicts"]:
            step = (
                f"agree with {each['other']}'s author who goes first"
                if each["other"]
                else f"git merge {refs.trunk}"
            )
            found.append(
                f"{each['task_id']} will conflict with {each['other'] or refs.trunk} "
                f"in {text.some(each['conflicts'], 3)}; {step}"
            )
    return found


def _forecast(view: View, only: str | None, looks_everywhere: bool) -> list[Forecast]:
    refs, repo = own_commits.branches(view), view.repo
    if (trunk := refs.newest(refs.trunk)) is None:
        return []
    known = view.local.read(_RECORD)
    before = dict(known)
    sides = _sides(view, known, only, looks_everywhere)
    pairs: list[tuple[_Side, _Side | None, list[str]]] = []
    for first, second in combinations(sorted(sides, key=lambda side: side.task["task_id"] != only), 2):
        shared = sorted(set(first.files) & set(second.files)) if only in (None, first.task["task_id"]) else []
        if shared and first.branch != second.branch:
            pairs.append((first, second, shared))
    for side in (each for each in sides if only in (None, each.task["task_id"])):
        if (key := f"trunk {side.tip} {trunk}") not in known:
            ours = merging.having(repo, trunk, landing_state.squashed_under(view, side.task, side.tip, trunk))
            known[key] = [
                ours,
                repo.run(
                    "diff", "--name-only", "--no-renames", "--no-relative", "-z", f"{side.tip}...{ours}", "--"
                ).fields(),
            ]
        if shared := sorted(set(side.files) & set(known[key][1])):
            pairs.append((side, None, shared))

    questions = [
        (second.commit if second else known[f"trunk {first.tip} {trunk}"][0], first.commit)
        for first, second, _ in pairs
    ]
    open_ones = [pair for pair in questions if " ".join(pair) not in known]
    known |= dict(zip(map(" ".join, open_ones), merging.conflicts_of(repo, open_ones), strict=True))
    if news := {key: value for key, value in known.items() if before.get(key) != value}:
        with view.local.edit(_RECORD, most=2000) as record:
            record.update(news)
    # Two branches may also clash in what they took from the trunk, which is no doing of either task.
    return [
        {
            "task_id": first.task["task_id"],
            "other": second and second.task["task_id"],
            "files": shared,
            "conflicts": [name for name in known[" ".join(question)] if name in shared],
        }
        for (first, second, shared), question in zip(pairs, questions, strict=True)
    ]


def _sides(view: View, known: dict[str, list[str]], only: str | None, looks_everywhere: bool) -> list[_Side]:
    refs = own_commits.branches(view)
    begun = {task["task_id"]: task for task in (*leases.claimed(view), *view.scan(TASK, offered="yes"))}
    tips = [(task, task.get("branch"), refs.newest(task.get("branch"))) for task in begun.values()]
    tips += [
        (task, work["branch"], work["head"])
        for task in landing_state.unlanded(view)
        if (work := landing_of(task))
    ]

    places = {
        each.branch: each.path
        for each in working_tree.checkouts(view.repo)
        if each.branch and os.path.isdir(each.path)
    }

    def look(task: Task, branch: str | None, tip: str | None) -> None:
        if tip and branch in places and (looks_everywhere or task["task_id"] == only):
            # Several tasks may share one worktree, as on the trunk. Each then answers for the files that it names.
            is_alone = branch != refs.trunk and sum(each == branch for _, each, _ in tips) == 1
            named = ["**"] if is_alone else files_named_by(task)
            if is_alone and (work := landing_of(task)):
                # It is completed, so it can only be mended. Reading its whole worktree would be the slowest part.
                named = [*files_named_by(task), *work["files"]]
            known[f"latest {task['task_id']}"] = _uncommitted(view.repo, places[branch], tip, named)

    if looks_everywhere:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(2 * (os.cpu_count() or 1), 8)) as pool:
            list(pool.map(lambda each: look(*each), tips))
    for each in () if looks_everywhere else tips:
        look(*each)

    sides = []
    for task, branch, tip in tips:
        if tip is None:
            continue
        task_id, work = task["task_id"], landing_of(task)
        if (key := f"files {task_id} {tip} {refs.trunk_tips}") not in known:
            own = (
                own_commits.own_work(view, task, tip) if work is None and tip not in refs.trunk_tips else None
            )
            known[key] = (
                (work["files"] if view.repo.commit_of(tip) else []) if work else own.files if own else []
            )
        made_on, commit, *changed = known.get(f"latest {task_id}") or ["", ""]
        commit, changed = (commit, changed) if made_on == tip else (tip, [])
        if files := sorted({*known[key], *changed}):
            sides.append(_Side(task, branch, tip, commit, files))
    return sides


def _uncommitted(repo: Repo, path: str, tip: str, named: list[str]) -> list[str]:
    """The tip, a commit on it with the worktree's changes, and their files. Empty if there are none."""
    try:
        there = repo if path == repo.worktree else Repo(path, git.without_repository(repo.env))
        seen = working_tree.uncommitted(there, named)
        changed = [
            each for each in seen if not each.is_submodule and path_patterns.any_covers(named, each.path)
        ]
        if changed and there.head == tip:
            return [tip, working_tree.as_commit(there, changed), *(each.path for each in changed)]
    except (NotARepositoryError, StoreError, OSError):  # it is being made, changed or removed
        pass
    return []
