"""Turns an agent's output into masked events, and keeps what the attempt's ending needs of them."""

from __future__ import annotations

import dataclasses
import json
import re
import threading
import time
from collections.abc import Callable, Iterable

from turgit import log
from turgit.harnesses import provider_errors
from turgit.harnesses.headless import base
from turgit.harnesses.headless.events import Event, Message, Output, ToolCall, ToolResult, Trouble, Usage
from turgit.privacy import outgoing
from turgit.runner import transcripts

MAX_RECORD_BYTES = 2_000_000
"""A longer line of an event stream is not parsed, so that a line without end can't fill the memory."""
_MAX_PLAIN_LINE_CHARACTERS = 16_000
_MAX_MESSAGE_CHARACTERS = 20_000
_MAX_TOOL_CHARACTERS = 4_000
_TAIL_CHARACTERS = 2_000


def shorten(masked: str, characters: int) -> str:
    """Return the start and the end of a text that is masked already."""
    if len(masked) <= characters:
        return masked
    half = (characters - 50) // 2
    return f"{masked[:half]}\n[{len(masked) - 2 * half} characters left out]\n{masked[-half:]}"


class _Lines:
    """Joins pieces of text into whole lines."""

    def __init__(self) -> None:
        self._unfinished = ""

    def feed(self, piece: str) -> str:
        """Return the lines that this piece completes. A very long line is returned in parts."""
        held = self._unfinished + piece
        cut = held.rfind("\n") + 1
        if len(held) - cut > _MAX_PLAIN_LINE_CHARACTERS:
            cut = len(held)
        self._unfinished = held[cut:]
        return held[:cut]

    def finish(self) -> str:
        return self.feed("\n") if self._unfinished else ""


class AgentOutput:
    """Reads one attempt's output. Its two `feed` methods may be called from different threads."""

    def __init__(
        self, stream: base.Stream | None, transcript: transcripts.Writer, on_event: Callable[[Event], None]
    ) -> None:
        self._stream = stream
        self._transcript = transcript
        self._on_event = on_event
        self._lock = threading.Lock()
        self._log_lines = _Lines()
        self._record = bytearray()
        self._is_in_long_record = False
        self._unread_masker = outgoing.StreamMasker()
        self._unread_lines = _Lines()
        self._plain_tail = ""
        """The end of the plain output since the model's last sign of life."""
        self._first_retry_at = 0.0
        self.retrying_seconds = 0.0
        """The time between the first and the latest of the retries in a row."""
        self.usage = Usage(None, None)
        self.may_have_answered = False
        """The model has said or done something, or the stream had a line that was not understood."""
        self.final_text = ""
        self.tail = ""

    def feed_plain(self, masked: str) -> None:
        """Take a piece of a plain command's output, or of a harness's stderr."""
        with self._lock:
            lines = self._log_lines.feed(masked)
            if self._stream is None:
                self._emit([Output(lines)], is_masked=True)
                return
            plain = ""
            for line in lines.splitlines(keepends=True):
                trouble = self._stream.read_log(line)
                if trouble:
                    self._emit([Output(plain), trouble], is_masked=True)
                    plain = ""
                else:
                    plain += line
            self._emit([Output(plain)], is_masked=True)

    def feed_stream(self, chunk: bytes) -> None:
        """Take a piece of a harness's stdout. It is parsed before it is masked, since masking could break JSON."""
        with self._lock:
            first_length = chunk.find(b"\n") + 1 or len(chunk)
            self._add(chunk[:first_length])  # it may finish the last chunk's line
            # Lines that can't be records stay together, since masking each alone would be slow.
            for piece in re.findall(rb"(?:[^{\n][^\n]*+\n|\n)++|[^\n]++\n?", chunk[first_length:]):
                self._add(piece)

    def _add(self, piece: bytes) -> None:
        self._record += piece
        is_whole = piece.endswith(b"\n")
        if self._is_in_long_record or len(self._record) > MAX_RECORD_BYTES:
            self._is_in_long_record = not is_whole
            self._keep_unread()
        elif is_whole:
            self._read_record()

    def finish(self, exit_code: int | None) -> Trouble | None:
        """Read what is left, and return the error that the agent did not get past, if any."""
        with self._lock:
            self._read_record()
            rest = self._unread_lines.feed(self._unread_masker.finish()) + self._unread_lines.finish()
            self._emit([Output(rest), Output(self._log_lines.finish())], is_masked=True)
            plain_tail = self._plain_tail
            if self._stream:
                self._emit(self._stream.finish(exit_code))
            trouble = self._stream.trouble if self._stream else None
            if exit_code and not trouble:
                line = provider_errors.find_in_output(plain_tail)
                return base.trouble(line) if line else None
            return trouble

    def _read_record(self) -> None:
        """Emit the events in the line that was collected, or the line itself if it is not understood."""
        if self._stream and self._record.startswith(b"{") and not self._is_in_long_record:
            try:
                self._emit(self._stream.read(json.loads(self._record.decode("utf-8", "replace"))))
            except base.UNEXPECTED as error:
                log.debug(f"a line of the event stream was not understood: {type(error).__name__}")
            else:
                self._record.clear()
        self._keep_unread()

    def _keep_unread(self) -> None:
        self.may_have_answered |= bool(self._record)
        for start in range(0, len(self._record), 65536):
            masked = self._unread_masker.feed(bytes(self._record[start : start + 65536]))
            self._emit([Output(self._unread_lines.feed(masked))], is_masked=True)
        self._record.clear()

    def _emit(self, events: Iterable[Event], is_masked: bool = False) -> None:
        for event in events:
            if isinstance(event, Output | Message) and not event.text:
                continue
            if not is_masked:
                event = _masked(event)
            self._note(event)
            entry = transcripts.as_entry(event)
            self._transcript.add(entry)
            shown = transcripts.render(entry)
            if shown:
                self.tail = f"{self.tail}\n{shown}"[-_TAIL_CHARACTERS:]
            self._on_event(event)

    def _note(self, event: Event) -> None:
        self.may_have_answered |= not isinstance(event, Output | Trouble)
        if isinstance(event, Output):
            # A line that the cut has divided must not pass for a line's start.
            self._plain_tail += event.text
            if len(self._plain_tail) > 2 * _TAIL_CHARACTERS:
                self._plain_tail = self._plain_tail[-2 * _TAIL_CHARACTERS :].partition("\n")[2]
        elif isinstance(event, Usage):
            self.usage = event
        elif self._stream and isinstance(event, Trouble):
            if self._stream.trouble is None:
                self._first_retry_at = time.monotonic()
            self.retrying_seconds = time.monotonic() - self._first_retry_at
            self._stream.trouble = event
        elif self._stream and not isinstance(event, ToolResult):
            self._stream.trouble = None
            self._plain_tail = ""
        if isinstance(event, Message):
            self.final_text = event.text


def _masked(event: Event) -> Event:
    """Return the event with its texts masked, and only then shortened."""
    if isinstance(event, Usage):
        return event
    if isinstance(event, ToolCall):
        event = dataclasses.replace(event, tool=outgoing.one_line(event.tool, 100))
    limit = _MAX_MESSAGE_CHARACTERS if isinstance(event, Message | Output) else _MAX_TOOL_CHARACTERS
    return dataclasses.replace(event, text=shorten(outgoing.mask(event.text), limit))
