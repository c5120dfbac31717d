"""Notes: what an agent writes down as it works."""

from __future__ import annotations

import re
from itertools import islice

from turgit import text, times
from turgit.kinds import NOTE, SESSION, Doc
from turgit.store.operation import query
from turgit.store.transaction import Transaction
from turgit.store.view import View
from turgit.swarm import sessions

_CHECKPOINT = re.compile(r"Checkpoint (?:before compaction|at \S+% of the context): on ")
_LOOK_BACK = 200


def add(tx: Transaction, content: str, task_id: str | None) -> Doc:
    # Two notes within a millisecond must still read back in the order they were written.
    latest = tx.last(NOTE)
    previous = times.seconds(latest["timestamp"]) if latest else 0
    note: Doc = {
        "id": tx.new_id(NOTE, "n-"),
        "timestamp": times.stamp(previous + 0.0015) if -1 < tx.now - previous < 0.001 else tx.stamp,
        "sender": tx.me,
        "content": content,
        "task_id": task_id,
        "session_id": tx.session_id,
    }
    note = tx.put(NOTE, note)
    tx.say(f"{tx.me} notes: {text.one_line(note['content'], 60)}", task_id)
    return note


def is_checkpoint(note: Doc) -> bool:
    """Whether a hook wrote it, as against an agent."""
    return bool(_CHECKPOINT.match(note["content"]))


def replace_checkpoint(tx: Transaction, occasion: str, facts: str, task_id: str | None) -> Doc | None:
    """Only the latest checkpoint is true, and many would crowd out the agent's own notes. None if nothing is new."""
    latest = (
        tx.scan(NOTE, reverse=True, task=task_id) if task_id else tx.scan(NOTE, reverse=True, sender=tx.me)
    )
    earlier = [
        each for each in islice(latest, _LOOK_BACK) if each["task_id"] == task_id and is_checkpoint(each)
    ]
    if earlier and earlier[0]["content"].endswith(f": {facts}"):
        return None
    for each in earlier:
        tx.delete(NOTE, each)
    return add(tx, f"Checkpoint {occasion}: {facts}", task_id)


@query("note.read")
def of_task(view: View, task_id: str, limit: int | None = None) -> tuple[list[Doc], int]:
    """A task's latest notes and its latest checkpoint, oldest first, and how many earlier notes there are."""
    written: list[Doc] = []
    checkpoints: list[Doc] = []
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
    session = sessions.current(view)
    if session and include_previous:
        session = view.last(SESSION, agent=view.me, status=sessions.ENDED)
    return str(session["started_at"]) if session else ""


@query("note.read")
def read(view: View, limit: int = 50, include_previous: bool = False) -> list[Doc]:
    """The latest notes by any agent since the caller's session began, oldest first."""
    return view.find(NOTE, limit=limit, reverse=True, since=window_start(view, include_previous))[::-1]
