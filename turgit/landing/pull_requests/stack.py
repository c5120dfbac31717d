"""Works out which branch a task's pull request goes to, and moves the task's commits onto that branch.

A task's branch may hold other tasks' commits, in any version that those have had. They are told apart by the heads that
each task has recorded, so it makes no difference whether the other task was since amended, rebased or squashed.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from turgit import text
from turgit.errors import LandingError
from turgit.git import Repo, merge_detection, merging
from turgit.git.branches import Branches
from turgit.landing import commits
from turgit.model.landing import LANDED
from turgit.model.task import CANCELLED, TASK, Task, has_open_pull_request, is_published, landing_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks.commits import landing_state, own_commits
from turgit.tasks.dependencies import epics


class Placement(NamedTuple):
    """Where a task's commits belong."""

    base: str
    """The branch that the pull request goes to: the trunk, or that of the task beneath."""
    base_tip: str
    trunk_tip: str
    borrowed: list[str]
    """The newest commits of the branch that are neither the task's own nor on the remote's trunk."""
    needs_move: bool


def heads_of(task: Task) -> list[str]:
    """Return the commits at which a task's work has ended, now or earlier."""
    work = landing_of(task)
    published = task.get("pull_request")
    return [
        *task.get("former_heads", ()),
        *(published["heads"] if published else ()),
        *([work["head"]] if work else ()),
    ]


def commits_outside(repo: Repo, head: str, *outside: str) -> list[str]:
    """Return the commits that `head` has and `outside` lacks. A commit that is not in this clone is ignored."""
    revisions = "".join(f"^{each}\n" for each in outside)
    return repo.must("rev-list", "--ignore-missing", "--stdin", head, stdin=revisions.encode()).text.split()


def _tasks_beneath(view: View, task: Task, branch_commits: list[str]) -> list[Task]:
    """Return the tasks whose commits are among these, and the unmerged ones that the task needs."""
    found = [
        view.last(TASK, published_head=each)
        or view.last(TASK, landing_head=each)
        or view.last(TASK, former_head=each)
        for each in branch_commits
    ]
    unmerged = (*view.scan(TASK, pull_request="open"), *landing_state.unlanded(view))
    found += [other for other in unmerged if epics.needs(view, task, other)]
    # A squash hides the commits of a prerequisite that has been reopened since.
    withdrawn = _withdrawn_ids(view, task)
    if withdrawn:
        found += [each for each in landing_state.must_land_first(view, task) if each["task_id"] in withdrawn]
    others: dict[str, Task] = {}
    for other in filter(None, found):
        carriers = list(_carriers(view, other))
        if all(
            each["task_id"] != task["task_id"] for each in carriers
        ):  # or else its commits are now the task's
            others |= {each["task_id"]: each for each in carriers}
    return landing_state.current(view, list(others.values()))


def _withdrawn_ids(view: View, task: Task) -> set[str]:
    """Return the ids of the tasks whose withdrawn work this task's branch may hold."""
    return {other["task_id"] for other, _ in landing_state.withdrawn_beneath(view, task)}


def _carriers(view: View, task: Task | None) -> Iterator[Task]:
    """Yield a task, then the task into whose branch it was merged, and so on."""
    seen = set()
    while task and task["task_id"] not in seen:
        seen.add(task["task_id"])
        yield task
        branch = merged_into(task, own_commits.branches(view).trunk)
        task = view.last(TASK, published_on=branch) if branch else None


def merged_into(task: Task, trunk: str | None) -> str | None:
    """Return the branch that the task's work was merged into, if that was not the trunk."""
    published = task.get("pull_request")
    if published and is_published(task) and published["state"] == "merged" and published["base"] != trunk:
        return published["base"]
    return None


def lower_branches(view: View, task: Task) -> Iterator[str]:
    """Yield the branches that a task's pull request is stacked on, nearest first."""
    records = (each.get("pull_request") for each in view.scan(TASK, pull_request="open"))
    bases = {each["branch"]: each["base"] for each in records if each}
    published = task.get("pull_request")
    branch = published["branch"] if published else ""
    while branch in bases:
        branch = bases.pop(branch)
        yield branch


def tops(view: View, tasks: list[Task]) -> list[Task]:
    """Return those of these tasks, all with open pull requests, that none of the others is stacked on."""
    covered = {branch for task in tasks for branch in lower_branches(view, task)}
    return [
        task
        for task in tasks
        if (published := task.get("pull_request")) and published["branch"] not in covered
    ]


@query
def base_branch(view: View, task: Task, head: str) -> str:
    """Return the branch for the task's pull request. Raise `LandingError` if it must wait for another task."""
    refs = own_commits.branches(view)
    trunk = refs.require_trunk()
    trunk_tip = refs.on_remote(trunk) or ""
    task_id = task["task_id"]
    still_open = []
    beneath = _tasks_beneath(view, task, commits_outside(view.repo, head, trunk_tip))
    carrying_branches = {merged_into(each, trunk) for each in beneath} - {None}
    for other in beneath:
        name = other["task_id"]
        work = landing_of(other)
        if work and work["state"] == LANDED:
            if work["commit"] and not view.repo.is_ancestor(work["commit"], trunk_tip):
                message = f"{task_id} builds on {name}, which has landed only in this clone"
                raise LandingError(message, f"git push {refs.remote} {trunk}", task_id=task_id, other=name)
        elif has_open_pull_request(other):
            still_open.append(other)
        elif (
            other["status"] == CANCELLED
            and name in _withdrawn_ids(view, task)
            and not ("pull_request" in other and other["pull_request"]["branch"] in carrying_branches)
        ):
            continue  # its work is left out, and no needed work was merged into its branch
        elif not merged_into(other, trunk):
            message = f"{task_id} builds on {name}, which has no open pull request"
            hint = f"publish that first: tur task publish {name}"
            if is_published(other) and other["pull_request"]["state"] == "closed":
                message = f"{task_id} builds on {name}, whose pull request was closed"
                hint = f'have that redone: tur task reopen {name} -n "WHAT TO CHANGE"'
            raise LandingError(message, hint, task_id=task_id, other=name)
    bases = tops(view, still_open)
    if len(bases) > 1:
        names = [each["task_id"] for each in bases]
        raise LandingError(
            f"{task_id} builds on the pull requests of {text.list_first(names)}, and can be stacked on only one",
            "publish it once all but one of them are merged",
            task_id=task_id,
            other=names[0],
        )
    published = bases[0].get("pull_request") if bases else None
    return published["branch"] if published else trunk


