"""Reads a worktree's uncommitted files into the database, one at a time.

The bytes are stored as they are on disk, because git's filters could change them and may be slow.
"""

from __future__ import annotations

import functools
import os
import stat
import sys
import time
from collections.abc import Collection, Mapping, Sequence

from turgit import git_folder
from turgit.git import Repo, fast_import, without_repository, working_tree
from turgit.git.working_tree import Change
from turgit.tasks.snapshots import limits
from turgit.tasks.snapshots.database import PRIVATE_MODES, Database, Version

_SETTLED_SECONDS = 2
"""A file that changed more recently could change again without its times showing that."""


class Scan:
    """A worktree's uncommitted work. The constructor lists it, and `read` stores its content."""

    def __init__(self, repo: Repo, edited: Collection[str], named: Sequence[str]) -> None:
        """`edited` are the agent's own files, and `named` those that an edit tool has just written."""
        self._repo = repo
        self.files: dict[str, Version] = {}
        self.stats: dict[str, str] = {}
        """A summary of each file's size and times. While that is the same, the file need not be read again."""
        self.left_out: dict[str, str] = {}
        """Files and folders, each with the reason."""
        self._in_submodules: set[str] = set()
        self._maybe_staged: list[Change] = []
        """The changes that the worktree doesn't show, so that only the index can hold them."""
        changes = self._list(repo, "")
        changes += _hidden_changes(repo, set(named).difference(each.path for each in changes))
        self._changes, crowded = limits.without_crowded_folders(changes, {*edited, *named})
        self.left_out.update(dict.fromkeys(crowded, limits.TOO_MANY))

    def _list(self, repo: Repo, prefix: str) -> list[Change]:
        """Return the changed files of a worktree and of its submodules."""
        found = []
        for change in working_tree.uncommitted(repo):
            if prefix:
                change = change._replace(path=prefix + change.path)
                self._in_submodules.add(change.path)
            if not change.is_submodule:
                found.append(change)
                continue
            folder = os.path.join(self._repo.root, change.path)
            if (
                os.path.realpath(git_folder.common_dir(folder) or "") == self._repo.common_dir
                and not change.base
            ):
                continue  # another worktree of this repository, which has its own snapshots
            inner = []
            if change.is_tracked and os.path.lexists(os.path.join(folder, ".git")):
                inner = self._list(Repo(folder, without_repository(repo.env)), f"{change.path}/")
            if not inner:
                self.left_out[change.path] = limits.REPOSITORY
            found += inner
        return found

    def read(self, db: Database, known: Mapping[str, tuple[Version, str]]) -> None:
        """Store the content that the database lacks. `known` are the files of the previous snapshot."""
        room = limits.SNAPSHOT_BYTES
        for change, full, facts in sorted(self._existing_files(), key=lambda each: each[2].st_size):
            if facts.st_size > limits.FILE_BYTES:
                self.left_out[change.path] = limits.TOO_LARGE
                continue
            room -= facts.st_size
            if room < 0:
                self.left_out[change.path] = limits.TOO_MUCH
                continue
            summary = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_ino}"
            mode = _mode(change, facts)
            previous, previous_summary = known.get(change.path, (None, ""))
            data = None
            if previous and previous_summary == summary:
                blob = previous.blob
            else:
                try:
                    data = _bytes_of(full, mode)
                except OSError:
                    self.left_out[change.path] = limits.UNREADABLE
                    continue
                blob = self._repo.blob_id(data)
            if (mode, blob) == (change.base_mode, change.base):
                self._maybe_staged.append(change)
                continue
            if sys.platform != "win32" and not facts.st_mode & 0o077:
                mode = PRIVATE_MODES.get(mode, mode)
            if blob and data is not None and not db.has_blob(blob):
                db.add_blob(blob, data)
            self.files[change.path] = Version(mode, blob, change.base, change.path in self._in_submodules)
            if time.time() - max(facts.st_mtime, facts.st_ctime) > _SETTLED_SECONDS:
                self.stats[change.path] = summary
        self._read_index(db, room)

    def _read_index(self, db: Database, room: int) -> None:
        """Store the staged version of each file that is as at HEAD on disk, but differs in the index."""
        changes = {each.path: each for each in self._maybe_staged if each.path not in self._in_submodules}
        if not changes:
            return
        count = 0
        for path, (mode, staged, stage) in self._repo.run("ls-files", "-z", "--stage").entries():
            if path not in changes or stage != "0" or staged == changes[path].base:
                continue
            count += 1
            if count > limits.STAGED_FILE_COUNT:
                self.left_out[path] = limits.TOO_MANY_STAGED
                continue
            size = self._repo.run("cat-file", "-s", staged)
            if not size.ok or (size.text == "0" and not changes[path].base):
                continue  # a submodule, or `git add --intent-to-add`
            room -= int(size.text)
            if int(size.text) > limits.FILE_BYTES or room < 0:
                self.left_out[path] = limits.TOO_LARGE if room >= 0 else limits.TOO_MUCH
                continue
            checked_out = self._repo.run("cat-file", "--filters", f":0:{path}")
            if not checked_out.ok:
                self.left_out[path] = limits.UNREADABLE
                continue
            blob = self._repo.blob_id(checked_out.data)
            db.add_blob(blob, checked_out.data)
            self.files[path] = Version(mode, blob, changes[path].base)

    def _existing_files(self) -> list[tuple[Change, str, os.stat_result]]:
        """Return the changes that are files or links on disk, and record the others as deletions."""
        found = []
        locate_folder = functools.cache(functools.partial(working_tree.locate, self._repo))
        for change in self._changes:
            folder, slash, name = change.path.rpartition("/")
            place = locate_folder(folder + slash)
            full = place and place + name
            try:
                facts = os.lstat(full) if full else None
            except (FileNotFoundError, NotADirectoryError):
                facts = None
            except OSError:
                self.left_out[change.path] = limits.UNREADABLE
                continue
            if full and facts and (stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode)):
                found.append((change, full, facts))
            elif change.base:
                self.files[change.path] = Version(None, None, change.base, change.path in self._in_submodules)
            else:
                self._maybe_staged.append(change)
        return found


def _hidden_changes(repo: Repo, names: Collection[str]) -> list[Change]:
    """Return those of the files that `git status` skips, since they are `assume-unchanged` or `skip-worktree`."""
    if not names:
        return []
    # A command line has a limited length, so for many files git lists them all.
    pathspecs = [f":(literal){name}" for name in names] if len(names) < 50 else []
    found = []
    for path, (tag, mode, blob, _) in repo.run("ls-files", "-z", "-v", "--stage", "--", *pathspecs).entries():
        if tag in ("h", "s", "S") and path in names and os.path.lexists(os.path.join(repo.root, path)):
            found.append(Change(path, blob, mode=mode, base_mode=mode))
    return found


def _mode(change: Change, facts: os.stat_result) -> str:
    if stat.S_ISLNK(facts.st_mode):
        return fast_import.LINK
    if change.mode:
        return change.mode
    return fast_import.EXECUTABLE if facts.st_mode & stat.S_IXUSR else fast_import.FILE


def _bytes_of(full: str, mode: str) -> bytes:
    if mode == fast_import.LINK and os.path.islink(full):
        return os.fsencode(os.readlink(full))
    with open(full, "rb") as file:
        return file.read()
