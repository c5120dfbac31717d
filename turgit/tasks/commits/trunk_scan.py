"""Finds the landed or reverted tasks whose state has changed since the trunk was last looked at."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from turgit import log
from turgit.errors import TurError
from turgit.git import revert_detection
from turgit.git.branches import Branches
from turgit.model.landing import LANDED, REVERTED, UNLANDED, Landing
from turgit.model.task import TASK, Task, landing_of
from turgit.store.view import View
from turgit.tasks.commits import on_trunk

_REFLOG_ENTRIES = 200
_MAX_NEW_COMMITS = 2000
_FIRST_SCAN_COMMITS = 200
_MAX_NEW_MERGES = 200
_FIRST_SCAN_MERGES = 20
_EARLIER_COMMITS = 20
"""A revert may take several commits, of which an earlier scan has seen some."""
_TASKS_PER_FILE = 200


def scan(
    view: View, refs: Branches, old_tips: Sequence[str], suspects: Iterable[str]
) -> Iterator[tuple[str, Landing, Landing]]:
    """Yield the id, the stored landing and the true landing of each task where these differ.

    The `suspects` are looked at whatever is new.
    """
    if not refs.trunk_tips:
        return
    dropped = _dropped_commits(refs, old_tips)
    tasks = [view.get(TASK, task_id) for task_id in suspects]
    tasks += [task for commit in dropped for task in view.scan(TASK, landing_commit=commit)]
    tasks += _possibly_reverted_or_restored(view, refs, old_tips)
    tasks += _possibly_dropped_by_merge(view, refs, old_tips)
    for task_id, task in {each["task_id"]: each for each in tasks if each}.items():
        stored = landing_of(task)
        if stored and stored["state"] != UNLANDED:
            with log.ignoring(TurError):  # such as commits that a shallow clone lacks
                landing = _true_landing(view, refs, task, stored, dropped)
                if landing != stored:
                    yield task_id, stored, landing | {"revision": stored.get("revision", 0) + 1}


def _commits(refs: Branches, *arguments: str) -> list[str]:
    return refs.repo.run("rev-list", "--ignore-missing", *arguments, "--").text.split()


def _dropped_commits(refs: Branches, old_tips: Sequence[str]) -> set[str]:
    """Return the commits that this clone has seen on the trunk, and that a reset or a rewrite has taken off."""
    earlier = set(old_tips)
    if refs.local(refs.trunk):
        earlier.update(_commits(refs, "--walk-reflogs", f"-{_REFLOG_ENTRIES}", f"refs/heads/{refs.trunk}"))
    if refs.on_remote(refs.trunk):
        name = f"refs/remotes/{refs.remote}/{refs.trunk}"
        earlier.update(_commits(refs, "--walk-reflogs", f"-{_REFLOG_ENTRIES}", name))
    return set(_commits(refs, f"-{_MAX_NEW_COMMITS}", *earlier, "--not", *refs.trunk_tips))


def _possibly_reverted_or_restored(view: View, refs: Branches, old_tips: Sequence[str]) -> list[Task]:
    """Return the tasks that recent commits name in a revert, or whose lines the new commits may have undone."""
    tips = refs.trunk_tips
    limit = _MAX_NEW_COMMITS if old_tips else _FIRST_SCAN_COMMITS
    new = set(_commits(refs, "--no-merges", f"-{limit}", *tips, "--not", *old_tips))
    flags = ("--no-merges", "--no-show-signature", "--no-renames", "--no-relative", "--name-only", "-z")
    shape = "--format=%x01%H%x02%B%x02"
    listing = refs.repo.run("log", *flags, shape, f"-{len(new) + _EARLIER_COMMITS}", *tips, "--")
    found: list[Task] = []
    recent = []
    touched: set[str] = set()
    undone_in: set[str] = set()
    for entry in listing.text.split("\1")[1:]:
        commit, _, rest = entry.partition("\2")
        message, _, names = rest.rpartition("\2")
        files = set(names.lstrip("\0\n").split("\0")) - {""} if commit in new else set()
        touched |= files
        named = revert_detection.named_commits(message.encode(errors="replace"))
        found += [task for each in named for task in view.scan(TASK, landing_commit=each, landing=LANDED)]
        # A task's commit counts here too: it may have rewritten some lines, before a revert took the rest.
        recent.append(commit)
        if named or "\nTur-Task: " not in message:
            undone_in |= files
    found += [task for task in view.scan(TASK, landing=REVERTED) if touched & set(_files(task))]
    landed = {
        task["task_id"]: task
        for name in undone_in
        for task in view.scan(TASK, landed_file=name, reverse=True, limit=_TASKS_PER_FILE)
    }
    if landed:
        commits = {_commit(task) for task in landed.values()}
        paths = sorted({name for task in landed.values() for name in _files(task)})
        suspects = revert_detection.possibly_undone(refs.repo, commits, recent, paths)
        found += [task for task in landed.values() if _commit(task) in suspects]
    return found


def _possibly_dropped_by_merge(view: View, refs: Branches, old_tips: Sequence[str]) -> Iterator[Task]:
    """Yield the tasks that landed on one side of a new merge, in a file that git did not merge by itself."""
    walk = ("--merges", "--ignore-missing", f"-{_MAX_NEW_MERGES if old_tips else _FIRST_SCAN_MERGES}")
    flags = ("--remerge-diff", "--no-show-signature", "--no-renames", "--no-relative", "--name-only", "-z")
    listing = refs.repo.run(
        "log", *walk, *flags, "--format=%x01%H%x02", *refs.trunk_tips, "--not", *old_tips, "--"
    )
    for entry in listing.text.split("\1")[1:]:
        merge, _, names = entry.partition("\2")
        files = set(names.lstrip("\0\n").split("\0")) - {""}
        for commit in _commits(refs, f"-{_MAX_NEW_COMMITS}", f"{merge}^1...{merge}^2") if files else ():
            landed = view.scan(TASK, landing_commit=commit, landing=LANDED)
            yield from (task for task in landed if files & set(_files(task)))


def _files(task: Task) -> list[str]:
    return task["landing"]["files"] if task["landing"] else []


def _commit(task: Task) -> str:
    """Return a commit whose patch is all or the last part of a landed task's change."""
    landing = task["landing"]
    assert landing is not None
    return landing["head"] if landing.get("marked") else landing["commit"] or landing["head"]


