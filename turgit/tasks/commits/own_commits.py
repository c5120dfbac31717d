"""Finds the commits that are a task's own, and the base to compare them with."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turgit import times
from turgit.git import merge_detection, merging, path_patterns
from turgit.git.branches import Branches
from turgit.model.landing import UNLANDED, has_no_commits
from turgit.model.task import COMPLETED, TASK, Task, completion_of, files_named_by, landing_of
from turgit.store.view import View

MAX_COMMITS = 2000
_MAX_OTHER_TASKS = 20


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


class Commit(NamedTuple):
    id: str
    parents: list[str]
    timestamp: int
    task_id: str
    """The task that it belongs to, in lower case, or "" if that is not known."""
    files: list[str]
    origin: str
    """Its author, date and subject, which a rebase keeps."""
    authored_at: int


def log(view: View, tip: str, left_out: Sequence[str], *more: str) -> list[Commit]:
    """Return the commits that `tip` reaches and none of `left_out` does, newest first, each with its trailer's task.

    `more` are further arguments for `git log`.
    """
    if tip in left_out:
        return []
    revisions = [tip, *more, *(f"^{commit}" for commit in left_out)]
    shape = "--format=%x01%H|%P|%ct|%(trailers:key=Tur-Task,valueonly,separator=%x20)|%at %ae %s"
    flags = ("--topo-order", "--no-show-signature", "--no-renames", "--no-relative", "--name-only", "-z")
    output = view.repo.run("log", *flags, "--ignore-missing", f"-{MAX_COMMITS}", shape, *revisions, "--")
    found = []
    for entry in output.data.split(b"\1")[1:]:
        header, *files = os.fsdecode(entry).replace("\0\n", "\0", 1).split("\0")
        commit, parents, timestamp, trailers, origin = header.split("|", 4)
        task_id = (trailers.split() or [""])[-1].lower()
        names = list(filter(None, files))
        authored_at = int(origin.partition(" ")[0] or 0)
        found.append(Commit(commit, parents.split(), int(timestamp), task_id, names, origin, authored_at))
    return found


def attributed(view: View, task: Task, tip: str, left_out: Sequence[str]) -> list[Commit]:
    """Return the commits as `log` does, and also name the task of those that have no trailer.

    Such a commit belongs to the task whose work, now or formerly, ended at it or nearest above it. So does a copy
    that a rebase has made of it.
    """
    listed = [
        each._replace(task_id="") if len(each.parents) > 1 else each for each in log(view, tip, left_out)
    ]
    if all(each.task_id for each in listed):
        return listed
    own_id = task["task_id"].lower()
    ids = {each.id for each in listed}
    present, former = _heads_of_others(view, task, listed)
    own = {head: name for head, name in _own_heads(task).items() if name or head not in former | present}
    heads = former | present | own
    graph = listed if heads.keys() - own.keys() <= ids else log(view, tip, left_out, *heads)
    # Abandoned work that this branch lacks may have been built on this task's own commits.
    owners = _owners(
        graph, {head: name for head, name in former.items() if head in ids} | present | own, own_id
    )
    elsewhere = _owners(graph, heads, own_id)
    originals = {
        (each.origin, *each.files): each
        for each in graph
        if each.files and each.id not in ids and elsewhere.get(each.id)
    }

    def owner_of_original(commit: Commit) -> str:
        original = originals.get((commit.origin, *commit.files))
        return elsewhere[original.id] if original and _is_copy(view, commit, original) else ""

    return [
        each._replace(task_id=each.task_id or owners.get(each.id) or owner_of_original(each))
        for each in listed
    ]


def _is_copy(view: View, commit: Commit, original: Commit) -> bool:
    """Return whether a commit is a rebased copy of another with the same author, date, subject and files.

    Two agents can commit alike within one second. So a commit that shows no sign of a later rewrite is a copy only
    if it changes the same lines.
    """
    if commit.timestamp != commit.authored_at:
        return True
    patches = {
        merge_detection.patch_id(view.repo, each.parents[0], each.id) if each.parents else each.id
        for each in (commit, original)
    }
    return len(patches) == 1


def _owners(graph: list[Commit], heads: Mapping[str, str], own_id: str) -> dict[str, str]:
    """Return the task of each commit: that of the nearest head above it, and in a tie the task `own_id`."""
    owners = dict(heads)
    for commit in graph:
        owner = owners.get(commit.id)
        for parent in commit.parents:
            is_settled = (
                parent in heads if owner == own_id else heads.get(parent) or owners.get(parent) == own_id
            )
            if owner and not is_settled:
                owners[parent] = owner
    return owners


def _own_heads(task: Task) -> dict[str, str]:
    """Return the commits where the task's work ends or once ended with its id, and those below its work with ""."""
    work = landing_of(task)
    works = [*task.get("reopenings", ()), *([work] if work else [])]
    heads = [*task.get("former_heads", ()), *([work["head"]] if work and not has_no_commits(work) else [])]
    bases = {each["base"]: "" for each in works if "base" in each}
    return bases | dict.fromkeys(heads, task["task_id"].lower())


