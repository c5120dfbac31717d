"""`tur why`: from a file or a line to the tasks that wrote it, their reasons, and the checks that guard it."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Annotated

from turgit import text
from turgit.errors import KeyNotFoundError, UsageError
from turgit.git import Repo, file_history, path_patterns
from turgit.git.file_history import Change
from turgit.model.landing import Landing
from turgit.model.review import CheckResult, Reopening
from turgit.model.task import TASK, Task, author_of, baseline_of, completion_of, landing_of
from turgit.store.operation import WorkspaceProtocol, procedure, query
from turgit.store.view import View
from turgit.tasks.commits import landing_state
from turgit.team import notes

if TYPE_CHECKING:
    from turgit.model.results import Origin

_MAX_NOTES = 20
_MAX_REOPENED = 200
# A forge's squash may indent the trailers of the commits that it combines.
_TASK_TRAILER = re.compile(r"(?m)^\s*Tur-Task: *(\S+)")


@procedure
def why(
    ws: WorkspaceProtocol, *, path: Annotated[str, "PATH or PATH:LINE"], limit: int | None = None
) -> list[Origin]:
    """The tasks behind a file, newest first, or the one behind a line, with their reasons and checks."""
    name, line = _split(ws.repo, path)
    changes = _changes(ws, name, line)
    origins, unknown = ws.run(_origins, changes, limit)
    if changes and (unknown or not origins):  # the code may have reached this clone before the state did
        ws.sync_briefly()
        origins, unknown = ws.run(_origins, changes, limit)
    if unknown:
        ws.warn(f"this clone's state lacks {text.list_first(unknown)}; to fetch it: tur init; tur sync")
    if line and changes and not origins:
        (change,) = changes
        subject = text.one_line(change.message.partition("\n")[0], 80)
        ws.warn(f"{change.author} wrote this line outside any task, in {change.commit[:10]}: {subject}")
    return origins[:1] if line else origins


def _split(repo: Repo, typed: str) -> tuple[str, int | None]:
    """Return the path from the repository's root, and the line number if one is given. A column is ignored."""
    line = None
    numbered = re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?:?", typed)
    if numbered and not os.path.lexists(os.path.join(repo.cwd, typed)):
        typed, line = numbered[1], int(numbered[2])
    if line == 0:
        raise UsageError("lines are counted from 1", f"tur why {typed}:1")
    name = path_patterns.relative(repo, typed) if typed and "\0" not in typed else None
    if name is None:
        raise UsageError(f"{typed!r} is not a path inside the repository", "give PATH or PATH:LINE")
    return name, line


def _changes(ws: WorkspaceProtocol, name: str, line: int | None) -> list[Change]:
    """Return the commits that changed the path or the line, newest first. Warn where git can't tell."""
    repo = ws.repo
    changes = file_history.of_line(repo, name, line) if line else file_history.of_path(repo, name)
    if not changes and not os.path.lexists(os.path.join(repo.root, name)):
        raise KeyNotFoundError(f"there is no file {name}, now or in history", "give PATH or PATH:LINE")
    if not changes:
        ws.warn(f"{f'line {line} of ' if line else ''}{name} is not committed yet")
    cut_off = file_history.shallow_ends(repo)
    if any(each.commit in cut_off for each in changes):
        ws.warn("this clone is shallow, so older tasks are missing; to get them: git fetch --unshallow")
    return [each for each in changes if each.commit not in cut_off]


@query
def _origins(view: View, changes: list[Change], limit: int | None) -> tuple[list[Origin], list[str]]:
    """Return a row for each task behind these commits, and the ids in their trailers that the state lacks."""
    owners = _owners_without_trailer(
        view, [each for each in changes if not _TASK_TRAILER.search(each.message)]
    )
    rows: dict[str, Origin] = {}
    unknown = []
    for change in changes:
        if len(rows) == limit:
            break
        named = _TASK_TRAILER.findall(change.message)[::-1] or owners.get(change.commit, [])
        tasks = {task_id: view.get(TASK, task_id) for task_id in named}
        unknown += [task_id for task_id, task in tasks.items() if task is None]
        found = landing_state.current(view, list(filter(None, tasks.values())))
        # A squash can combine several tasks. Those that changed this file are the ones to name.
        of_this_file = [task for task in found if set(landing_state.files_of(task)) & set(change.files)]
        for task in of_this_file or found:
            if task["task_id"] not in rows:
                rows[task["task_id"]] = _row(view, task, change.commit)
    return list(rows.values())[:limit], list(dict.fromkeys(unknown))


def _owners_without_trailer(view: View, changes: list[Change]) -> dict[str, list[str]]:
    """Return the task of each commit that a landing record names, or that lies on a recorded branch."""
    names = {name for each in changes for name in each.files}
    if not names:
        return {}
    tasks = [task for name in names for task in view.scan(TASK, landed_file=name)]
    tasks += view.scan(TASK, left_work="yes", reverse=True, limit=_MAX_REOPENED)
    tasks += landing_state.current(view, landing_state.possibly_unlanded(view))
    landings: list[tuple[str, Landing | Reopening]] = []
    for task_id, task in {each["task_id"]: each for each in tasks}.items():
        landings += [(task_id, each) for each in task.get("reopenings", ()) if "commit" in each]
        present = landing_of(task)
        if present and names.intersection(present["files"]):
            landings.append((task_id, present))
    if not landings:
        return {}
    parents = file_history.first_parents(view.repo, changes[-1].commit)
    owners: dict[str, list[str]] = {}
    for task_id, work in landings:
        landed_by = work.get("commit")
        own = [landed_by] if landed_by and not work.get("marked") else []
        commit = work.get("head", "")
        while commit in parents and commit != work.get("base", commit):
            own.append(commit)
            commit = parents[commit]
        for commit in own:
            owners.setdefault(commit, []).append(task_id)
    return owners


def _row(view: View, task: Task, commit: str) -> Origin:
    work = landing_of(task)
    written = notes.of_task(view, task["task_id"], _MAX_NOTES)[0]
    return {
        "task_id": task["task_id"],
        "title": task["title"],
        "commit": commit,
        "agent_id": author_of(task),
        "summary": completion_of(task).get("summary"),
        "notes": [each for each in written if not notes.is_checkpoint(each)],
        "checks": _checks(task),
        "objective": task["objective"],
        "state": work["state"] if work else task["status"],
    }


def _checks(task: Task) -> list[CheckResult]:
    """Return the checks that ran when the task landed, and its baseline's last run if that was not among them."""
    earlier = (each for each in reversed(task.get("reopenings", [])) if "commit" in each)
    work = landing_of(task) or next(earlier, None)
    checks = list(work.get("checks", [])) if work else []
    run = baseline_of(task).get("last_run")
    if run and all(each["command"] != run["command"] for each in checks):
        checks.append(
            {
                "command": run["command"],
                "task_id": task["task_id"],
                "passed": run["exit_code"] == 0,
                "seconds": run.get("seconds", 0),
            }
        )
    return checks