@query
def place(view: View, task: Task, head: str, base: str) -> Placement:
    """Return where the commits up to `head` belong, given the base branch, which must have been fetched."""
    repo = view.repo
    refs = own_commits.branches(view)
    trunk_tip = refs.on_remote(refs.trunk) or ""
    base_tip = refs.on_remote(base)
    if base_tip is None:
        message = f"{task['task_id']} builds on {base}, which {refs.remote} no longer has"
        raise LandingError(
            message, "see what became of its pull request: tur report", task_id=task["task_id"]
        )
    everything = commits_outside(repo, head, trunk_tip)
    others = [each for other in _tasks_beneath(view, task, everything) for each in heads_of(other)]
    published = task.get("pull_request")
    if published and published["state"] == "merged":
        merge_commit = published["merge_commit"] or ""
        if not repo.is_ancestor(merge_commit, trunk_tip):
            # The branch that it was merged into has this task's commits, which that doesn't make borrowed.
            carried = [each for each in others if repo.is_ancestor(merge_commit, each)]
            if not any(repo.is_ancestor(each, base_tip) for each in carried):
                others = [each for each in others if each not in carried]
        elif merge_detection.contains_work(repo, merge_commit, published["heads"][-1]):
            others.append(published["heads"][-1])
    # The local trunk may have a person's unpushed commits.
    own = set(commits_outside(repo, head, base_tip, *refs.trunk_tips, *others))
    borrowed = [each for each in everything if each not in own]
    if borrowed:
        borrowed = repo.must("merge-base", "--independent", *borrowed).text.split()
    has_strays = not all(repo.is_ancestor(each, base_tip) for each in borrowed)
    is_behind_stack = base != refs.trunk and not repo.is_ancestor(base_tip, head)
    return Placement(base, base_tip, trunk_tip, borrowed, has_strays or is_behind_stack)


def conflicts(repo: Repo, placement: Placement, head: str) -> list[str]:
    """Return the files in which the task's own commits conflict with its base."""
    return merging.merge(
        repo, merging.with_extra_parents(repo, placement.base_tip, placement.borrowed), head
    ).conflicts


def move(repo: Repo, task: Task, placement: Placement, head: str, agent_id: str, may_rewrite: bool) -> str:
    """Return a commit with the task's own work on top of its base. No branch is moved.

    The commits are rebased, or squashed if a merge among them settled a conflict. Unless `may_rewrite` is set, the base
    is merged into them instead.
    """
    onto = with_needed_trunk(repo, task, placement, head, agent_id)
    merged = merging.merge(repo, merging.with_extra_parents(repo, onto, placement.borrowed), head)
    if merged.conflicts:
        raise conflict_error(repo, task, placement.base, merged.conflicts)
    if not may_rewrite:
        if repo.is_ancestor(onto, head):
            return head
        return merging.commit(repo, merged.tree, [head, onto], f"Merge {placement.base}\n", agent_id)
    own = commits.listed(repo, head, [onto, placement.trunk_tip, *placement.borrowed])
    writer = commits.Writer(repo, task, agent_id)
    return writer.rebase(merged.tree, onto, own) or writer.squash(merged.tree, onto, own)


def with_needed_trunk(repo: Repo, task: Task, placement: Placement, head: str, agent_id: str) -> str:
    """Return the base's tip, merged with the trunk if the task was built on landed work that its base lacks."""
    base_tip, trunk_tip = placement.base_tip, placement.trunk_tip
    fork = repo.run("merge-base", head, trunk_tip).text
    has_all = repo.is_ancestor(fork, base_tip) and len(placement.borrowed) < 2
    if has_all or repo.is_ancestor(trunk_tip, base_tip):
        return base_tip
    merged = merging.merge(repo, base_tip, trunk_tip)
    if merged.conflicts:
        message = f"{task['task_id']} builds on {placement.base}, which conflicts with the trunk"
        raise LandingError(message, "publish it once that is settled", task_id=task["task_id"])
    return merging.commit(repo, merged.tree, [base_tip, trunk_tip], "Merge the trunk\n", agent_id)


def conflict_error(repo: Repo, task: Task, branch: str, files: list[str]) -> LandingError:
    """Return the error for a conflict with one of the remote's branches. Only this error has `files`."""
    remote = Branches(repo, None).remote
    return LandingError(
        f"{task['task_id']} conflicts with the remote's {branch} in {text.list_first(files)}",
        f"on its branch, run `git pull --no-rebase {remote} {branch}`, settle the conflicts, and commit",
        task_id=task["task_id"],
        files=files,
    )