def _heads_of_others(view: View, task: Task, listed: list[Commit]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the present and the former heads of other tasks whose work may be among `listed`, with those tasks."""
    files = {name for each in listed for name in each.files}
    others = [each for each in view.scan(TASK, landing=UNLANDED) if files & set(_landing_files(each))]
    others += view.scan(TASK, left_work="yes", reverse=True, limit=_MAX_OTHER_TASKS)
    for commit in listed:
        others += [*view.scan(TASK, landing_head=commit.id), *view.scan(TASK, former_head=commit.id)]
    completed_at = completion_of(task).get("at", "~")  # "~" sorts after every timestamp
    present: dict[str, str] = {}
    former: dict[str, str] = {}
    for other in others:
        if other["task_id"] == task["task_id"]:
            continue
        former |= dict.fromkeys(other.get("former_heads", ()), other["task_id"].lower())
        work = landing_of(other)
        # Work that was completed later may be built on this task's.
        if work and not has_no_commits(work) and completion_of(other).get("at", "") < completed_at:
            present[work["head"]] = other["task_id"].lower()
    return present, former


def _landing_files(task: Task) -> list[str]:
    return task["landing"]["files"] if task["landing"] else []


def _as_work(commits: list[Commit], head: str) -> Work:
    return Work(commits[-1].parents[0], head, sorted({name for each in commits for name in each.files}))


def own_work(view: View, task: Task, tip: str) -> Work | None:
    """Return the commits up to `tip` that are not on the trunk, and that belong to this task or to none."""
    excluded = list(branches(view).trunk_tips)
    recorded = landing_of(task)
    if recorded and "base" in recorded:
        excluded.append(recorded["base"])
    listed = attributed(view, task, tip, excluded)
    is_straight = 0 < len(listed) < MAX_COMMITS and all(len(each.parents) == 1 for each in listed)
    if is_straight and excluded == branches(view).trunk_tips:
        _fork_points(view)[listed[0].id, *excluded] = listed[-1].parents[0]
    own = [
        each for each in listed if each.task_id in (task["task_id"].lower(), "") and len(each.parents) == 1
    ]
    if not all(each.task_id for each in own):
        own = _without_foreign_commits(view, task, tip, own)
    if not own:
        return None
    # A merge on top, as of the trunk into the branch, is part of the work. The next task's commits are not.
    by_id = {each.id: each for each in listed}
    below = by_id.get(tip)
    while below and len(below.parents) > 1:
        below = by_id.get(below.parents[0])
    only_merges_follow = below == own[0] or all(
        len(each.parents) > 1 for each in listed[: listed.index(own[0])]
    )
    return _as_work(own, tip if only_merges_follow else own[0].id)


def _without_foreign_commits(view: View, task: Task, tip: str, own: list[Commit]) -> list[Commit]:
    """Drop the commits without a trailer that were made before the claim, or for the next task on the branch."""
    foreign = set()
    claimed_head = task["manifestation"].get("head") if task["manifestation"] else None
    if claimed_head and not (task["handover"] or task["last_holder"]):
        foreign |= {each.id for each in own} - {each.id for each in log(view, tip, [claimed_head])}
    completion = completion_of(task)
    completed_head = completion.get("head") if task["status"] == COMPLETED else None
    if completed_head and view.last(TASK, branch=completion.get("branch") or ""):
        completed_at = int(times.seconds(completion.get("at")))
        foreign |= {each.id for each in log(view, tip, [completed_head]) if each.timestamp >= completed_at}
    return [each for each in own if each.task_id or each.id not in foreign]


def prerequisites(view: View, task: Task) -> list[Task]:
    """Return the tasks that this task directly depends on, up to 50."""
    return list(filter(None, (view.get(TASK, other) for other in task["depends_on"][:50])))


def _fork_points(view: View) -> dict[tuple[str, ...], str]:
    """Return the answers of `fork_point` that this operation knows already."""
    found: dict[tuple[str, ...], str] = view.once("fork points", dict)
    return found


def fork_point(view: View, head: str, tips: Sequence[str]) -> str | None:
    """Return the newest commit of `head` that one of `tips` contains. None if there is none, or a commit is missing."""
    known = _fork_points(view)
    if tips and (head, *tips) not in known:
        found = view.repo.run("merge-base", "--end-of-options", head, *tips)
        if found.ok:
            known[head, *tips] = found.text
    return known.get((head, *tips))


def net_base(view: View, base: str, head: str, tips: Sequence[str] = ()) -> str:
    """Return the commit to diff `head` against, to see the task's change without what it merged from the trunk."""
    repo = view.repo
    tips = tips or branches(view).trunk_tips
    shared = fork_point(view, head, tips)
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

    def is_own(commit: Commit) -> bool:
        if commit.task_id:
            return commit.task_id == task["task_id"].lower()
        return any(path_patterns.any_covers(targets, name) for name in commit.files)

    own = [each for each in log(view, tip, [claimed_head]) if len(each.parents) == 1 and is_own(each)]
    return _as_work(own, own[0].id) if own else None
