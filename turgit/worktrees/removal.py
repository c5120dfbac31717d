"""Removes a task's worktree and branch, after rescuing whatever exists only there."""

from __future__ import annotations

import os

from turgit import git, text
from turgit.git import Repo, path_patterns, working_tree
from turgit.model.landing import LANDED
from turgit.model.task import TASK, files_named_by, landing_of
from turgit.store import worktree_records
from turgit.store.operation import WorkspaceProtocol, query
from turgit.store.view import View
from turgit.tasks.commits import landing_state, own_commits
from turgit.worktrees import installation, kept, settings, unsaved
from turgit.worktrees.environment import Environment
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS


def remove_finished(ws: WorkspaceProtocol, task_id: str, head: str) -> None:
    """Remove the worktree and branch that `start` made for a task whose work ends at `head`.

    They stay if they hold later commits, or uncommitted changes to the task's own targets.
    """
    repo = ws.repo
    local = ws.store.local
    for path, record in worktree_records.read_all(local).items():
        if record.get("task_id") != task_id:
            continue
        there = working_tree.open_worktree(repo, path)
        if record.get("adopted"):
            if there:
                installation.tear_down(Environment(ws, there))
            worktree_records.remove(local, path)
            continue

        branch = record.get("branch")
        ref = f"refs/heads/{branch}"
        tip = repo.commit_of(ref)
        if tip not in (head, None) and not repo.is_ancestor(ref, head):
            obstacle: str | None = f"{branch} has commits beyond the work of {task_id}"
        elif there:
            obstacle = _remove_worktree(ws, there, task_id, there.branch if there.head == head else branch)
        else:
            obstacle = None
            if not os.path.lexists(path):
                _forget_deleted(ws, path, record)
        if obstacle:
            ws.warn(f"{path} and its branch stay, since {obstacle}")
            continue
        if record.get("made_branch") and all(each.branch != branch for each in working_tree.checkouts(repo)):
            repo.run(*git.NO_HOOKS, "update-ref", "-d", ref, tip or head, timeout=GIT_TIMEOUT_SECONDS)
        worktree_records.remove(local, path)


def remove_landed(ws: WorkspaceProtocol, keep: str | None = None) -> None:
    """Remove the worktrees of tasks that have reached the trunk in some other way than a landing, except `keep`."""
    for task_id, head in ws.run(landed_with_worktree, keep).items():
        remove_finished(ws, task_id, head)


@query
def landed_with_worktree(view: View, keep: str | None = None) -> dict[str, str]:
    """Return the last commit of each landed task that still has a worktree, in which no open task goes on."""
    names = (
        each.get("task_id") for path, each in worktree_records.read_all(view.local).items() if path != keep
    )
    tasks = filter(None, (view.get(TASK, name) for name in names if name))
    found = {}
    for task in landing_state.current(view, list(tasks)):
        work = landing_of(task)
        if work and work["state"] == LANDED and not view.last(TASK, branch=work["branch"] or ""):
            # A reviewer may have added commits that the local branch never got.
            local = own_commits.branches(view).local(work["branch"])
            published = task.get("pull_request")
            is_merged = local and (
                view.repo.is_ancestor(local, work["head"]) or (published and local in published["heads"])
            )
            found[task["task_id"]] = local if local and is_merged else work["head"]
    return found


def _forget_deleted(ws: WorkspaceProtocol, path: str, record: worktree_records.Worktree) -> None:
    """Clean up after a worktree whose folder somebody has deleted."""
    ws.repo.run("worktree", "remove", "--", path)
    if not record.get("needs_teardown"):
        return
    installation.end_services(path)
    teardown = ws.run(settings.read).teardown
    if teardown:
        variables = f"TUR_TASK_ID={record.get('task_id')} TUR_PORT={record.get('port')}"
        ws.warn(
            f"{path} was deleted, so worktree.teardown could not run there. With {variables}, run: {teardown}"
        )


def _remove_worktree(ws: WorkspaceProtocol, there: Repo, task_id: str, branch: str | None) -> str | None:
    """Remove one worktree. Return the reason if it has to stay."""
    if there.branch != branch:
        return f"it is on {there.branch or 'a detached HEAD'} now"
    if os.path.exists(os.path.join(there.git_dir, "locked")):
        return "it is locked"
    environment = Environment(ws, there, task_id)
    unsaved_paths = _unsaved_paths(environment)
    unfinished = _own_targets(there, unsaved_paths, ws.run(_targets_of, task_id))
    if unfinished:
        return f"{text.list_first(unfinished)}, among the task's own files, is not committed"

    installation.tear_down(environment)
    if environment.settings.teardown:
        unsaved_paths = _unsaved_paths(environment)
    try:
        kept.move(ws, there, task_id, unsaved_paths)
    except OSError as error:
        return f"its uncommitted files can't be moved to _kept: {error.strerror or error}"
    for project in environment.projects:
        project.clear_caches(there.root)
    removed = ws.repo.run("worktree", "remove", "--force", "--", there.root, timeout=GIT_TIMEOUT_SECONDS)
    return None if removed.ok else f"git can't remove it: {text.one_line(removed.error, 200)}"


def _unsaved_paths(environment: Environment) -> list[str]:
    repo = environment.repo
    found = unsaved.find(repo, environment.reproducible_patterns(), environment.machine.main_checkout)
    patterns = [pattern for each in environment.projects for pattern in each.build_output()]
    if not (found and patterns):
        return found
    excludes = [f"--exclude={pattern}" for pattern in patterns]
    matching = set(repo.must("ls-files", "-z", "--others", "--ignored", *excludes).fields())
    build_output = _ignored(repo, [path for path in found if path in matching and not path.endswith("/")])
    return [path for path in found if path not in build_output]


def _ignored(repo: Repo, candidates: list[str]) -> set[str]:
    listing = b"".join(os.fsencode(path) + b"\0" for path in candidates)
    return set(repo.run("check-ignore", "-z", "--stdin", stdin=listing).fields())


def _own_targets(repo: Repo, unsaved_paths: list[str], targets: list[str]) -> list[str]:
    """Return the unsaved files that the task was meant to change. An ignored one counts only if it is named."""
    covered = [path for path in unsaved_paths if path_patterns.any_covers(targets, path.rstrip("/"))]
    ignored = _ignored(repo, covered) if covered else set()
    return [path for path in covered if path in targets or path not in ignored]


@query
def _targets_of(view: View, task_id: str) -> list[str]:
    task = view.get(TASK, task_id)
    return files_named_by(task) if task else []
