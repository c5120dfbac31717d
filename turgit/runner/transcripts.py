"""What each attempt said and did, as JSON lines among this clone's logs.

A transcript is a numbered series of files. Of a long one, only the first file and the last few are kept.
No file is ever rewritten, so a reader can go on from where it stopped.
"""

from __future__ import annotations

import glob
import json
import os
import re
import textwrap
import time
from typing import Any, BinaryIO, NamedTuple

from turgit import log, processes, text, times
from turgit.harnesses.headless import events
from turgit.store import log_files
from turgit.store.local import Local

Entry = dict[str, Any]
"""Has `at`, `kind` and `text`, and the other fields of its event."""

FILE_BYTES = 1_000_000
KEPT_LAST_FILES = 4
_CURSOR_STEP = 10**9
"""A cursor is a file's number times this, plus an offset in that file."""
_KINDS = {
    events.Message: "message",
    events.ToolCall: "tool_call",
    events.ToolResult: "tool_result",
    events.Usage: "usage",
    events.Trouble: "trouble",
    events.Output: "output",
}


class Page(NamedTuple):
    entries: list[Entry]
    cursor: int
    """Where the next page starts."""
    is_finished: bool
    """Nothing follows, and nothing more will be written."""


def _path(local: Local, attempt_id: str, number: int | str) -> str:
    return os.path.join(local.path(log_files.FOLDER), f"{attempt_id}.{number}.jsonl")


def _numbers(local: Local, attempt_id: str) -> list[int]:
    """Return the numbers of a transcript's files, in order."""
    if not text.is_id(attempt_id):
        return []
    names = glob.glob(f"{attempt_id}.*.jsonl", root_dir=local.path(log_files.FOLDER))
    numbers = [name[len(attempt_id) + 1 : -len(".jsonl")] for name in names]
    return sorted(int(number) for number in numbers if re.fullmatch("[0-9]+", number))


def last_written_at(local: Local, attempt_id: str) -> float | None:
    """Return when a transcript last grew, or None if this clone doesn't have it."""
    with log.ignoring(OSError, IndexError):
        return os.path.getmtime(_path(local, attempt_id, _numbers(local, attempt_id)[-1]))
    return None


def as_entry(event: events.Event) -> Entry:
    entry = {"kind": _KINDS[type(event)], "text": "", **vars(event)}
    if isinstance(event, events.Usage) and event.tokens:
        entry["tokens"] = event.tokens._asdict()
    return entry


class Writer:
    """Appends to a new transcript. If the disk refuses, entries are dropped and the attempt goes on."""

    def __init__(self, local: Local, attempt_id: str, command_line: str, prompt: str) -> None:
        """Start the transcript. Every text that is given to a writer must be masked already."""
        self._local = local
        self._attempt_id = attempt_id
        self._number = 0
        self._file: BinaryIO | None = None
        with log.ignoring(OSError):
            log_files.make_folder(local)
            self._file = log_files.create_private(_path(local, attempt_id, 0))
        process = processes.describe(os.getpid())
        self.add(
            {"kind": "start", "text": command_line, "pid": os.getpid(), "born": process and process.born}
        )
        self.add({"kind": "prompt", "text": prompt})

    def add(self, entry: Entry) -> None:
        if self._file is None:
            return
        line = text.compact({"at": times.stamp(time.time()), **entry}) + "\n"
        with log.ignoring(OSError):
            if self._file.tell() >= FILE_BYTES:
                self._file = self._next_file(self._file)
            self._file.write(line.encode("utf-8", "replace"))
            self._file.flush()

    def close(self, summary: str) -> None:
        self.add({"kind": "end", "text": summary})
        file = self._file
        self._file = None
        if file:
            with log.ignoring(OSError):
                file.close()

    def _next_file(self, full: BinaryIO) -> BinaryIO:
        file = log_files.create_private(_path(self._local, self._attempt_id, self._number + 1))
        self._number += 1
        with log.ignoring(OSError):
            full.close()
            if self._number > KEPT_LAST_FILES:
                os.unlink(_path(self._local, self._attempt_id, self._number - KEPT_LAST_FILES))
        return file


def exists(local: Local, attempt_id: str) -> bool:
    """Return whether this clone has the transcript. A first file that is still empty doesn't count."""
    return bool(_opening(local, attempt_id, "start")) or any(_numbers(local, attempt_id))


def prompt(local: Local, attempt_id: str) -> str | None:
    """Return the prompt that an attempt got, if this clone has its transcript."""
    return _opening(local, attempt_id, "prompt").get("text")


def _opening(local: Local, attempt_id: str, kind: str) -> Entry:
    """Return one of a transcript's first two entries, or an empty one."""
    if text.is_id(attempt_id):
        with log.ignoring(OSError), open(_path(local, attempt_id, 0), "rb") as file:
            for entry in (_parse(file.readline()), _parse(file.readline())):
                if entry["kind"] == kind:
                    return entry
    return {}


def read(local: Local, attempt_id: str, cursor: int = 0) -> Page:
    """Return the entries from `cursor` to the end of one file. A page is empty only if nothing follows yet."""
    start = _opening(local, attempt_id, "start")
    # This is asked first, so that nothing can be written between the last page and the writer's death.
    is_alive = "pid" in start and processes.is_running(start["pid"], start.get("born"))
    wanted, offset = divmod(max(cursor, 0), _CURSOR_STEP)
    entries: list[Entry] = []
    for number in _numbers(local, attempt_id):
        if number < wanted:
            continue
        if number > wanted:
            entries = [{"at": None, "kind": "omitted", "text": "a part of this long transcript was left out"}]
            offset = 0
        try:
            with open(_path(local, attempt_id, number), "rb") as file:
                file.seek(offset)
                data = file.read()
        except OSError:
            continue
        data = data[: data.rfind(b"\n") + 1]
        if data:
            entries += map(_parse, data.split(b"\n")[:-1])
            return Page(entries, number * _CURSOR_STEP + offset + len(data), entries[-1]["kind"] == "end")
        wanted = number + 1
        offset = 0
    return Page([], cursor, not is_alive)


def _parse(line: bytes) -> Entry:
    """Return a line's entry. A line that a purge or a full disk has broken is shown as it is."""
    with log.ignoring(ValueError, RecursionError):
        entry = json.loads(line)
        if isinstance(entry, dict) and all(isinstance(entry.get(name), str) for name in ("kind", "text")):
            return entry
    return {"at": None, "kind": "output", "text": line.decode("utf-8", "replace") + "\n"}


def render(entry: Entry) -> str:
    """Return an entry as text for people, or "" for an entry that the log doesn't show."""
    words: str = entry["text"].rstrip()
    match entry["kind"]:
        case "start":
            return f"$ {words}"
        case "tool_call":
            return f"> {entry.get('tool')}: " + words.replace("\n", "\n>   ")
        case "tool_result":
            return textwrap.indent(f"(failed) {words}".rstrip() if entry.get("failed") else words, "    ")
        case "trouble":
            return f"! {'retrying: ' if entry.get('is_retrying') else ''}{words}"
        case "omitted":
            return f"[{words}]"
        case "end":
            return f"[the agent {words}]"
        case "message" | "output":
            return words
    return ""
