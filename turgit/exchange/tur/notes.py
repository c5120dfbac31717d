"""The notes of Tur's sessions."""

from __future__ import annotations

import os

from turgit.exchange import dates, disk, fitting
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entry import Entry, as_list
from turgit.exchange.tur.personas import Place, yaml_entry
from turgit.kinds import NOTE

NOBODY = "tur"
"""Stands in where Tur recorded no agent."""


def read(place: Place, batch: Batch) -> None:
    for path in disk.files(disk.find(place.path, "sessions"), ".yaml", ".yml"):
        session_id = fitting.as_id(os.path.splitext(os.path.basename(path))[0])
        for number, given in enumerate(as_list(yaml_entry(path, "notes").rest.get("notes")), 1):
            batch.progress(1)
            where = f"{path}, note {number}"
            entry = Entry(
                given if isinstance(given, dict) else {"content": given}, "timestamp content", where
            )
            if not (content := entry.text("content")):
                batch.skip(where, "the note is empty")
                continue
            note = {
                "timestamp": entry.time("timestamp", local=True) or dates.EPOCH,
                "sender": NOBODY,
                "content": content,
                "session_id": session_id,
                **({"source": entry.rest} if entry.rest else {}),
            }
            note = fitting.document(batch, note, where)
            batch.warn_of_unclear_times(entry)
            note_id = "n-" + fitting.digest(session_id, number, note["content"])[:12]
            batch.records.append(Record(NOTE, {"id": note_id, **note}, where))