def _true_landing(
    view: View, refs: Branches, task: Task, stored: Landing, dropped: Collection[str]
) -> Landing:
    """Return the landing that git shows. What another clone saw in commits that this one never had stays as it is."""
    tips = refs.trunk_tips
    commit = stored["commit"] or stored["head"]
    if commit in dropped:
        found = on_trunk.find_landing_commit(view, task, stored, tips) or _amended(refs, task, commit)
        if found:
            return on_trunk.with_true_state(view, task, stored | {"commit": found}, tips)
        unlanded: Landing = stored | {"state": UNLANDED, "commit": None, "taken_off": commit, "checks": []}
        for name in ("landed_at", "marked", "reverted_by", "unchecked", "flaky"):
            unlanded.pop(name, None)  # type: ignore[misc]
        return unlanded
    latest = stored.get("reverted_by", commit)
    if latest in dropped or any(view.repo.is_ancestor(latest, tip) for tip in tips):
        return on_trunk.with_true_state(view, task, stored, tips)
    return stored


def _amended(refs: Branches, task: Task, commit: str) -> str | None:
    """Return the commit with the task's trailer that has replaced a dropped commit on the trunk, if one has."""
    trailer = ("--basic-regexp", f"--grep=^Tur-Task: {task['task_id'].replace('.', '[.]')}$")
    return next(iter(_commits(refs, "-1", *trailer, *refs.trunk_tips, f"^{commit}")), None)
