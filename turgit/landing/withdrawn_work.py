"""Keeps the withdrawn work of other tasks out of a task that was started on it.

Work is withdrawn when it is refused, rejected, cancelled or replaced. After a squash or an amend, no commit shows
that a branch has it, so it is recognised by the changes that it made, and that the trunk has not taken.
If its commits can't be had, a person must approve each task that changes one of the same files.
"""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from typing import NamedTuple

from turgit import log, text
from turgit.errors import TurError
from turgit.git import Repo, merging
from turgit.landing.commits import Commit
from turgit.model.review import Concern
from turgit.model.task import TASK, Task, landing_of
from turgit.store import codec
from turgit.store.view import View
from turgit.tasks import concerns
from turgit.tasks.commits import fetching, landing_state
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

_Changes = set[tuple[str, str]]
"""Pairs of a file and one change to it: a line that is added or removed, its new content's id, or its new mode."""


class Version(NamedTuple):
    """One withdrawn state of a task's work."""

    task_id: str
    base: str
    head: str


class Missing(NamedTuple):
    """A withdrawn version whose commits are neither in this clone nor on the remote."""

    task_id: str
    head: str
    files: list[str] | None
    """The files that it changed, or None if it may have changed any."""


class Separated(NamedTuple):
    """The result of merging a task without the withdrawn work on its branch."""

    merged: merging.Merged
    concerns: list[Concern]
    """Has one if some of that work could not be taken out."""


def find(
    view: View, withdrawn: Sequence[tuple[Task, str]], trunk: str
) -> tuple[list[Version], list[Missing]]:
    """Return the versions that end at these commits of these tasks, and those that can't even be fetched."""
    found = []
    missing = []
    for task, head in withdrawn:
        is_here = fetching.fetch_commit(view, task, head, seconds=GIT_TIMEOUT_SECONDS)
        base = _base_of(view.repo, task, head, trunk) if is_here else None
        if base:
            found.append(Version(task["task_id"], base, head))
        else:
            missing.append(Missing(task["task_id"], head, _recorded_files(view, task, head)))
    return found, missing


def _base_of(repo: Repo, task: Task, head: str, trunk: str) -> str | None:
    """Return the commit that a version of a task's work was built on."""
    work = landing_of(task)
    records = [*task.get("reopenings", ()), *([work] if work else [])]
    records.sort(key=lambda each: each.get("head") != head)
    bases = (each["base"] for each in records if "base" in each)
    base = next((each for each in bases if repo.is_ancestor(each, head)), None)
    return base or repo.run("merge-base", trunk, head).text


def _recorded_files(view: View, task: Task, head: str) -> list[str] | None:
    """Return all the files that a version changed, as the state's history has them. None if that is not known.

    The files that were planned for the task won't do, since its agent may have changed others.
    """
    path = TASK.path(task["task_id"])
    search = ("log", "--full-history", "--no-show-signature", "--format=%H", f"-S{head}")
    for commit in view.repo.run(*search, view.commit or "", "--", f":(top){path}").text.split():
        with log.ignoring(TurError):
            data = view.repo.must("cat-file", "blob", f"{commit}:{path}").data
            work = codec.decode(TASK, task["task_id"], path, data)["landing"]
            if work and work["head"] == head:
                return work["files"] if len(work["files"]) < landing_state.MAX_FILES else None
    return None


