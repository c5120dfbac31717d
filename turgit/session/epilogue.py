"""Writes a session's epilogue from its tasks and notes, without a model."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.model.task import TASK, Task, holder_id, open_handover
from turgit.model.team import NOTE, Note
from turgit.store import history
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.tasks import describe
from turgit.tasks.claims import leases
from turgit.team.notes import epilogue_line

if TYPE_CHECKING:
    from turgit.model.results import LogRow

_MAX_TASKS = 20
_MAX_NOTES = 10


def own_notes(view: View, since: str) -> list[Note]:
    """Return the caller's latest notes since a timestamp, oldest first."""
    return view.find(NOTE, limit=200, reverse=True, since=since, sender=view.me)[::-1]


def _is_sleep(row: LogRow) -> bool:
    return bool(row["op"] == "session.sleep" and row["summary"].endswith(f"{row['agent_id']} sleeps"))


def tasks_worked_on(tx: Transaction, since: str) -> list[Task]:
    """Return the tasks that the caller changed since a timestamp and its last sleep, newest first."""
    history.catch_up(tx.index, tx.repo, tx.commit)
    start = int(times.seconds(since))
    # History has whole seconds only, so stop at the last sleep too. Storing its memories later is not a sleep.
    rows = takewhile(
        lambda row: not _is_sleep(row) and times.seconds(row["timestamp"]) >= start,
        (row for row, _ in history.entries(tx.index, None, tx.me)),
    )
    ids = dict.fromkeys(
        row["task_id"] for row in rows if row["task_id"] and row["op"].startswith(("task", "item"))
    )
    return [task for task_id in ids if (task := tx.get(TASK, task_id))]


def compose(view: View, note: str | None, tasks: list[Task], notes: list[Note]) -> str:
    """Return the epilogue: the closing note, a line for each task, and the latest notes."""
    tasks = list({task["task_id"]: task for task in (*leases.held_tasks(view), *tasks)}.values())
    lines = [note.strip()] if note and note.strip() else []
    for task in tasks[:_MAX_TASKS]:
        done = describe.progress(task)
        line = f"- {task['task_id']} {text.one_line(task['title'], 80)}: {task['status']}"
        if done:
            line += f", {done} done"
        holder = holder_id(task)
        if holder and not view.is_me(holder):
            line += f", by {holder}"
        packet = open_handover(task)
        if packet and packet.get("note"):
            line += f" ({text.one_line(packet['note'], 200)})"
        lines.append(line)
    if len(tasks) > _MAX_TASKS:
        lines.append(f"- and {text.plural(len(tasks) - _MAX_TASKS, 'more task')}")
    if len(notes) > _MAX_NOTES:
        lines.append(
            f"- {text.plural(len(notes) - _MAX_NOTES, 'earlier note')}: tur note read --include-previous"
        )
    lines += map(epilogue_line, notes[-_MAX_NOTES:])
    return "\n".join(lines)
