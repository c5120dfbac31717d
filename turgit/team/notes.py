"""Notes: what an agent writes down as it works."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from turgit import text, times
from turgit.errors import NotAllowedError
from turgit.model.team import NOTE, SESSION, Note
from turgit.store.operation import Reach, query, write
from turgit.store.view import View
from turgit.team import sessions

if TYPE_CHECKING:
    from turgit.store.transaction import Transaction

_CHECKPOINT = re.compile(r"Checkpoint (?:before compaction|at \S+% of the context): on ")
_CHECKPOINT_SEARCH_LIMIT = 200


def add(tx: Transaction, content: str, task_id: str | None) -> Note:
    """Store a note from the caller, optionally on a task."""
    # Two notes within a millisecond must still read back in the order they were written.
    latest = tx.last(NOTE)
    previous = times.seconds(latest["timestamp"]) if latest else 0
    note = NOTE.blank | {
        "id": tx.new_id(NOTE, "n-"),
        "timestamp": times.stamp(previous + 0.0015) if -1 < tx.now - previous < 0.001 else tx.stamp,
        "sender": tx.me,
        "content": content,
        "task_id": task_id,
        "session_id": tx.session_id,
    }
    note = tx.put(NOTE, note)
    tx.did(f"notes: {text.one_line(note['content'], 60)}", task_id)
    return note


def is_checkpoint(note: Note) -> bool:
    """Return whether the note is a checkpoint that a hook wrote."""
    return bool(_CHECKPOINT.match(note["content"]))


def replace_checkpoint(tx: Transaction, occasion: str, facts: str, task_id: str | None) -> Note | None:
    """Store a checkpoint note, and delete the earlier ones. Return None if the facts have not changed."""
    latest = tx.scan(
        NOTE, reverse=True, limit=_CHECKPOINT_SEARCH_LIMIT, task=task_id, sender=None if task_id else tx.me
    )
    earlier = [each for each in latest if each["task_id"] == task_id and is_checkpoint(each)]
    if earlier and earlier[0]["content"].endswith(f": {facts}"):
        return None
    for each in earlier:
        tx.delete(NOTE, each)
    return add(tx, f"Checkpoint {occasion}: {facts}", task_id)


@query
def of_task(
    view: View, task_id: str, limit: int | None = None, *, at: str | None = None
) -> tuple[list[Note], int]:
    """Return a task's latest notes and latest checkpoint, oldest first, and the number of earlier notes."""
    written: list[Note] = []
    checkpoints: list[Note] = []
    for note in view.scan(NOTE, reverse=True, task=task_id):
        if is_checkpoint(note):
            checkpoints.append(note)
        elif len(written) == limit:
            break
        else:
            written.append(note)
    earlier = view.count(NOTE, task=task_id) - len(written) - len(checkpoints)
    return sorted(written + checkpoints[:1], key=NOTE.order), earlier


def window_start(view: View, include_previous: bool = False) -> str:
    """Return when the caller's current session, or its previous one, began. Return "" if there is none."""
    session = sessions.current(view)
    if session and include_previous:
        session = view.last(SESSION, agent=view.me, status=sessions.ENDED)
    return session["started_at"] if session else ""


@query
def read(view: View, *, limit: int = 50, include_previous: bool = False) -> list[Note]:
    """Every agent's notes since your session began, oldest first."""
    return view.find(NOTE, limit=limit, reverse=True, since=window_start(view, include_previous))[::-1]


@write("note.retract", Reach.SOON, work=False)
def retract(tx: Transaction, *, note_id: str) -> Note:
    """Take a note back. It leaves every briefing, list and search, but history keeps it."""
    if (note := tx.get(NOTE, note_id)) is None:
        raise tx.not_found(NOTE, note_id, "tur note read")
    if tx.caller.assignment and not tx.is_me(note["sender"]):
        message = f"{tx.me} is a runner's agent, and may not retract a note of {note['sender']}"
        raise NotAllowedError(message, "correct it with a note of your own: tur note TEXT")
    tx.delete(NOTE, note)
    tx.did(f"retracts the note {note['id']}", note["task_id"])
    for session in tx.find(SESSION, agent=note["sender"], since=note["timestamp"], limit=3):
        lines = (session["epilogue"] or "").split("\n")
        if epilogue_line(note) in lines:
            lines.remove(epilogue_line(note))
            tx.put(SESSION, session | {"epilogue": "\n".join(lines) or None})
    return note


def epilogue_line(note: Note) -> str:
    """Return the line that stands for a note in a session's epilogue."""
    return f"- Note: {text.one_line(note['content'], 300)}"
