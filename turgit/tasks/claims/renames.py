"""Extends a claim to the new names of its files when they are renamed."""

from __future__ import annotations

from collections.abc import Sequence

from turgit import text
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.task import Task, files_named_by
from turgit.store.operation import WorkspaceProtocol, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import transitions
from turgit.tasks.claims import leases

_Renames = Sequence[tuple[str, str]]


def _git_renames(repo: Repo, *sides: str) -> list[tuple[str, str]]:
    """Return the (old, new) names that `git diff` detects with these arguments."""
    flags = ("-M", "--diff-filter=R", "--name-status", "--no-relative", "--no-ext-diff", "-z")
    fields = repo.run("diff", *flags, *sides, "--").fields()
    return list(zip(fields[1::3], fields[2::3], strict=True))


def _renames_since_claim(view: View, task: Task) -> _Renames:
    """Return the renames since the task was claimed, including files that were moved without `git mv`."""
    repo = view.repo
    if not (repo.worktree and repo.head and task["target_files"]):
        return []
    found = []
    claimed_head = task["manifestation"].get("head") if task["manifestation"] else None
    if claimed_head and claimed_head != repo.head and repo.is_ancestor(claimed_head, repo.head):
        found += _git_renames(repo, claimed_head, "HEAD")
    changes = working_tree.uncommitted(repo)
    deleted = {each.base: each.path for each in changes if each.base and not each.mode}
    if deleted:
        found += _git_renames(repo, "HEAD")
        untracked = working_tree.blob_ids(repo, [each.path for each in changes if not each.is_tracked])
        found += [(deleted[blob], path) for path, blob in untracked.items() if blob in deleted]
    return found


def with_renamed_files(view: View, task: Task, renames: _Renames | None = None) -> Task:
    """Return the task with the new names of its renamed files added, unless another agent holds those."""
    locked, shared = list(task["target_files"]), list(task["shared_files"])
    renames = _renames_since_claim(view, task) if renames is None else renames
    guards = leases.guards(view, [new for _, new in renames])
    for old, new in renames:
        holder = guards.owner(new)
        is_free = holder is None or view.is_me(holder.agent_id)
        if is_free and not path_patterns.any_covers([*locked, *shared], new):
            if path_patterns.any_covers(locked, old):
                locked.append(new)
            elif path_patterns.any_covers(shared, old):
                shared.append(new)
    return task | {"target_files": locked, "shared_files": shared}


@query
def _unrecorded_renames(view: View, deleted: Sequence[str] | None) -> _Renames:
    """Return the renames if they would change one of the caller's tasks, and otherwise nothing."""
    tasks = leases.held_tasks(view)
    if deleted is None:
        renames = [pair for task in tasks for pair in _renames_since_claim(view, task)]
    elif any(path_patterns.any_covers(files_named_by(task), path) for task in tasks for path in deleted):
        renames = _git_renames(view.repo, "--cached")
    else:
        return []
    return renames if any(with_renamed_files(view, task, renames) != task for task in tasks) else []


@write("task.update")
def _record_renames(tx: Transaction, renames: _Renames) -> None:
    for task in leases.held_tasks(tx):
        after = with_renamed_files(tx, task, renames)
        if names := [each for each in files_named_by(after) if each not in files_named_by(task)]:
            tx.warn(f"{task['task_id']} now covers {text.list_first(names)} too, after a rename")
            transitions.save(tx, after, f"follows a rename in {task['task_id']}")


def follow(ws: WorkspaceProtocol, deleted: Sequence[str] | None = None) -> None:
    """Add renamed files to the caller's claims. With `deleted`, check only the staged renames of a commit."""
    if renames := ws.run(_unrecorded_renames, deleted):
        ws.run(_record_renames, renames)
