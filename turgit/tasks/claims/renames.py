"""A claim follows its files when they are renamed, and so do its evidence and the changes that it carries."""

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


def _by_git(repo: Repo, *sides: str) -> list[tuple[str, str]]:
    flags = ("-M", "--diff-filter=R", "--name-status", "--no-relative", "--no-ext-diff", "-z")
    fields = repo.run("diff", *flags, *sides, "--").fields()
    return list(zip(fields[1::3], fields[2::3], strict=True))


def _since_claim(view: View, task: Task) -> _Renames:
    """Those that git sees, and a file that was moved unchanged without telling git."""
    repo, head = view.repo, task["manifestation"] and task["manifestation"].get("head")
    if not (repo.worktree and repo.head and task["target_files"]):
        return []
    changes = working_tree.uncommitted(repo)
    gone = {each.base: each.path for each in changes if each.base and not each.mode}
    new = working_tree.blob_ids(repo, [each.path for each in changes if not each.is_tracked]) if gone else {}
    moved = [(gone[blob], path) for path, blob in new.items() if blob in gone]
    is_earlier = head and head != repo.head and repo.is_ancestor(head, repo.head)
    committed = _by_git(repo, head or "", "HEAD") if is_earlier else []
    return [*committed, *(_by_git(repo, "HEAD") if gone else ()), *moved]


def followed(view: View, task: Task, renames: _Renames | None = None) -> Task:
    """The task with the new names of its files, unless they are another agent's."""
    locked, shared = list(task["target_files"]), list(task["shared_files"])
    renames = _since_claim(view, task) if renames is None else renames
    guards = leases.guards(view, [new for _, new in renames])
    for old, new in renames:
        holder = guards.owner(new)
        if not path_patterns.any_covers([*locked, *shared], new) and (
            not holder or view.is_me(holder.agent_id)
        ):
            if path_patterns.any_covers(locked, old):
                locked.append(new)
            elif path_patterns.any_covers(shared, old):
                shared.append(new)
    return task | {"target_files": locked, "shared_files": shared}


@query
def _due(view: View, deleted: Sequence[str] | None) -> _Renames:
    tasks = leases.own(view)
    if deleted is None:
        renames = [pair for task in tasks for pair in _since_claim(view, task)]
    elif any(path_patterns.any_covers(files_named_by(task), path) for task in tasks for path in deleted):
        renames = _by_git(view.repo, "--cached")
    else:
        return []
    return renames if any(followed(view, task, renames) != task for task in tasks) else []


@write("task.update")
def _follow(tx: Transaction, renames: _Renames) -> None:
    for task in leases.own(tx):
        after = followed(tx, task, renames)
        if names := [each for each in files_named_by(after) if each not in files_named_by(task)]:
            tx.warn(f"{task['task_id']} now covers {text.some(names)} too, after a rename")
            transitions.save(tx, after, f"follows a rename in {task['task_id']}")


def follow(ws: WorkspaceProtocol, deleted: Sequence[str] | None = None) -> None:
    """Bring the caller's claims up to date: with all renames, or with those of a commit that deletes these paths."""
    if renames := ws.run(_due, deleted):
        ws.run(_follow, renames)
