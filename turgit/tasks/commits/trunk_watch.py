"""Notices when git takes landed work off the trunk, or puts it back.

Asking git about each landed task would be too slow. Instead `trunk_scan` looks at what is new each time the trunk
moves, and its findings are cached. While the trunk stays where it is, a read only looks at the files of its refs.
"""

from __future__ import annotations

import os
from typing import TypedDict

from turgit import git_folder, text
from turgit.model.landing import LANDED, REVERTED, Landing, is_taken_off
from turgit.model.task import TASK, Task, landing_of, with_landing
from turgit.store.local import Record
from turgit.store.view import View
from turgit.tasks.commits import own_commits, trunk_scan


class _Finding(TypedDict):
    stored: str
    """The key of the stored landing that this corrects."""
    landing: Landing


class _Cache(TypedDict, total=False):
    ref_files: list[str]
    signature: str
    tips: list[str]
    findings: dict[str, _Finding]


_CACHE: Record[_Cache] = Record("trunk-watch")


def _key(landing: Landing) -> str:
    return text.compact([landing["state"], landing["head"], landing["commit"], landing.get("reverted_by")])


def _signature(view: View, ref_files: list[str], counts: list[int]) -> str:
    """Return a value that changes whenever the trunk may have moved, or a task was recorded as landed."""
    facts: list[object] = [view.setting("landing.trunk"), counts]
    for name in ref_files:
        path = os.path.join(view.repo.common_dir, name)
        try:
            stat = os.stat(path)
        except OSError:
            facts.append(None)
        else:
            facts.append([stat.st_mtime_ns, stat.st_ino, stat.st_size, git_folder.first_line(path)])
    return text.compact(facts)


def _findings(view: View) -> dict[str, _Finding]:
    """Return the corrections by task id, after a scan if the cache is out of date."""
    counts = [view.count(TASK, landing=LANDED), view.count(TASK, landing=REVERTED)]
    if view.is_past or not any(counts):
        return {}
    cache = view.local.read(_CACHE)
    if cache.get("signature") == _signature(view, cache.get("ref_files", []), counts):
        return cache.get("findings", {})
    refs = own_commits.branches(view)
    names = dict.fromkeys((refs.trunk or view.setting("landing.trunk") or "main", "main", "master", "HEAD"))
    folders = ("refs/heads", f"refs/remotes/{refs.remote or 'origin'}")
    ref_files = ["packed-refs", "reftable/tables.list", *(f"{a}/{b}" for a in folders for b in names)]
    signature = _signature(view, ref_files, counts)
    refs = refs.again()  # read after the signature, so that a move in between causes another scan
    findings = {
        task_id: _Finding(stored=_key(stored), landing=landing)
        for task_id, stored, landing in trunk_scan.scan(
            view, refs, cache.get("tips", []), cache.get("findings", {})
        )
    }
    cache = _Cache(ref_files=ref_files, signature=signature, tips=refs.trunk_tips, findings=findings)
    view.local.write(_CACHE, cache)
    return findings


def _cached_findings(view: View) -> dict[str, _Finding]:
    return view.once("trunk findings", lambda: _findings(view))


def corrected(view: View, task: Task) -> Task:
    """Return a task that is stored as landed or reverted, with the landing that git shows now."""
    stored = landing_of(task)
    finding = stored and _cached_findings(view).get(task["task_id"])
    if stored and finding and finding["stored"] == _key(stored):
        return with_landing(task, finding["landing"])
    return task


def outdated(view: View) -> list[Task]:
    """Return the tasks, as they are stored, that `corrected` would change."""
    tasks = (view.get(TASK, task_id) for task_id in _cached_findings(view))
    return [task for task in tasks if task and corrected(view, task) is not task]


def possibly_taken_off(view: View) -> list[Task]:
    """Return the tasks, as they are stored, whose work a revert or a reset may have taken off the trunk."""
    found = [task for task in outdated(view) if is_taken_off(landing_of(corrected(view, task)))]
    return list({task["task_id"]: task for task in (*view.scan(TASK, taken_off="yes"), *found)}.values())
