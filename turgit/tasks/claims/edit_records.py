"""A local record of which agent made which uncommitted edit, as the harnesses' hooks saw it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from turgit import git_folder
from turgit.git import Repo
from turgit.store.local import Local, Record

if TYPE_CHECKING:
    from turgit.git.working_tree import Change

_RECORD: Record[dict[str, object]] = Record("edits")
_MAX_FILES = 2000
"""The limit for each agent in a worktree, so that one agent's generated files don't displace another's edits."""


class Edit(NamedTuple):
    """An uncommitted change to one file, and the agent that made it."""

    path: str
    agent_id: str
    task_id: str | None
    base: str | None
    """The file's blob at HEAD. Once that differs, the edit has been committed."""
    worktree: str


def recorded(repo: Repo) -> list[Edit]:
    """Return the recorded edits in all worktrees. Some may have been committed or discarded since."""
    return list(_valid_rows(Local(repo.local_dir).read(_RECORD).get("rows")))


def _valid_rows(rows: object) -> Iterator[Edit]:
    for row in rows if isinstance(rows, list) else ():
        if (
            isinstance(row, list)
            and len(row) == len(Edit._fields)
            and all(isinstance(x, str | None) for x in row)
        ):
            yield Edit(*row)


def still_uncommitted(edits: Sequence[Edit], changes: Sequence[Change]) -> list[Edit]:
    """Return the edits that are still among a worktree's uncommitted `changes`."""
    wanted = {each.path for each in edits}
    present = {(each.path, each.base) for each in changes if each.path in wanted}
    return [each for each in edits if (each.path, each.base) in present]


def changed_since(repo: Repo, path: str, nanoseconds: int) -> bool:
    """Return whether a file changed at or after a time. For a deleted file, its folder's times count."""
    try:
        facts = os.lstat(git_folder.nearest_existing(os.path.join(repo.root, path)))
    except OSError:
        return False
    return max(facts.st_mtime_ns, facts.st_ctime_ns) >= nanoseconds


def update(repo: Repo, changes: Sequence[Change], change: Callable[[list[Edit]], list[Edit]]) -> list[Edit]:
    """Drop this worktree's edits that are no longer uncommitted, apply `change` to the rest, and return them."""
    local = Local(repo.local_dir)
    if not changes and not local.read(_RECORD).get("rows"):
        return []
    with local.edit(_RECORD) as record:
        rows = list(_valid_rows(record.get("rows")))
        here = change(still_uncommitted([each for each in rows if each.worktree == repo.root], changes))
        places = {place for place in {each.worktree for each in rows} - {repo.root} if os.path.isdir(place)}
        record["rows"] = [*(each for each in rows if each.worktree in places), *_newest_per_agent(here)]
    return here


def _newest_per_agent(edits: Sequence[Edit]) -> list[Edit]:
    by_agent: dict[str, list[Edit]] = {}
    for edit in edits:
        by_agent.setdefault(edit.agent_id, []).append(edit)
    return [edit for own in by_agent.values() for edit in own[-_MAX_FILES:]]
