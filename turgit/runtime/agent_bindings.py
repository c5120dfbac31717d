"""This clone's record of who works where.

A row says that an agent was seen in a worktree, from a harness or a plain shell. A `bound` row also says that this
harness or shell *is* that agent there, unless it names another. The latest row comes first.
"""

import os
from typing import TYPE_CHECKING, NamedTuple, TypedDict, cast

from turgit.git import Repo
from turgit.store.local import Record

if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance

_MAX_ROWS = 200


class _RequiredFields(TypedDict):
    agent: str
    worktree: str
    harness: str | None
    pid: int | None
    born: int | None
    session: str | None
    bound: bool
    seen: int | float
    """When it last worked, or 0."""
    ended: bool | None


class Row(_RequiredFields, total=False):
    """One agent, as seen in one worktree from one harness process and session, or from a shell."""

    checkout: str
    """The worktree's `Place.mark`."""
    main: bool
    """A hook has seen the harness's main conversation here."""
    delivers: bool
    """The hook that delivers messages has fired here."""
    delegates: bool
    """The harness has started a subagent."""
    parent: str
    """The agent whose subagent this one is."""


class Contexts(TypedDict, total=False):
    rows: list[Row]


RECORD: Record[Contexts] = Record("contexts")

# How surely a row is the caller's own.
OTHER, MAYBE, SAME_PROCESS, SAME_SESSION, SAME = range(5)


class Place(NamedTuple):
    """A worktree, identified in a way that survives a rename."""

    path: str
    mark: str
    """Stays the same when the folder is renamed, and differs in a copy of it."""

    @classmethod
    def of(cls, repo: Repo) -> "Place":
        """Return the place of a repository's current worktree."""
        inode = os.stat(repo.git_dir).st_ino
        return cls(repo.worktree or repo.git_dir, f"{repo.git_dir.removeprefix(repo.common_dir)}:{inode}")

    def holds(self, row: Row) -> bool:
        """Return whether a row belongs to this worktree."""
        # Either will do: some file systems give a folder a new inode whenever they are mounted.
        return bool(row["worktree"] == self.path or row.get("checkout") == self.mark)


def rows_of(record: Contexts) -> list[Row]:
    """Return the record's well-formed rows. The file is only a cache, and may have been damaged."""
    rows: object = record.get("rows")
    return [
        cast(Row, row)
        for row in (rows if isinstance(rows, list) else ())
        if isinstance(row, dict)
        and all(
            isinstance(row.get(name, ...), kind) for name, kind in _RequiredFields.__annotations__.items()
        )
    ]


def _agreement(mine: "Instance", row: Row) -> tuple[bool | None, bool | None]:
    """Return whether the process is the same, and whether the session is. None means that one side doesn't know."""
    same_process = same_session = None
    if mine.pid and row["pid"]:
        same_start = None in (mine.born, row["born"]) or mine.born == row["born"]
        same_process = mine.pid == row["pid"] and same_start
    if mine.session and row["session"]:
        same_session = mine.session == row["session"]
    return same_process, same_session


def match(mine: "Instance | None", row: Row) -> int:
    """Return how surely a row is this harness instance's own, from `OTHER` to `SAME`.

    A resumed session has a new process, and a process gets a new session on `/clear`, so either is enough.
    """
    if mine is None or row["harness"] != mine.name:
        return SAME if mine is None and row["harness"] is None else OTHER
    process, session = _agreement(mine, row)
    if session:
        return SAME_SESSION if process is False else SAME
    if process:
        return SAME_PROCESS
    return MAYBE if process is None and session is None else OTHER


def upsert_row(
    record: Contexts,
    agent_id: str,
    place: Place,
    mine: "Instance | None",
    bound: bool,
    worked_at: float | None = None,
    parent: str | None = None,
) -> None:
    """Add or update the row for an agent in a worktree.

    Each pair of process and session has a row of its own, so that any earlier session can be resumed.
    """
    rows = rows_of(record)
    own = (row for row in rows if row["agent"] == agent_id and place.holds(row) and match(mine, row))
    row = next((row for row in own if mine is None or False not in _agreement(mine, row)), None)
    if row is None:
        row = cast(Row, dict.fromkeys(_RequiredFields.__annotations__)) | {"agent": agent_id, "seen": 0}
        rows.insert(0, row)
    row.update({"worktree": place.path, "checkout": place.mark, "bound": row["bound"] or bound})
    if mine:
        known = {
            "harness": mine.name,
            "pid": mine.pid,
            "born": mine.born,
            "session": mine.session,
            "main": mine.is_main,
            "delivers": mine.delivers,
            "delegates": mine.subagent is not None,
            "parent": parent,
        }
        row.update(cast(Row, {name: value for name, value in known.items() if value}))
    if worked_at:
        row["seen"] = worked_at
        row["ended"] = False
    if worked_at or (mine and mine.is_main):
        rows.remove(row)
        rows.insert(0, row)
    record["rows"] = rows[:_MAX_ROWS]
