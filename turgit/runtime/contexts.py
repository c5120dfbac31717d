"""This clone's record of who works where.

A row says that an agent was seen in a worktree, from a harness or a plain shell. A `bound` row also says that this
harness or shell *is* that agent there, unless it names another. The latest row comes first.
"""

import os
from typing import TYPE_CHECKING, NamedTuple, TypedDict, cast

from turgit.git import Repo
from turgit.model.kind import Doc

if TYPE_CHECKING:
    from turgit.harnesses.instance import Instance

RECORD = "contexts"
_MOST_ROWS = 200


class _Basics(TypedDict):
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


class Row(_Basics, total=False):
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


# How surely a row is the caller's own.
OTHER, MAYBE, SAME_PROCESS, SAME_SESSION, SAME = range(5)


class Place(NamedTuple):
    """A worktree."""

    path: str
    mark: str
    """Stays the same when the folder is renamed, and differs in a copy of it."""

    @classmethod
    def of(cls, repo: Repo) -> "Place":
        inode = os.stat(repo.git_dir).st_ino
        return cls(repo.worktree or repo.git_dir, f"{repo.git_dir.removeprefix(repo.common_dir)}:{inode}")

    def holds(self, row: Row) -> bool:
        # Either will do: some file systems give a folder a new inode whenever they are mounted.
        return bool(row["worktree"] == self.path or row.get("checkout") == self.mark)


def rows_of(record: Doc) -> list[Row]:
    """The rows that are whole. The file is only a cache, and may have been damaged."""
    rows = record.get("rows")
    return [
        cast(Row, row)
        for row in (rows if isinstance(rows, list) else ())
        if isinstance(row, dict)
        and all(isinstance(row.get(name, ...), kind) for name, kind in _Basics.__annotations__.items())
    ]


def _agreement(mine: "Instance", row: Row) -> tuple[bool | None, bool | None]:
    """Whether the process is the same, and whether the session is. None where either side doesn't know."""
    same_birth = None in (mine.born, row["born"]) or mine.born == row["born"]
    return (
        (mine.pid == row["pid"] and same_birth) if mine.pid and row["pid"] else None,
        mine.session == row["session"] if mine.session and row["session"] else None,
    )


def match(mine: "Instance | None", row: Row) -> int:
    """A resumed session has a new process, and a process gets a new session on `/clear`, so either is enough."""
    if mine is None or row["harness"] != mine.name:
        return SAME if mine is None and row["harness"] is None else OTHER
    process, session = _agreement(mine, row)
    if session:
        return SAME_SESSION if process is False else SAME
    if process:
        return SAME_PROCESS
    return MAYBE if process is None and session is None else OTHER


def note(
    record: Doc,
    agent_id: str,
    place: Place,
    mine: "Instance | None",
    bound: bool,
    worked_at: float | None = None,
    parent: str | None = None,
) -> None:
    """Each pair of process and session has a row of its own, so that any earlier session can be resumed."""
    rows = rows_of(record)
    own = (row for row in rows if row["agent"] == agent_id and place.holds(row) and match(mine, row))
    row = next((row for row in own if mine is None or False not in _agreement(mine, row)), None)
    if row is None:
        row = cast(Row, dict.fromkeys(_Basics.__annotations__)) | {"agent": agent_id, "seen": 0}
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
        row["seen"], row["ended"] = worked_at, False
    if worked_at or (mine and mine.is_main):
        rows.remove(row)
        rows.insert(0, row)
    record["rows"] = rows[:_MOST_ROWS]
