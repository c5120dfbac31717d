"""The limits that keep an import's time and memory in proportion. Each is checked before the costly work begins."""

from __future__ import annotations

import os
import re
import tempfile
from typing import BinaryIO

from turgit.errors import LimitExceededError
from turgit.store import limits

MAX_PLAN_TASKS = 20_000
MAX_MARKDOWN_LINES = 200_000
MAX_MARKDOWN_MARKS = 200_000
"""List bullets and quote marks. One line can open many blocks with them."""
MAX_RECORDS = 500_000
MAX_JSON_BRACKETS = 10_000_000
MAX_LINKS = 1_000_000
MAX_PATH_LENGTH = 4096

_SPLIT_HINT = "split it into smaller files, and import each; nothing was imported"
_LIST_OR_QUOTE_MARK = r"[ \t]*+(?:>|(?:[-*+]|\d{1,9}[.)])(?![^ \t\n]))"
_SPOOL_MEMORY_BYTES = 16 * limits.MIB


def require(name: str, count: int, limit: int, what: str) -> None:
    """Raise LimitExceededError if the source `name` has more than `limit` of `what`."""
    if count > limit:
        raise LimitExceededError(f"{name} has over {limit:,} {what}", _SPLIT_HINT)


class LinkCounter:
    """Counts dependencies as they are derived. A few lines can say that each of many tasks waits for many others."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._count = 0

    def add(self, count: int) -> None:
        """Count further links, and raise LimitExceededError once there are too many."""
        self._count += count
        if self._count > MAX_LINKS:
            raise LimitExceededError(
                f"{self._name} has over {MAX_LINKS:,} links between tasks, counting the implied and inherited ones",
                "let the later tasks wait for one task, and that task for the earlier ones; nothing was imported",
            )


def check_markdown(source: str, name: str) -> None:
    """Refuse Markdown that has too many lines, list bullets or quote marks."""
    require(name, source.count("\n") + source.count("\r") - source.count("\r\n"), MAX_MARKDOWN_LINES, "lines")
    if sum(map(source.count, ">-*+.)")) <= MAX_MARKDOWN_MARKS:  # each mark has one of these characters
        return
    marks = 0
    for opening in re.finditer(rf"(?<![^\r\n])(?:{_LIST_OR_QUOTE_MARK})++", source):
        for _ in re.finditer(_LIST_OR_QUOTE_MARK, opening[0]):
            marks += 1
            require(name, marks, MAX_MARKDOWN_MARKS, "list bullets and quote marks")


def read_file(path: str, limit: int) -> str:
    """Return a file's text, or refuse a file that exceeds `limit` bytes or the other import limits."""
    with limits.reading(path), open(path, "rb", buffering=0) as file:
        limits.require_size(path, os.fstat(file.fileno()).st_size, limit)
        return read_stream(file, path, limit)


def read_stream(stream: BinaryIO, name: str, limit: int = limits.IMPORT) -> str:
    """Return a stream's text. A long stream is buffered in a temporary file until it is known to be within the
    limits.
    """
    size = records = brackets = 0
    with tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES) as spool:
        while True:
            chunk = stream.read(64 * limits.KIB)
            if not chunk:
                break
            size += len(chunk)
            records += chunk.count(b"\n{")
            brackets += chunk.count(b"{") + chunk.count(b"[")
            limits.require_size(name, size, limit)
            require(name, records, MAX_RECORDS, "records")
            require(name, brackets, MAX_JSON_BRACKETS, "opening brackets")
            spool.write(chunk)
        spool.seek(0)
        return limits.read_stream(spool, name, limit)
