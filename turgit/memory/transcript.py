"""Reads what was said in a session, from plain text or from a harness's JSON Lines, whose shape is not stable."""

from __future__ import annotations

import json
import os
import re

from turgit import text
from turgit.privacy import outgoing
from turgit.store import limits

MAX_BYTES = 8 * limits.MIB
_MAX_TURN_CHARS = 1500
_SPEAKERS = {"user": "user", "human": "user", "user_message": "user"} | dict.fromkeys(
    ("assistant", "gemini", "model", "agent_message"), "assistant"
)


def load(path: str) -> str:
    """Return the end of a transcript file. It may be huge, and only its end would fit a prompt."""
    with limits.reading(path), open(path, "rb") as file:
        opening = file.read(4)
        # A pipe, as a shell's `<(…)` makes, has no size. Any encoding's characters start at a multiple of four.
        skipped = max(os.fstat(file.fileno()).st_size - MAX_BYTES, 0) // 4 * 4
        if skipped:
            file.seek(skipped)
        data = opening + file.read(limits.IMPORT)
    log = data.decode(json.detect_encoding(opening), "replace")[
        -MAX_BYTES:
    ]  # a tool's output may hold any bytes
    if skipped:
        return log.partition("\n")[2] or log  # the first line is incomplete
    return log


def turns(log: str) -> list[str]:
    """Return what people and the model said, masked and in order, without tool calls and their output."""
    log = re.sub(r"\r\n?", "\n", text.without_colours(log))
    records = _records(log)
    said: list[str] = []
    if not records:
        for line in outgoing.mask(log).split("\n"):
            if line.strip():
                said += [line[n : n + _MAX_TURN_CHARS] for n in range(0, len(line), _MAX_TURN_CHARS)]
    for record in records:
        turn = _format_turn(record)
        if turn and turn not in said[-1:]:  # Codex logs each message twice
            said.append(turn)
    return said


def _records(log: str) -> list[object]:
    """Return the records of a JSON or JSON Lines transcript, or none if it is mostly plain text."""
    whole = _parse_json(log)
    if whole is not None:
        inner = whole.get("messages") if isinstance(whole, dict) else whole
        return inner if isinstance(inner, list) else [whole]
    lines = [line for line in log.split("\n") if line.strip()]
    parsed = (_parse_json(line) or _parse_json(_without_trailing_commas(line)) for line in lines)
    records = [record for record in parsed if record]
    return records if 2 * len(records) >= len(lines) else []


def _without_trailing_commas(line: str) -> str:
    return re.sub(r",\s*+(?=[\]}]|$)", "", line)


def _parse_json(line: str) -> object:
    try:
        return json.loads(line) if line.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _format_turn(record: object) -> str | None:
    """Return a record as "speaker: text", or None if it is not a message. Long text loses its middle."""
    if not isinstance(record, dict) or record.get("isMeta"):
        return None
    inner = next(
        (record[key] for key in ("message", "payload", "data") if isinstance(record.get(key), dict)), record
    )
    names = (
        inner.get("role"),
        inner.get("type"),
        record.get("role"),
        str(record.get("type")).partition(".")[0],
    )
    speaker = next((_SPEAKERS[name] for name in names if isinstance(name, str) and name in _SPEAKERS), None)
    words = next(
        filter(None, (_text_of(inner.get(key)) for key in ("content", "message", "text", "parts"))), ""
    )
    if not speaker or not words:
        return None
    words = outgoing.mask(words)
    if len(words) > _MAX_TURN_CHARS:
        half = _MAX_TURN_CHARS // 2
        words = f"{words[:half].rpartition(' ')[0]} … {words[-half:].partition(' ')[2]}"
    return f"{speaker}: {words}"


def _text_of(content: object) -> str:
    """Return the text of a message's content blocks, without the model's thoughts."""
    blocks = content if isinstance(content, list) else [content]
    spoken = (
        block.get("text") if isinstance(block, dict) and not block.get("thought") else block
        for block in blocks
    )
    return "\n".join(each for each in spoken if isinstance(each, str)).strip()
