"""Reads the notes of Tur's sessions."""

from __future__ import annotations

import os

from turgit.exchange import dates, sanitize, source_files
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entries import Entry, as_list
from turgit.exchange.trackers.tur.personas import PersonaFolder, yaml_entry
from turgit.exchange.trackers.tur.tasks import UNKNOWN_AGENT
from turgit.model.team import NOTE


def read(place: PersonaFolder, batch: Batch) -> None:
    """Add the session notes in a persona's folder to the batch."""
    for path in source_files.files(source_files.find(place.path, "sessions"), ".yaml", ".yml"):
        session_id = sanitize.as_id(os.path.splitext(os.path.basename(path))[0])
        for number, given in enumerate(as_list(yaml_entry(path, "notes").rest.get("notes")), 1):
            batch.progress(1)
            where = f"{path}, note {number}"
            entry = Entry.wrap(given, "content timestamp", where)
            content = entry.take_text("content")
            if not content:
                batch.skip(where, "the note is empty")
                continue
            note = {
                "timestamp": entry.take_time("timestamp", local=True) or dates.EPOCH,
                "sender": UNKNOWN_AGENT,
                "content": content,
                "session_id": session_id,
                **({"source": entry.rest} if entry.rest else {}),
            }
            note = sanitize.fit_document(batch, note, where)
            batch.warn_of_unclear_times(entry)
            note_id = "n-" + sanitize.digest(session_id, number, note["content"])[:12]
            batch.records.append(Record(NOTE, {"id": note_id, **note}, where))
