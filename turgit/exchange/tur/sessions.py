"""The boards and messages of Tur's sessions. Each session has its own, and here they become one."""

from __future__ import annotations

import contextlib
import os
import shutil
import sqlite3
import tempfile

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange import dates, drafts, fitting, sources
from turgit.exchange.batch import Batch, Entry, Record, as_list, as_text
from turgit.exchange.tur import tasks
from turgit.exchange.tur.personas import Place, yaml_entry
from turgit.exchange.tur.tasks import NOBODY
from turgit.model.kind import Doc
from turgit.model.team import BOARD, EVERYONE, MESSAGE, NOTE
from turgit.store import limits
from turgit.team import board, messages

_LONGEST_KEY = 256


def read(root: str, batch: Batch) -> None:
    rows, sent = [], 0
    for folder in sources.folders(sources.find(root, "sessions")):
        if not (path := sources.find(folder, "session.db")):
            continue
        state, signals, reads, staged = tables(
            path, "session_state", "signals", "signal_reads", "staged_memories"
        )
        rows += [
            Entry(row, "", f"{path}, key {text.one_line(as_text(row.get('key')), 130)}") for row in state
        ]
        acks: dict[str, list[str]] = {}
        for row in reads:
            acks.setdefault(as_text(row.get("signal_id")), []).append(_agent(row.get("agent_id")))
        for row in signals:
            sent += 1
            _add_message(batch, Entry(row, "", f"{path}, message {row.get('sequence')}"), sent, acks)
        if staged:
            batch.skip(path, f"{text.plural(len(staged), 'staged memory')} that Tur has not committed")
    newest_first = sorted(rows, key=lambda row: dates.order(row.rest.get("updated_at")))[::-1]
    batch.progress(len(rows) + sent)
    drafts.add(batch, tasks.read([row for row in newest_first if _is_task(row)], batch))
    seen: set[str] = set()
    for entry in newest_first:
        if not _is_task(entry):
            _add_value(batch, entry, seen)


def _is_task(row: Entry) -> bool:
    return row.peek("key").lower().partition(":")[0] == "task"


def _agent(name: object) -> str:
    return fitting.as_agent(as_text(name)) or NOBODY


def _add_value(batch: Batch, row: Entry, seen: set[str]) -> None:
    key = " ".join(text.printable(batch.masked(row.peek("key"), row.where)).split())[:_LONGEST_KEY]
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
        "updated_by": _agent(row.rest.get("updated_by")),
        "updated_at": row.time("updated_at") or dates.EPOCH,
    }
    batch.warn_of_unclear_times(row)
    batch.records.append(Record(BOARD, fitting.document(batch, doc, row.where), row.where))


def _add_message(batch: Batch, row: Entry, sequence: int, acks: dict[str, list[str]]) -> None:
    name, content, recipient = row.text("id"), row.text("content"), row.text("recipient")
    if not content:
        batch.skip(row.where, "the message is empty")
        return
    message: Doc = {
        "id": fitting.as_id(name or f"signal-{sequence}"),
        "timestamp": row.time("timestamp") or dates.EPOCH,
        "sender": _agent(row.text("sender")),
        "recipient": EVERYONE if recipient.lower() in ("", "all", EVERYONE) else _agent(recipient),
        "type": row.text("type").lower() if row.peek("type").lower() in messages.TYPES else "inform",
        "content": content,
        "sequence": sequence,
        "vector_clock": _clock(row),
        "acked_by": sorted(set(acks.get(name, []))),
        "source": row.rest,
    }
    batch.warn_of_unclear_times(row)
    batch.records.append(Record(MESSAGE, fitting.document(batch, message, row.where), row.where))


def _clock(row: Entry) -> Doc:
    try:
        clock = text.parse_json(row.peek("vector_clock"), row.where)
    except ValidationError:
        return {}
    if not isinstance(clock, dict) or not all(type(count) is int and count >= 0 for count in clock.values()):
        return {}
    del row.rest["vector_clock"]
    return {_agent(name): count for name, count in clock.items()}


# The tables of a session's SQLite file.


def tables(path: str, *names: str) -> list[list[Doc]]:
    """Read from a copy, since SQLite writes beside a file that it only reads, and Tur may be running."""
    with limits.reading(path), tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "session.db")
        for ending in ("", "-wal"):
            if os.path.isfile(path + ending):
                shutil.copyfile(path + ending, copy + ending)
        try:
            with contextlib.closing(sqlite3.connect(copy)) as db:
                db.text_factory = _text
                present = {
                    name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                }
                return [_rows(db, name) if name in present else [] for name in names]
        except sqlite3.Error as error:
            hint = "restore or remove the file; nothing was imported"
            raise ValidationError(f"{path} is no sound SQLite file: {error}", hint) from None


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _rows(db: sqlite3.Connection, table: str) -> list[Doc]:
    rows = db.execute(f"SELECT * FROM {table}")
    columns = [column[0] for column in rows.description]
    return [
        {
            name: _text(value) if isinstance(value, bytes) else value
            for name, value in zip(columns, row, strict=True)
        }
        for row in rows
    ]


# The notes of Tur's sessions.


def read_notes(place: Place, batch: Batch) -> None:
    for path in sources.files(sources.find(place.path, "sessions"), ".yaml", ".yml"):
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
