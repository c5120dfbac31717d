"""Snapshots: commits of a worktree's uncommitted work, which never leave this clone.

A snapshot's parent is the commit that was checked out. One ref keeps them all from `git gc`. It is a log of
*sightings*: each of its commits says in its message who saw which worktree when, and has what was seen as its second
parent. So the log can be thinned out, and the snapshots that stay keep their ids.
"""

from __future__ import annotations

import contextlib
import json
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypedDict
from zlib import crc32

from turgit import times
from turgit.code import trees, worktree
from turgit.code.worktree import Change
from turgit.errors import StoreError
from turgit.git import Repo
from turgit.model.kind import Doc
from turgit.store import packing, peek
from turgit.store.local import Local
from turgit.store.packing import SNAPSHOTS_REF

if TYPE_CHECKING:
    from turgit.code.carry import Carried

LARGEST = 10 * 2**20
_MOST_AT_ONCE = 100 * 2**20
"""Bytes that are read for one snapshot, the newest files first. The next one goes on with the rest."""
_MOST_NAMED = 200
_PACK_EVERY = 100
_LOCK, _LAST_SEEN = "snapshots", "seen-"
_PATIENCE = 10.0
_SETTLED_SECONDS = 2
"""A file that changed more recently could change again without its times showing that."""


class Sighting(TypedDict):
    timestamp: str
    agent_id: str
    task_id: str | None
    worktree: str
    branch: str | None
    head: str | None
    edited: list[str]
    """The files that hooks saw this agent change."""
    left_out: list[str]
    commit: str | None
    """The snapshot. None if the work that the agent had before was committed or discarded."""


class _Contents(NamedTuple):
    entries: dict[str, trees.Entry]
    blobs: dict[str, list[str]]
    """For each file: a mark of its size and times, its mode, and its blob."""
    left_out: list[str]


def _read(repo: Repo, changes: Sequence[Change], known: dict[str, list[str]]) -> _Contents:
    """The bytes are taken as they are. git's filters could change them, and may be slow."""
    found = _Contents(
        {}, {}, [each.path for each in changes if each.is_submodule and not _is_worktree(repo, each.path)]
    )
    present = []
    for change in (each for each in changes if not each.is_submodule):
        full = worktree.locate(repo, change.path)
        try:
            facts = os.lstat(full) if full else None
        except (FileNotFoundError, NotADirectoryError):
            facts = None
        except OSError:
            found.left_out.append(change.path)
            continue
        if full and facts and (stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode)):
            present.append((change, full, facts))
        elif change.base:
            found.entries[change.path] = None

    room = _MOST_AT_ONCE
    for change, full, facts in sorted(present, key=lambda each: -each[2].st_mtime):
        is_link = stat.S_ISLNK(facts.st_mode)
        on_disk = trees.EXECUTABLE if facts.st_mode & stat.S_IXUSR else trees.FILE
        mode = trees.LINK if is_link else change.mode or on_disk
        mark = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns} {facts.st_ino}"
        was, _, blob = known.get(change.path, ["", "", ""])
        content: str | bytes = blob
        if was != mark:
            data = _bytes_of(full, is_link) if facts.st_size <= min(LARGEST, room) else None
            if data is None:
                found.left_out.append(change.path)
                continue
            if (new_blob := repo.blob_id(data)) != blob:
                blob, content, room = new_blob, data, room - len(data)
        if (mode, blob) != (change.base_mode, change.base):
            is_settled = time.time() - max(facts.st_mtime, facts.st_ctime) > _SETTLED_SECONDS
            found.entries[change.path] = mode, content
            found.blobs[change.path] = [mark if is_settled else "", mode, blob]
    return found


def _is_worktree(repo: Repo, path: str) -> bool:
    """One of this repository's own, which has its own snapshots."""
    return os.path.realpath(peek.common_dir(os.path.join(repo.root, path)) or "") == repo.common_dir


