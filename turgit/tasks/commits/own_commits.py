"""Which commits are a task's own."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from turgit import times
from turgit.git import merging, path_patterns
from turgit.git.branches import Branches
from turgit.model.task import (
    COMPLETED,
    TASK,
    UNLANDED,
    Task,
    completion_of,
    files_named_by,
    landing_of,
)
from turgit.store.view import View

if TYPE_CHECKING:
    pass
_MOST_COMMITS = 2000


def branches(view: View) -> Branches:
    found: Branches = view.once("branches", lambda: Branches(view.repo, view.setting("landing.trunk")))
    return found


class Work(NamedTuple):
    """A task's own commits."""

    base: str
    """What the first of them was made on."""
    head: str
    files: list[str]


class _Commit(NamedTuple):
    id: str
    parents: list[str]
    made: int
    task_id: str
    files: list[str]


def _log(view: View, tip: str, *left_out: str) -> list[_Commit]:
    """The commits that `tip` reaches, and that none of `left_out` does."""
    if tip in left_out:
        return []
    revisions = [tip, *(f"^{commit}" for commit in left_out)]
    shape = "--format=%x01%H|%P|%ct|%(trailers:key=Tur-Task,valueonly,separator=%x20)"
    flags = (
        "--topo-order",
        "--no-show-signature",
        "--no-renames",
        "--no-relative",
        "--name-only",
        "-z",
        "--ignore-missing",
    )
    found = []
    for entry in view.repo.run("log", *flags, f"-{_MOST_COMMITS}", shape, *revisions, "--").data.split(b"\1")[
        1:
    ]:
        about, *files = os.fsdecode(entry).replace("\0\n", "\0", 1).split("\0")
        commit, parents, made, named = about.split("|", 3)
        found.append(
            _Commit(
                commit,
                parents.split(),
                int(made),
                (named.split() or [""])[-1].lower(),
                list(filter(None, files)),
            )
        )
    return found


def own_work(view: View, task: Task, tip: str) -> Work | None:
    """The commits up to `tip` that are not on the trunk, and that carry this task's trailer or none."""
    recorded, completed = landing_of(task), completion_of(task).get("at", "~")
    before = [
        other
        for other in (*view.scan(TASK, landing=UNLANDED), *prerequisites(view, task))
        if completion_of(other).get("at", "") < completed
    ]
    known = [*branches(view).trunk_tips, *(found["head"] for other in before if (found := landing_of(other)))]
    known += [recorded["base"]] if recorded and "base" in recorded else []
    listed = _log(view, tip, *known)
    mine = {task["task_id"].lower(), ""}
    own = [each for each in listed if each.task_id in mine and len(each.parents) == 1]
    if not all(each.task_id for each in own):
        own = _without_strays(view, task, tip, own)
    if not own:
        return None
    # A merge on top, as of the trunk into the branch, is part of the work. The next task's commits are not.
    is_on_top = all(len(each.parents) > 1 for each in listed[: listed.index(own[0])])
    files = sorted({name for each in own for name in each.files})
    return Work(own[-1].parents[0], tip if is_on_top else own[0].id, files)


def _without_strays(view: View, task: Task, tip: str, own: list[_Commit]) -> list[_Commit]:
    """A commit without a trailer is not the task's if it was there before the claim, or is the next task's."""
    lease, others = task["manifestation"], set()
    if lease and (at_claim := lease.get("head")) and not (task["handover"] or task["last_holder"]):
        others |= {each.id for each in own} - {each.id for each in _log(view, tip, at_claim)}
    completion = completion_of(task)
    if (
        task["status"] == COMPLETED
        and (done := completion.get("head"))
        and view.last(TASK, branch=completion.get("branch") or "")
    ):
        others |= {
            each.id for each in _log(view, tip, done) if each.made >= int(times.seconds(completion.get("at")))
        }
    return [each for each in own if each.task_id or each.id not in others]


def prerequisites(view: View, task: Task) -> list[Task]:
    return list(filter(None, (view.get(TASK, other) for other in task["depends_on"][:50])))


def net_base(view: View, base: str, head: str) -> str:
    """What to compare a head with, to see the task's own change and nothing that it merged in from the trunk."""
    repo, tips = view.repo, branches(view).trunk_tips
    shared = repo.run("merge-base", head, *tips).text if tips else ""
    if not shared or shared in (base, head) or repo.is_ancestor(shared, base):
        return base
    if repo.is_ancestor(base, shared):
        return shared
    # It was built on other work. If that has landed as a copy, the trunk alone is the better base.
    merged = merging.merge(repo, base, shared)
    return shared if merged.conflicts else merging.scratch_commit(repo, merged.tree, base, shared)


def work_on_trunk(view: View, task: Task, tip: str) -> Work | None:
    """Its commits may have been made on the trunk itself, or merged before it was completed."""
    since, targets = task["manifestation"] and task["manifestation"].get("head"), files_named_by(task)
    own = [
        each
        for each in (_log(view, tip, since) if since else ())
        if len(each.parents) == 1
        if each.task_id == task["task_id"].lower()
        or (not each.task_id and any(path_patterns.any_covers(targets, name) for name in each.files))
    ]
    return (
        Work(own[-1].parents[0], own[0].id, sorted({name for each in own for name in each.files}))
        if own
        else None
    )