class Separator:
    """Merges one task's branch into the trunk, without these versions of other tasks."""

    def __init__(
        self, repo: Repo, trunk: str, withdrawn: Sequence[Version], missing: Sequence[Missing]
    ) -> None:
        self._missing = missing
        self._repo = repo
        self._trunk = trunk
        self._unwanted = {
            each: _changes(repo, each.base, each.head) & _changes(repo, trunk, each.head)
            for each in withdrawn
        }

    def is_clean(self, merged: merging.Merged) -> bool:
        """Return whether a merge succeeded, and brings none of the withdrawn work."""
        return not (merged.conflicts or self._brought_by(merged.tree))

    def doubts(self, task_id: str, tree: str) -> list[Concern]:
        """Return a concern if a tree may bring code of a missing version to the trunk."""
        changed = set(map(text.printable, _files(self._repo, self._trunk, tree))) if self._missing else set()
        suspects = []
        files: set[str] = set()
        for version in self._missing:
            shared = changed if version.files is None else changed.intersection(version.files)
            if shared:
                suspects.append(f"{version.task_id} ({version.head[:10]})")
                files |= shared
        if not files:
            return []
        summary = (
            f"it may have withdrawn code of {text.list_first(suspects)} in {text.list_first(sorted(files), 3)}. "
            f"{task_id} was started on that work, whose commits are not in this clone and can't be fetched, "
            "so it can't be taken out here"
        )
        return [concerns.concern("outside_files", summary, sorted(files), blocks=True)]

    def is_in_any(self, commits: Sequence[Commit]) -> bool:
        """Return whether one of these commits makes a withdrawn change, even if a later one undoes it."""
        unwanted: _Changes = set().union(*self._unwanted.values())
        return bool(unwanted) and any(
            unwanted & _changes(self._repo, each.parent, each.id) for each in commits if each.parent
        )

    def separate(self, task_id: str, ours: str, head: str, own: Collection[str]) -> Separated:
        """Merge `head` into `ours`, and take out as much of the withdrawn work as is surely not the task's own.

        `own` are the commits that are known to be the task's. If nothing at all would be left, a person decides.
        """
        repo = self._repo
        whole = [each.head for each in self._unwanted if self._is_wholly_beneath(each, head, own)]
        if (
            whole
        ):  # as a common ancestor of both sides, a version counts as something that the trunk has undone
            merged = merging.merge(
                repo, *(merging.with_extra_parents(repo, each, whole) for each in (ours, head))
            )
            if self.is_clean(merged) and _files(repo, self._trunk, merged.tree):
                return Separated(merged, [])
        merged = merging.merge(repo, ours, head)
        if merged.conflicts:
            return Separated(merged, [])
        tree = merged.tree
        for version, files in self._brought_by(tree).items():
            tree = self._with_trunks(tree, files - set(_files(repo, version.head, tree)))
        if not _files(repo, self._trunk, tree):
            tree = merged.tree
        left = self._brought_by(tree)
        return Separated(merging.Merged(tree, []), [_concern(task_id, left)] if left else [])

    def _is_wholly_beneath(self, version: Version, head: str, own: Collection[str]) -> bool:
        """Return whether a branch has all of a version's content, and none of its own commits are in that version."""
        merged = merging.merge(self._repo, head, version.head)
        if merged.conflicts or _files(self._repo, head, merged.tree):
            return False
        return not any(self._repo.is_ancestor(each, version.head) for each in own)

    def _brought_by(self, tree: str) -> dict[Version, set[str]]:
        """Return the versions of which a tree would bring something to the trunk, each with the files concerned."""
        new = _changes(self._repo, self._trunk, tree) if any(self._unwanted.values()) else set()
        found = {version: {name for name, _ in changes & new} for version, changes in self._unwanted.items()}
        return {version: files for version, files in found.items() if files}

    def _with_trunks(self, tree: str, files: set[str]) -> str:
        """Return a tree in which these files are as on the trunk."""
        if not files:
            return tree
        repo = self._repo
        entries = [
            f"{facts.split()[1]} {facts.split()[3]}\t{name}\0"
            for name, facts in _files(repo, tree, self._trunk).items()
            if name in files
        ]
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            repo.must("read-tree", tree, env=env)
            repo.must("update-index", "-z", "--index-info", stdin=os.fsencode("".join(entries)), env=env)
            return repo.must("write-tree", env=env).text


def _concern(task_id: str, left: dict[Version, set[str]]) -> Concern:
    owners = text.list_first(list(dict.fromkeys(each.task_id for each in left)))
    files = sorted(set().union(*left.values()))
    summary = (
        f"it would bring withdrawn code of {owners} to the trunk, mixed with its own in {text.list_first(files, 3)}; "
        f"to have that taken out: tur task reopen {task_id} -n 'Remove the withdrawn code of {owners}.'"
    )
    return concerns.concern("outside_files", summary, files, blocks=True)


def _files(repo: Repo, old: str, new: str) -> dict[str, str]:
    """Return the files that differ, each with git's line of both modes, both ids and the status."""
    fields = repo.must("diff-tree", "-r", "-z", "--no-renames", old, new, "--").fields()
    return dict(zip(fields[1::2], fields[::2], strict=True))


def _changes(repo: Repo, old: str, new: str) -> _Changes:
    """Return what differs between two trees. Lines without a letter or digit are too common to tell anything."""
    files = _files(repo, old, new)
    patch = repo.must("diff-tree", "-r", "-p", "-U0", "--no-renames", old, new, "--").data
    patches = iter(re.split(r"(?m)^diff --git ", os.fsdecode(patch))[1:])
    found: _Changes = set()
    for name, facts in files.items():
        old_mode, new_mode, old_id, new_id, status = facts.lstrip(":").split()
        if old_id != new_id:
            found.add((name, new_id))
        if status == "M" and old_mode != new_mode:
            found.add((name, new_mode))
        for _ in range(2 if status == "T" else 1):  # git shows a change of type as a removal and an addition
            lines = next(patches, "").partition("\n@@")[2].split("\n")
            found |= {(name, line[0] + line[1:].strip()) for line in lines if re.match(r"[-+].*\w", line)}
    return found
