"""This clone's record of who works where.

A context is a pair of harness and worktree. A row says that an agent was seen in one, and whether it is bound to it.
"""

from __future__ import annotations

from turgit.kinds import Doc
from turgit.lifecycle.harness import Harness

RECORD = "contexts"
_MOST_ROWS = 200
_TEXT, _NUMBER = str | None, int | None
_ROW = {
    "agent": str,
    "worktree": str,
    "harness": _TEXT,
    "pid": _NUMBER,
    "born": _NUMBER,
    "session": _TEXT,
    "bound": bool,
    "seen": int | float,
    "ended": bool | None,
}
OTHER, MAYBE, SAME = range(3)


def rows_of(record: Doc) -> list[Doc]:
    """The rows that are whole. The file is only a cache, and may have been damaged."""
    rows = record.get("rows")
    return [
        row
        for row in (rows if isinstance(rows, list) else ())
        if isinstance(row, dict) and all(isinstance(row.get(name, ...), kind) for name, kind in _ROW.items())
    ]


def match(mine: Harness | None, row: Doc) -> int:
    """Whether a row is this harness's. A server may know only its process, and a sandboxed shell only its session."""
    if mine is None or row["harness"] != mine.name:
        return SAME if mine is None and row["harness"] is None else OTHER
    if mine.pid and row["pid"]:
        same_birth = None in (mine.born, row["born"]) or mine.born == row["born"]
        return SAME if mine.pid == row["pid"] and same_birth else OTHER
    if mine.session and row["session"]:
        return SAME if mine.session == row["session"] else OTHER
    return MAYBE


def note(
    record: Doc,
    agent_id: str,
    worktree: str,
    harness: Harness | None,
    bound: bool,
    worked_at: float | None = None,
) -> None:
    rows = rows_of(record)
    own = (row for row in rows if (row["agent"], row["worktree"]) == (agent_id, worktree))
    row = next((row for row in own if match(harness, row)), None)
    if row is None:
        row = dict.fromkeys(_ROW) | {"agent": agent_id, "worktree": worktree, "seen": 0}
        rows.insert(0, row)
    if harness:
        row["harness"] = harness.name
        row |= {name: value for name in ("pid", "born", "session") if (value := getattr(harness, name))}
    row["bound"] = bool(row["bound"] or bound)
    if worked_at:
        row |= {"seen": worked_at, "ended": False}
        rows.remove(row)
        rows.insert(0, row)
    record["rows"] = rows[:_MOST_ROWS]
