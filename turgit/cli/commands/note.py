"""The `tur note` commands."""

from __future__ import annotations

import click

from turgit import times
from turgit.cli import output, params
from turgit.cli.command import Call, Group, Output, define
from turgit.model.team import Note
from turgit.tasks import edit
from turgit.team import notes

command = Group("note", default="write", help="Write a note (`tur note TEXT`), or read and retract notes.")


@define("write", 'tur note "The expiry bug only shows with a frozen clock."', command)
@click.argument("content", metavar="TEXT", type=params.TEXT)
@params.task_flag
def write(call: Call, content: str, task_id: str | None) -> Output:
    """Write a note. It belongs to your active task, if you have one."""
    note = call.run(edit.write_note, content=content, task_id=task_id)
    return Output(note, f"Noted ({note['id']}).")


@define("read", "tur note read -l 10", command)
@click.option("-l", "--limit", type=params.COUNT, default=50, metavar="N", help="The latest N. Default: 50.")
@click.option(
    "--include-previous", is_flag=True, help="Also show the notes since your previous session began."
)
def read(call: Call, limit: int, include_previous: bool) -> Output:
    """Read every agent's notes since your session began, oldest first."""
    found = call.run(notes.read, limit=limit, include_previous=include_previous)

    def line(note: Note) -> str:
        label = " ".join(
            filter(None, (times.short(note["timestamp"]), note["sender"], note["task_id"], f"({note['id']})"))
        )
        return output.labelled(label, note["content"])

    return Output(found, lambda: map(line, found) if found else ["No notes."])


@define("retract", "tur note retract n-4f8k2m9xqa", command)
@click.argument("note_id", metavar="ID")
def retract(call: Call, note_id: str) -> Output:
    """Retract a note. It stays in the history; to remove a secret, see `tur-adm purge`."""
    note = call.run(notes.retract, note_id=note_id)
    return Output(note, f"Retracted {note['id']}.")
