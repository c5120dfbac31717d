"""Asks git what became of one task's work on the trunk: which commit brought it in, and which took it off."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from turgit.git import merge_detection, merging, revert_detection
from turgit.git.revert_detection import Change
from turgit.model.landing import LANDED, REVERTED, Landing, has_no_commits
from turgit.model.review import Reopening
from turgit.model.task import Task
from turgit.store.view import View
from turgit.tasks.commits import own_commits


def find_landing_commit(view: View, task: Task, landing: Landing, tips: Sequence[str]) -> str | None:
    """Return the commit that merged, squashed or copied the task's work into one of `tips`, if any did."""
    repo = view.repo
    task_id = task["task_id"]
    head, files = landing["head"], landing["files"]
    base = landing.get("base", head)
    if has_no_commits(landing):
        return None
    shared = own_commits.fork_point(view, head, tips)
    if not (shared or repo.commit_of(head)):
        patch_id = landing.get("patch", "")
        return _first(
            merge_detection.find_by_patch_id(repo, tip, base, patch_id, files, task_id) for tip in tips
        )
    if shared in (head, None):
        merge = _first(merge_detection.find_merge_commit(repo, head, tip) for tip in tips)
        if merge:
            return merge
    tips = [tip for tip in tips if tip != shared]  # only a trunk that has moved on can hold a copy
    if not (files and tips) or base == head or not (base == shared or repo.commit_of(base)):
        return None
    base = own_commits.net_base(view, base, head)
    return _first(
        merge_detection.find_rebased_or_squashed(repo, _patches(view, tip, head, files), base, head, task_id)
        for tip in tips
    )


def prefetch_patches(view: View, work: own_commits.Work) -> None:
    """Read the trunk's commits that `find_landing_commit` will most likely search for a copy of this work."""
    tips = own_commits.branches(view).trunk_tips
    for tip in tips if work.files else ():
        if tip != own_commits.fork_point(view, work.head, tips):
            _patches(view, tip, work.head, work.files)


def _patches(view: View, tip: str, head: str, files: Sequence[str]) -> list[merge_detection.Patch]:
    """Return the commits of `tip` that `head` lacks, and that change any of these files. Cached for this operation."""
    key = f"patches {tip} {head} {sorted(files)}"
    return view.once(key, lambda: list(merge_detection.patches(view.repo, [tip, f"^{head}"], files)))


def landed_change(view: View, task: Task, work: Landing | Reopening) -> Change | None:
    """Return what one landing of a task changed on the trunk. None if this clone lacks the commits to tell."""
    repo = view.repo
    commit, head = work.get("commit") or "", work.get("head", "")
    base = work.get("base", head)
    task_id = task["task_id"].lower()
    is_marked = work.get("marked")
    line = own_commits.log(view, commit, [base], "--first-parent", "-200")
    if not (line and line[0].parents):
        return None
    if commit == head:
        return _change_made_on_trunk(view, task_id, line, work)
    if line[0].task_id == task_id and not is_marked:  # as on every commit that turgit's landings write
        earlier = {each.get("commit") for each in task.get("reopenings", ())} - {commit}
        copies = takewhile(lambda each: each.task_id == task_id and each.id not in earlier, line)
        written = [each for each in copies if each.parents] if len(line[0].parents) == 1 else line[:1]
        return Change(written[-1].parents[0], commit, [each.id for each in written])
    if repo.commit_of(head) and repo.commit_of(base):
        return Change(own_commits.net_base(view, base, head, line[0].parents[:1]), head, [commit])
    return None if is_marked else Change(line[0].parents[0], commit, [commit])


def _change_made_on_trunk(
    view: View, task_id: str, line: list[own_commits.Commit], work: Landing | Reopening
) -> Change | None:
    """Return the change of work that is on the trunk as it was committed, perhaps between other people's commits."""
    files = dict(work).get("files")

    def is_own(commit: own_commits.Commit) -> bool:
        if commit.task_id:
            return commit.task_id == task_id
        return not isinstance(files, list) or set(commit.files) <= set(files)

    own = [each for each in line if len(each.parents) == 1 and is_own(each)]
    head = line[0].id
    if own == line:
        return Change(own[-1].parents[0], head, [each.id for each in own])
    before = head
    for each in own:
        undone = merging.apply(view.repo, before, each.id, each.parents[0])
        if undone.conflicts:
            return None
        before = merging.scratch_commit(view.repo, undone.tree)
    return Change(before, head, [each.id for each in own])


def with_true_state(view: View, task: Task, landing: Landing, tips: Sequence[str]) -> Landing:
    """Return a landing whose commit has reached the trunk as `reverted` or `landed`, whichever `tips` show."""
    repo = view.repo
    commit = landing["commit"] or landing["head"]
    if len(tips) > 1:  # a trunk that is merely behind says nothing
        tips = repo.run("merge-base", "--independent", *tips).text.split()
    later = [tip for tip in tips if tip != landing["head"] and repo.is_ancestor(commit, tip)]
    change = landed_change(view, task, landing) if later else None
    revert = _first(find_revert(view, task, landing, change, tip) for tip in later) if change else None
    landing = landing | {"state": REVERTED if revert else LANDED, "stage": None, "error": None}
    landing.pop("reverted_by", None)
    landing.pop("taken_off", None)
    return landing | {"reverted_by": revert} if revert else landing


def find_revert(view: View, task: Task, work: Landing | Reopening, change: Change, tip: str) -> str | None:
    """Return the commit that has undone one landing's change at `tip`, before or after it reached the trunk."""
    repo = view.repo
    head = work.get("head", "")
    commit = work.get("commit") or head
    if work.get("marked"):  # somebody has vouched for the trunk as it was then
        return revert_detection.find_revert(repo, tip, commit, change, task["task_id"])
    since = head if repo.is_ancestor(head, commit) else commit
    return revert_detection.find_revert_on_any_branch(repo, tip, since, commit, change, task["task_id"])


def reverted_below(view: View, task: Task, head: str, tip: str) -> Iterator[Change]:
    """Yield the task's earlier work that `head` still has, although it was reverted on the trunk at `tip`.

    git counts such commits as merged already, so a plain merge of `head` would leave their changes out.
    """
    repo = view.repo
    reopenings = task.get("reopenings", [])
    for number, each in enumerate(reopenings):
        # A revert that came after the last reopening is newer than the branch, and wins as in any merge.
        if "commit" not in each or not any("reverted_by" in later for later in reopenings[number:]):
            continue
        marks = (each["commit"], each.get("head", each["commit"]))
        if any(repo.is_ancestor(mark, head) and repo.is_ancestor(mark, tip) for mark in marks):
            change = landed_change(view, task, each)
            revert = change and find_revert(view, task, each, change, tip)
            if change and revert and not repo.is_ancestor(revert, head):
                yield change


def diff_base(view: View, task: Task, base: str, head: str) -> str:
    """Return the commit to compare `head` with, to see everything that landing the task would change."""
    refs = own_commits.branches(view)
    found = own_commits.net_base(view, base, head)
    if not task.get("reopenings"):
        return found
    for change in reversed(list(reverted_below(view, task, head, refs.newest(refs.trunk) or head))):
        undone = merging.apply(view.repo, found, change.after, change.before)
        if not undone.conflicts:
            found = merging.scratch_commit(view.repo, undone.tree, found)
    return found


def _first(commits: Iterable[str | None]) -> str | None:
    return next(filter(None, commits), None)
