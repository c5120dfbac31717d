"""`tur board`. The keys `task` and `task:<id>` are the tasks themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from turgit import text
from turgit.errors import InvalidTransitionError, KeyNotFoundError, UsageError
from turgit.model.task import TASK, Task
from turgit.model.team import BOARD
from turgit.store import history
from turgit.store.operation import WorkspaceProtocol, history_query, procedure, query, write
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import as_document, lookup, queries
from turgit.team import board

if TYPE_CHECKING:
    from turgit.model.results import BoardEntry


def is_task_key(key: str) -> bool:
    """Return whether a board key is `task` or `task:<id>`."""
    return key.lower().partition(":")[0] == "task"


def _task_entry(key: str, task: Task, by: str | None, when: str | None) -> BoardEntry:
    return {"key": key, "value": task, "version": task["version"], "updated_by": by, "updated_at": when}


@history_query
def _read_task(view: View, key: str) -> BoardEntry:
    """Return the task for a key `task` or `task:<id>` as a board entry."""
    task_id = key.partition(":")[2]
    task = view.get(TASK, task_id) if ":" in key else queries.show(view)
    if task is None:
        why = f"there is no task {task_id}" if ":" in key else f"{view.me} has no active task"
        hint = lookup.suggestion(view, task_id) if task_id else None
        raise KeyNotFoundError(
            f"the board has no key {text.one_line(key, 140)}: {why}", hint or "see: tur task list"
        )
    last = next((row for row, certain in history.entries(view.index, task["task_id"], None) if certain), None)
    if last:
        return _task_entry(key, task, last["agent_id"], last["timestamp"])
    return _task_entry(key, task, task.get("created_by"), task.get("created_at"))


@query
def _read_value(view: View, key: str) -> BoardEntry:
    return board.shown(board.get(view, key))


@procedure
def read(ws: WorkspaceProtocol, *, key: str) -> BoardEntry:
    """Read a shared value, and its version."""
    return ws.run(_read_task if is_task_key(key) else _read_value, key)  # only a task's needs the history


@query
def list_entries(view: View) -> list[BoardEntry]:
    """Every value on the board."""
    return [board.shown(entry) for entry in view.scan(BOARD)]


@write("board.write")
def put(
    tx: Transaction, *, key: str, value: Any, if_version: int | None = None, force: bool = False
) -> BoardEntry:
    """Share text or JSON under a key. Keys task and task:<id> are the tasks themselves.

    Text that is JSON is stored as what it means.
    """
    if not is_task_key(key):
        if isinstance(value, str):
            value = board.parse_value(value)
        return board.shown(board.put(tx, key, value, if_version))
    given = text.parse_json(value, "the task") if isinstance(value, str) else value
    task = as_document.put(tx, key.partition(":")[2] or None, given, force, if_version)
    return _task_entry(key, task, tx.me, tx.stamp)


@write("board.clear")
def clear(
    tx: Transaction, *, key: str | None = None, all: bool = False, if_version: int | None = None
) -> list[BoardEntry]:
    """Remove one value, or all of them. Tasks stay."""
    if all == (key is not None):
        raise UsageError("name a key, or ask for all of them with --all", "see: tur board list")
    if key is not None and is_task_key(key):
        raise InvalidTransitionError(
            f"{key} is a task, and clearing the board never deletes one", "see: tur task cancel -h"
        )
    entries = tx.find(BOARD) if key is None else [board.get(tx, key)]
    for entry in entries:
        tx.require_version(entry, if_version, f"board key {entry['key']}")
        tx.delete(BOARD, entry)
    tx.did(f"clears {key or 'the board'}")
    return [board.shown(entry) for entry in entries]
