"""The event stream of Gemini CLI."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator

from turgit.harnesses.headless import base
from turgit.harnesses.headless.base import Json, describe, string
from turgit.harnesses.headless.events import (
    Event,
    Message,
    Output,
    ToolCall,
    ToolResult,
    Trouble,
    TroubleCause,
    Usage,
)

_MAX_MESSAGE_CHARACTERS = 500_000
# It exits with the lowest byte of the HTTP status, and with 41 if it has no credentials.
_CAUSES: dict[int | None, TroubleCause] = {
    429 % 256: "limit",
    401 % 256: "credentials",
    403 % 256: "credentials",
    41: "credentials",
    **{status % 256: "outage" for status in (500, 502, 503, 504)},
}


class GeminiStream(base.Stream):
    name = "gemini"
    format_flags = ("--output-format", "-o")
    format = "stream-json"

    _message = ""
    """A message arrives in pieces, which may divide a secret."""

    def read(self, record: Json) -> Iterator[Event]:
        kind = record["type"]
        if kind == "message":
            if record["role"] == "assistant" and len(self._message) < _MAX_MESSAGE_CHARACTERS:
                self.trouble = None
                self._message += string(record["content"])
            return
        yield from self._flush()
        if kind == "tool_use":
            yield ToolCall(string(record["tool_name"]), describe(record["parameters"]))
        elif kind == "tool_result":
            result = record.get("output") or record.get("error")
            yield ToolResult(describe(result), record["status"] != "success")
        elif kind == "error":
            is_warning = record.get("severity") == "warning"
            yield Output(string(record["message"]) + "\n") if is_warning else base.trouble(record["message"])
        elif kind == "result":
            if record["status"] == "success":
                self.trouble = None
            elif record.get("error"):
                yield base.trouble(record["error"]["message"])
            yield Usage(base.add_tokens([record["stats"]], ["input_tokens"], ["output_tokens"]))
        elif kind != "init":
            raise LookupError(kind)

    def read_log(self, line: str) -> Trouble | None:
        return base.trouble(line, is_retrying=True) if re.match(r"Attempt \d+ failed", line) else None

    def finish(self, exit_code: int | None) -> Iterator[Event]:
        last = self.trouble or Trouble(None, f"exit code {exit_code}")
        yield from self._flush()
        cause = _CAUSES.get(exit_code)
        if cause and cause != last.cause:
            yield dataclasses.replace(last, cause=cause, is_retrying=False)

    def _flush(self) -> Iterator[Event]:
        message = self._message
        self._message = ""
        if message:
            yield Message(message)


STREAM = GeminiStream
