"""Reads the notes, boards and messages of Tur's sessions. Each session has its own board, and here they are merged."""

from __future__ import annotations

import contextlib
import os
import shutil
import sqlite3
import tempfile

from turgit import log, text
from turgit.errors import ValidationError
from turgit.exchange import dates, sanitize, source_files
from turgit.exchange.batch import Batch, Record
from turgit.exchange.entries import Entry, as_list, as_text
from turgit.exchange.trackers import drafts
from turgit.exchange.trackers.tur import tasks
from turgit.exchange.trackers.tur.personas import PersonaFolder, yaml_entry
from turgit.exchange.trackers.tur.tasks import UNKNOWN_AGENT
from turgit.model.team import BOARD, EVERYONE, MESSAGE, NOTE
from turgit.store import limits
from turgit.team import board, messages

_MAX_KEY_LENGTH = 256


def read(root: str, batch: Batch) -> None:
    """Add the tasks, board values and messages of every session in the `.tur` folder to the batch."""
    rows = []
    sent = 0
    for folder in source_files.folders(source_files.find(root, "sessions")):
        path = source_files.find(folder, "session.db")
        if not path:
            continue
        state, signals, reads, staged = _read_tables(
            path, "session_state", "signals", "signal_reads", "staged_memories"
        )
        rows += [
            Entry(row, "", f"{path}, key {text.one_line(as_text(row.get('key')), 130)}") for row in state
        ]
        acks: dict[str, list[str]] = {}
        for row in reads:
            acks.setdefault(as_text(row.get("signal_id")), []).append(_agent_id(row.get("agent_id")))
        for row in signals:
            sent += 1
            _add_message(batch, Entry(row, "", f"{path}, message {row.get('sequence')}"), sent, acks)
        if staged:
            batch.skip(path, f"{text.plural(len(staged), 'staged memory')} that Tur has not committed")
    newest_first = sorted(rows, key=lambda row: dates.sort_key(row.rest.get("updated_at")))[::-1]
    batch.progress(len(rows) + sent)
    drafts.add_to_batch(batch, tasks.read([row for row in newest_first if _is_task(row)], batch))
    seen: set[str] = set()
    for entry in newest_first:
        if not _is_task(entry):
            _add_board_value(batch, entry, seen)


def _is_task(row: Entry) -> bool:
    return row.peek("key").lower().partition(":")[0] == "task"


def _agent_id(name: object) -> str:
    return sanitize.as_agent(as_text(name)) or UNKNOWN_AGENT


def _add_board_value(batch: Batch, row: Entry, seen: set[str]) -> None:
    """Add a board row to the batch, unless its key is in `seen`. Rows must come newest first."""
    key = " ".join(text.printable(batch.masked(row.peek("key"), row.where)).split())[:_MAX_KEY_LENGTH]
    if not key or key.casefold() in seen:
        batch.skip(row.where, "the key has a newer value" if key else "the key is empty")
        return
    seen.add(key.casefold())
    if key != row.peek("key"):
        batch.warnings.append(f"{row.where}: the key is {key} here")
    value = Entry({"value": board.parse_value(str(row.rest.get("value", "")))}, "", row.where)
    doc = {
        "id": board.id_of(key),
        "key": key,
        "value": value.rest.get("value"),
        "updated_by": _agent_id(row.rest.get("updated_by")),
        "updated_at": row.take_time("updated_at") or dates.EPOCH,
    }
    batch.warn_of_unclear_times(row)
    batch.records.append(Record(BOARD, sanitize.fit_document(batch, doc, row.where), row.where))


def _add_message(batch: Batch, row: Entry, sequence: int, acks: dict[str, list[str]]) -> None:
    """Add a message to the batch. `acks` lists, for each message id, the agents that have read it."""
    name = row.take_text("id")
    content = row.take_text("content")
    recipient = row.take_text("recipient")
    if not content:
        batch.skip(row.where, "the message is empty")
        return
    message: dict[str, object] = {
        "id": sanitize.as_id(name or f"signal-{sequence}"),
        "timestamp": row.take_time("timestamp") or dates.EPOCH,
        "sender": _agent_id(row.take_text("sender")),
        "recipient": EVERYONE if recipient.lower() in ("", "all", EVERYONE) else _agent_id(recipient),
        "type": row.take_text("type").lower() if row.peek("type").lower() in messages.TYPES else "inform",
        "content": content,
        "sequence": sequence,
        "vector_clock": _take_vector_clock(row),
        "acked_by": sorted(set(acks.get(name, []))),
        "source": row.rest,
    }
    batch.warn_of_unclear_times(row)
    batch.records.append(Record(MESSAGE, sanitize.fit_document(batch, message, row.where), row.where))


def _take_vector_clock(row: Entry) -> dict[str, int]:
    """Remove and return a message's vector clock. An invalid one stays in the row, and gives {}."""
    try:
        clock = text.parse_json(row.peek("vector_clock"), row.where)
    except ValidationError as error:
        log.debug("no vector clock: %s", error)
        return {}
    if not isinstance(clock, dict) or not all(type(count) is int and count >= 0 for count in clock.values()):
        return {}
    del row.rest["vector_clock"]
    return {_agent_id(name): count for name, count in clock.items()}


def _read_tables(path: str, *names: str) -> list[list[dict[str, object]]]:
    """Return the rows of the named tables. It reads a copy, since even reading makes SQLite write, and Tur may be
    running.
    """
    with limits.reading(path), tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "session.db")
        for ending in ("", "-wal"):
            if os.path.isfile(path + ending):
                shutil.copyfile(path + ending, copy + ending)
        try:
            with contextlib.closing(sqlite3.connect(copy)) as db:
                db.text_factory = _decode
                present = {
                    name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                }
                return [_rows(db, name) if name in present else [] for name in names]
        except sqlite3.Error as error:
            hint = "restore or remove the file; nothing was imported"
            raise ValidationError(f"{path} is no sound SQLite file: {error}", hint) from None


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _rows(db: sqlite3.Connection, table: str) -> list[dict[str, object]]:
    rows = db.execute(f"SELECT * FROM {table}")
    columns = [column[0] for column in rows.description]
    return [
        {
            name: _decode(value) if isinstance(value, bytes) else value
            for name, value in zip(columns, row, strict=True)
        }
        for row in rows
    ]


def read_notes(place: PersonaFolder, batch: Batch) -> None:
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
