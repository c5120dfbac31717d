"""Finds the commits that are a task's own, and the base to compare them with."""

from __future__ import annotations

import os
from typing import NamedTuple

from turgit import times
from turgit.git import merging, path_patterns
from turgit.git.branches import Branches
from turgit.model.task import COMPLETED, TASK, UNLANDED, Task, completion_of, files_named_by, landing_of
from turgit.store.view import View

MAX_COMMITS = 2000


def branches(view: View) -> Branches:
    """Return the repository's branches and trunk, cached for this operation."""
    found: Branches = view.once("branches", lambda: Branches(view.repo, view.setting("landing.trunk")))
    return found


class Work(NamedTuple):
    """A task's own commits."""

    base: str
    """The parent of the first commit."""
    head: str
    files: list[str]


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    timestamp: int
    task_id: str
    files: list[str]


def _log(view: View, tip: str, *left_out: str) -> list[_Commit]:
    """Return the commits that `tip` reaches and none of `left_out` does, newest first."""
    if tip in left_out:
        return []
    revisions = [tip, *(f"^{commit}" for commit in left_out)]
    shape = "--format=%x01%H|%P|%ct|%(trailers:key=Tur-Task,valueonly,separator=%x20)"
    flags = ("--topo-order", "--no-show-signature", "--no-renames", "--no-relative", "--name-only", "-z")
    output = view.repo.run("log", *flags, "--ignore-missing", f"-{MAX_COMMITS}", shape, *revisions, "--")
    found = []
    for entry in output.data.split(b"\1")[1:]:
        header, *files = os.fsdecode(entry).replace("\0\n", "\0", 1).split("\0")
        commit, parents, timestamp, trailers = header.split("|", 3)
        task_id = (trailers.split() or [""])[-1].lower()
        found.append(_Commit(commit, parents.split(), int(timestamp), task_id, list(filter(None, files))))
    return found


def _as_work(commits: list[_Commit], head: str) -> Work:
    return Work(commits[-1].parents[0], head, sorted({name for each in commits for name in each.files}))


def own_work(view: View, task: Task, tip: str) -> Work | None:
    """Return the commits up to `tip` that are not on the trunk, and that have this task's trailer or none."""
    completed_at = completion_of(task).get("at", "~")  # "~" sorts after every timestamp
    excluded = list(branches(view).trunk_tips)
    for other in (*view.scan(TASK, landing=UNLANDED), *prerequisites(view, task)):
        earlier = landing_of(other)
        if earlier and completion_of(other).get("at", "") < completed_at:
            excluded.append(earlier["head"])
    recorded = landing_of(task)
    if recorded and "base" in recorded:
        excluded.append(recorded["base"])
    listed = _log(view, tip, *excluded)
    own = [
        each for each in listed if each.task_id in (task["task_id"].lower(), "") and len(each.parents) == 1
    ]
    if not all(each.task_id for each in own):
        own = _without_foreign_commits(view, task, tip, own)
    if not own:
        return None
    # A merge on top, as of the trunk into the branch, is part of the work. The next task's commits are not.
    only_merges_follow = all(len(each.parents) > 1 for each in listed[: listed.index(own[0])])
    return _as_work(own, tip if only_merges_follow else own[0].id)


def _without_foreign_commits(view: View, task: Task, tip: str, own: list[_Commit]) -> list[_Commit]:
    """Drop the commits without a trailer that were made before the claim, or for the next task on the branch."""
    foreign = set()
    claimed_head = task["manifestation"].get("head") if task["manifestation"] else None
    if claimed_head and not (task["handover"] or task["last_holder"]):
        foreign |= {each.id for each in own} - {each.id for each in _log(view, tip, claimed_head)}
    completion = completion_of(task)
    completed_head = completion.get("head") if task["status"] == COMPLETED else None
    if completed_head and view.last(TASK, branch=completion.get("branch") or ""):
        completed_at = int(times.seconds(completion.get("at")))
        foreign |= {each.id for each in _log(view, tip, completed_head) if each.timestamp >= completed_at}
    return [each for each in own if each.task_id or each.id not in foreign]


def prerequisites(view: View, task: Task) -> list[Task]:
    """Return the tasks that this task directly depends on, up to 50."""
    return list(filter(None, (view.get(TASK, other) for other in task["depends_on"][:50])))


def net_base(view: View, base: str, head: str) -> str:
    """Return the commit to diff `head` against, to see the task's change without what it merged from the trunk."""
    repo = view.repo
    tips = branches(view).trunk_tips
    shared = repo.run("merge-base", head, *tips).text if tips else ""
    if not shared or shared in (base, head) or repo.is_ancestor(shared, base):
        return base
    if repo.is_ancestor(base, shared):
        return shared
    # It was built on other work. If that has landed as a copy, the trunk alone is the better base.
    merged = merging.merge(repo, base, shared)
    return shared if merged.conflicts else merging.scratch_commit(repo, merged.tree, base, shared)


def work_on_trunk(view: View, task: Task, tip: str) -> Work | None:
    """Return the task's commits since its claim, for work that was made on the trunk or merged before completion."""
    claimed_head = task["manifestation"].get("head") if task["manifestation"] else None
    if not claimed_head:
        return None
    targets = files_named_by(task)

    def is_own(commit: _Commit) -> bool:
        if commit.task_id:
            return commit.task_id == task["task_id"].lower()
        return any(path_patterns.any_covers(targets, name) for name in commit.files)

    own = [each for each in _log(view, tip, claimed_head) if len(each.parents) == 1 and is_own(each)]
    return _as_work(own, own[0].id) if own else None
