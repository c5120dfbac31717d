"""A task's code: its changed files and their lines, what it will collide with, and its snapshots."""

from __future__ import annotations

import os
import re
from itertools import islice

from turgit import text
from turgit.errors import LandingError, ValidationError
from turgit.git import Repo, patches, working_tree
from turgit.landing import check_logs, forecast, review
from turgit.landing.check_files.changes import CheckFiles
from turgit.model.landing import Landing, gaps_of, is_approved
from turgit.model.task import Task, baseline_of, landing_of
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import lookup, reviews
from turgit.tasks.commits import landing_state
from turgit.tasks.snapshots import commands as snapshots
from turgit.ui.views import PageData

_LINES_IN_A_PAGE = 1500
_MAX_LINE_CHARACTERS = 2000
_MAX_LOG_BYTES = 200_000
_MAX_SNAPSHOTS = 20


@query
@working_tree.caching()
def of_task(view: View, task_id: str) -> PageData:
    """Return a task's landing, reviews and changed files, its forecast conflicts and its snapshots."""
    (task,) = landing_state.current(view, [lookup.get(view, task_id)])
    work = landing_of(task)
    task_id = task["task_id"]
    try:
        change = _change(view, task)
    except LandingError as error:  # the rest is worth showing without it
        change = {"files": [], "missing": error.envelope()}
    return {
        "landing": work and _landing(work),
        "feedback": [each._asdict() for each in reviews.feedback(task)],
        "change": change,
        "forecast": forecast.forecast(view, task_id=task_id),
        "snapshots": snapshots.list_snapshots(view, task_id=task_id, limit=_MAX_SNAPSHOTS),
    }


def _landing(work: Landing) -> PageData:
    concerns = [{**each, "approved": is_approved(each, work)} for each in work.get("concerns", [])]
    return {**work, "unchecked": gaps_of(work), "concerns": concerns}


def _change(view: View, task: Task) -> PageData:
    """Return the two commits to compare, and the files. Those with concerns come first, and then check files."""
    base, head, own = review.change_of(view, task)
    if not own:
        return {"files": []}
    work = landing_of(task)
    concerns = work.get("concerns", []) if work else []
    names = set(map(text.printable, own))
    commands = filter(None, [view.setting("landing.check"), baseline_of(task).get("command")])
    check_files = CheckFiles(view.repo, base, head, list(commands), []).diff(base, head).check_files
    check_paths = {each.path for each in check_files}
    files = []
    for file in patches.changed_files(view.repo, base, head):
        both_names = {text.printable(file.path), text.printable(file.old_path)}
        if len(own) < review.MAX_PATHS and not both_names & names:
            continue
        own_concerns = [each for each in concerns if both_names & set(each["files"])]
        is_check = file.path in check_paths or file.old_path in check_paths
        rank = (not any(each["blocks"] for each in own_concerns), not is_check, not own_concerns, file.path)
        shown = {**file._asdict(), "concerns": [each["kind"] for each in own_concerns], "is_check": is_check}
        shown["names"] = os.fsencode(f"{file.old_path}\0{file.path}").hex()  # a URL can't hold every name
        files.append((rank, shown))
    files.sort(key=lambda pair: pair[0])
    commits = {"base": view.repo.commit_of(base), "head": view.repo.commit_of(head)}
    return {**commits, "files": [shown for _, shown in files]}


def patch(repo: Repo, commits: tuple[str, str], names: str, status: str, start: int) -> PageData:
    """Return a page of the lines that differ in one file between two commits, from the line `start` of its patch."""
    if not all(re.fullmatch("[0-9a-f]{40,64}", each) and repo.commit_of(each) for each in commits):
        raise ValidationError("these commits are not in this clone", "open the task's code again")
    paths = os.fsdecode(bytes.fromhex(names)).split("\0") if re.fullmatch("([0-9a-f]{2})+", names) else [""]
    if not all(paths):
        raise ValidationError("the file's names are missing", "correct the URL")
    found = list(islice(patches.lines(repo, *commits, paths, status), start, start + _LINES_IN_A_PAGE + 1))
    lines = [
        [*line[:3], line.text[:_MAX_LINE_CHARACTERS], max(len(line.text) - _MAX_LINE_CHARACTERS, 0)]
        for line in found[:_LINES_IN_A_PAGE]
    ]
    return {"lines": lines, "more": len(found) > _LINES_IN_A_PAGE}


@query
def check_log(view: View, task_id: str, command: str) -> PageData:
    """Return the end of the output of one check of a task's landing. The text is None if this clone lacks it."""
    found = check_logs.read_end(view.local, task_id, command, _MAX_LOG_BYTES)
    return {"text": found, "is_cut": found is not None and len(found.encode()) >= _MAX_LOG_BYTES}
