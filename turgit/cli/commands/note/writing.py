"""Runs `tur note write`, which loads much more code than reading notes does."""

from __future__ import annotations

from turgit.cli.command import Call, Output
from turgit.tasks.edit import write_note


def write(call: Call, content: str, task_id: str | None) -> Output:
    """Store a note, and print its id."""
    note = call.run(write_note, content=content, task_id=task_id)
    return Output(note, f"Noted ({note['id']}).")
