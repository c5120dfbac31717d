"""Reads what was said in a session: plain text, or a harness's JSON Lines, whose shape is not stable."""

from __future__ import annotations

import json
import os
import re
from typing import Any

from turgit import text
from turgit.privacy import outgoing
from turgit.store import limits

MOST = 8 * limits.MIB
_TURN = 1500
_SPEAKERS = {"user": "user", "human": "user", "user_message": "user"} | dict.fromkeys(
    ("assistant", "gemini", "model", "agent_message"), "assistant"
)


def load(path: str) -> str:
    """The end of a file. A transcript may be huge, and only its end would fit a prompt."""
    with limits.reading(path), open(path, "rb") as file:
        opening = file.read(4)
        # A pipe, as a shell's `<(…)` makes, has no size. Any encoding's characters start at a multiple of four.
        if skipped := max(os.fstat(file.fileno()).st_size - MOST, 0) // 4 * 4:
            file.seek(skipped)
        data = opening + file.read(limits.IMPORT)
    log = data.decode(json.detect_encoding(opening), "replace")[-MOST:]  # a tool's output may hold any bytes
    return log.partition("\n")[2] or log if skipped else log


def turns(log: str) -> list[str]:
    """Return what people and the model said, masked and in order, without the tools' traffic."""
    log = re.sub(r"\r\n?", "\n", text.without_colours(log))
    records = [record for line in log.split("\n") if (record := _json(line) or _json(_mended(line)))]
    if (whole := _json(log)) is not None:
        inner = whole.get("messages") if isinstance(whole, dict) else whole
        records = inner if isinstance(inner, list) else [whole]
    elif 2 * len(records) < sum(bool(line.strip()) for line in log.split("\n")):
        records = []
    if not records:
        return [
            line[n : n + _TURN]
            for line in outgoing.mask(log).split("\n")
            if line.strip()
            for n in range(0, len(line), _TURN)
        ]
    said: list[str] = []
    for record in records:
        # Codex logs each message twice.
        if (turn := _turn(record)) and turn not in said[-1:]:
            said.append(turn)
    return said


def _mended(line: str) -> str:
    """Without the commas that a hand's edit leaves behind."""
    return re.sub(r",\s*+(?=[\]}]|$)", "", line)


def _json(line: str) -> Any:
    try:
        return json.loads(line) if line.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _turn(record: Any) -> str | None:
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
        filter(None, (_words(inner.get(key)) for key in ("content", "message", "text", "parts"))), ""
    )
    if not speaker or not (words := outgoing.mask(words)):
        return None
    short = (
        words
        if len(words) <= _TURN
        else f"{words[: _TURN // 2].rpartition(' ')[0]} … {words[-_TURN // 2 :].partition(' ')[2]}"
    )
    return f"{speaker}: {short}"


def _words(content: Any) -> str:
    blocks = content if isinstance(content, list) else [content]
    spoken = (
        block.get("text") if isinstance(block, dict) and not block.get("thought") else block
        for block in blocks
    )
    return "\n".join(each for each in spoken if isinstance(each, str)).strip()