def _bytes_of(full: str, is_link: bool) -> bytes | None:
    try:
        if is_link:
            return os.fsencode(os.readlink(full))
        with open(full, "rb") as file:
            return file.read()
    except OSError:
        return None


def take(
    repo: Repo,
    agent_id: str,
    task_id: str | None,
    now: float,
    edited: Sequence[str] = (),
    afresh: bool = False,
) -> tuple[str | None, list[str]]:
    """The snapshot of the worktree as it is, or None if it is clean; and the files that are newly left out.

    A worktree that has not changed gets no new one. `afresh` trusts nothing that an earlier look noted.
    """
    local, root, changes = Local(repo.local_dir), worktree.root(repo), worktree.uncommitted(repo)
    name = f"{_LAST_SEEN}{crc32(os.fsencode(root)):08x}"
    if not changes and not local.read(name):
        return None, []
    with local.lock(_LOCK, _PATIENCE):
        last = {} if afresh else local.read(name)
        sighting: Sighting = {
            "timestamp": times.stamp(now),
            "agent_id": agent_id,
            "task_id": task_id,
            "worktree": root,
            "branch": repo.branch,
            "head": repo.head,
            "edited": list(edited[:_MOST_NAMED]),
            "left_out": [],
            "commit": None,
        }
        try:
            seen = _record(repo, sighting, changes, last)
        except (StoreError, ValueError, TypeError, AttributeError):
            # What was noted is damaged, or names objects that are gone; or a git that was killed left its lock.
            _remove_stale_lock(repo)
            seen = _record(repo, sighting, changes, last := {})
        if seen != last:
            local.write(name, seen)
    return seen["commit"], [path for path in seen["left_out"] if path not in last.get("left_out", ())]


def _record(repo: Repo, sighting: Sighting, changes: Sequence[Change], last: Doc) -> Doc:
    """Add the sighting to the log, if it is news. It returns what the next look compares with."""
    contents = _read(repo, changes, last.get("blobs", {}))
    state = [[path, *contents.blobs.get(path, [])[1:]] for path in sorted(contents.entries)]
    digest = repo.blob_id(json.dumps([repo.head, state]).encode())
    commit = last.get("commit") if contents.entries and digest == last.get("digest") else None
    is_new = bool(contents.entries) and commit is None
    caller, callers = f"{sighting['agent_id']} {sighting['task_id']}", dict(last.get("callers", {}))
    if is_new or callers.get(caller) != commit:
        now = times.seconds(sighting["timestamp"])
        tip = repo.commit_of(SNAPSHOTS_REF)
        told = sighting | {"left_out": contents.left_out[:_MOST_NAMED]}
        steps = [*([] if tip else [_first_step(now)]), _step(told, trees.MADE if is_new else commit, tip)]
        if is_new:
            subject = f"Uncommitted work of {sighting['agent_id']} at {sighting['timestamp']}\n"
            commit = trees.commit(repo, repo.head, contents.entries, subject, now, steps)
            _count(repo)
        else:
            trees.perform(repo, steps)
        callers.pop(caller, None)
        callers[caller] = commit
    return {
        "digest": digest,
        "commit": commit,
        "blobs": contents.blobs,
        "left_out": contents.left_out,
        "callers": dict(list(callers.items())[-50:]),
    }


def _first_step(now: float) -> bytes:
    return trees.empty_commit(SNAPSHOTS_REF, "The snapshots of this clone. See: tur snapshot list\n", now)


def _step(sighting: Sighting, snapshot: str | None, after: str | None) -> bytes:
    facts = json.dumps({name: value for name, value in sighting.items() if name != "commit"})
    message = f"snapshot: {sighting['agent_id']}\n\n{facts}\n"
    return trees.empty_commit(SNAPSHOTS_REF, message, times.seconds(sighting["timestamp"]), after, snapshot)


def _remove_stale_lock(repo: Repo) -> None:
    """We hold our own lock, so only `git gc` could have this one, and just for a moment."""
    path = os.path.join(repo.common_dir, f"{SNAPSHOTS_REF}.lock")
    for _ in times.ticks(1, 0.1):
        if not os.path.exists(path):
            return
    with contextlib.suppress(OSError):
        os.unlink(path)


def _count(repo: Repo) -> None:
    local = Local(repo.local_dir)
    count = int(local.read(_LOCK).get("unpacked", 0)) + 1
    local.write(_LOCK, {"unpacked": count % _PACK_EVERY})
    if count >= _PACK_EVERY:
        packing.start(repo)


def sightings(repo: Repo, limit: int | None = None, **wanted: str | None) -> list[Sighting]:
    """The latest first. `wanted` gives values that their fields must have."""
    filters = [f"--grep={json.dumps({name: value})[1:-1]}" for name, value in wanted.items() if value]
    flags = ("--first-parent", "--no-show-signature", "-z", "--format=%P%n%b", "-F", "-i", "--all-match")
    most = [f"-{limit}"] if limit else []
    listing = repo.run("log", *flags, *filters, *most, "--ignore-missing", SNAPSHOTS_REF, "--")
    found: list[Sighting] = []
    for parents, _, facts in (each.partition("\n") for each in listing.fields()):
        with contextlib.suppress(ValueError, TypeError):  # the log's first commit is no sighting
            found.append(json.loads(facts) | {"commit": next(iter(parents.split()[1:]), None)})
    return found


def _changes(repo: Repo, commits: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each snapshot with each of its paths, and that path's old and new mode, and old and new blob."""
    flags = ("--stdin", "-r", "-z", "--raw", "--root", "--no-abbrev", "--no-renames")
    fields = iter(
        repo.must("diff-tree", *flags, stdin="".join(f"{each}\n" for each in commits).encode()).fields()
    )
    commit = ""
    for field in fields:
        if field.startswith(":"):
            yield commit, next(fields), field[1:].split()[:4]
        else:
            commit = field


def files_of(repo: Repo, commits: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    for commit, path, _ in _changes(repo, list(found)) if found else ():
        found[commit].append(path)
    return found


def contents(repo: Repo, commit: str, is_wanted: Callable[[str], bool]) -> list[Carried]:
    from turgit.code import carry
    from turgit.store import bulk

    forms = {trees.FILE: carry.FILE, trees.EXECUTABLE: carry.EXECUTABLE, trees.LINK: carry.LINK}
    rows = [(path, *facts) for _, path, facts in _changes(repo, [commit]) if is_wanted(path)]
    data = bulk.blobs(repo, [blob for _, _, mode, _, blob in rows if mode in forms])
    return [
        carry.Carried(
            path,
            base if base.strip("0") else None,
            *((forms[mode], next(data)) if mode in forms else (carry.DELETED, b"")),
        )
        for path, _, mode, base, _ in rows
    ]


def thin_out(
    repo: Repo, chosen: Callable[[list[Sighting]], list[Sighting]], dry_run: bool = False
) -> list[str]:
    """Keep only the sightings that are chosen. It returns the snapshots that go, whose objects are then git's."""
    local = Local(repo.local_dir)
    with local.lock(_LOCK, _PATIENCE):
        every = sightings(repo)
        kept = chosen(every)
        if len(kept) < len(every) and not dry_run:
            for name in os.listdir(local.folder):
                if name.startswith(_LAST_SEEN):
                    os.unlink(local.path(name))
            steps = [_step(each, each["commit"], None) for each in reversed(kept)]
            trees.perform(repo, [_first_step(times.seconds(every[-1]["timestamp"])), *steps], "--force")
    staying = {each["commit"] for each in kept}
    return list(
        dict.fromkeys(each["commit"] for each in every if each["commit"] and each["commit"] not in staying)
    )
