"""Reads a source's files, and refuses those past a limit before it has read them."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.exchange.batch import MEND_HINT
from turgit.model.kind import Doc
from turgit.store import limits

ONE_OF_MANY = 16 * limits.MIB
"""The most that one Markdown or YAML file of a folder may hold."""


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValidationError(f"can't read {path}: {reason}", "check the path") from None


def read_text(path: str, limit: int = limits.IMPORT) -> str:
    with reading(path), open(path, "rb", buffering=0) as file:
        limits.require_size(path, os.fstat(file.fileno()).st_size, limit)
        return read_stream(file, path, limit)


def read_stream(stream: BinaryIO, name: str, limit: int = limits.IMPORT) -> str:
    """A pipe doesn't tell its size, so it is given up at the limit."""
    data = bytearray()
    while chunk := stream.read(64 * limits.KIB):
        data += chunk
        limits.require_size(name, len(data), limit)
    source = text.decode(data, name)
    return source if "\n" in source else source.replace("\r", "\n")


def require_total(folder: str, paths: Iterable[str]) -> None:
    with reading(folder):
        limits.require_size(folder, sum(map(os.path.getsize, paths)), limits.IMPORT)


def _entries(folder: str | None) -> list[os.DirEntry[str]]:
    if folder is None or not os.path.isdir(folder):
        return []
    with reading(folder), os.scandir(folder) as found:
        return sorted(found, key=lambda entry: entry.name)


def _is(test: Callable[[], bool]) -> bool:
    try:
        return test()
    except OSError:  # a link that leads to itself
        return False


def find(folder: str | None, relative: str) -> str | None:
    """A path below a folder, in any letter case."""
    for name in relative.split("/"):
        if folder is not None and os.path.exists(exact := os.path.join(folder, name)):
            folder = exact
        else:
            folder = next((each.path for each in _entries(folder) if each.name.lower() == name.lower()), None)
    return folder


def files(folder: str | None, *endings: str) -> list[str]:
    """Hidden ones are left out: editors and macOS keep their own files beside a person's."""
    return [
        each.path
        for each in _entries(folder)
        if each.name.lower().endswith(endings) and not each.name.startswith(".") and _is(each.is_file)
    ]


def folders(folder: str | None) -> list[str]:
    return [each.path for each in _entries(folder) if _is(each.is_dir) and not each.name.startswith(".")]


# Splits a text into JSON values: one a line, indented over several, or in one array.


_GAP = re.compile(r"[\s\ufeff]*")  # files that were joined keep their marks


def objects(source: str, name: str) -> Iterator[tuple[Doc, str]]:
    """Each object, and the file and line where it starts."""
    position, line, in_array = 0, 1, False

    def advance(end: int) -> str:
        nonlocal position, line
        gap = _GAP.match(source, end)
        assert gap
        line += source.count("\n", position, gap.end())
        position = gap.end()
        return source[position : position + 1]

    ahead = advance(0)
    while ahead:
        if ahead == ("]" if in_array else "["):
            in_array, ahead = not in_array, advance(position + 1)
            continue
        where = f"{name}, line {line}"
        value, end = _decode(source, position, name, line)
        if not isinstance(value, dict):
            raise ValidationError(f"{where}: not a JSON object", MEND_HINT)
        yield value, where
        ahead = advance(end)
        if in_array and ahead == ",":
            ahead = advance(position + 1)
    if in_array:
        raise ValidationError(f"{name}, line {line}: not valid JSON: the array never ends", MEND_HINT)


def _decode(source: str, start: int, name: str, line: int) -> tuple[object, int]:
    try:
        return text.JSON_DECODER.raw_decode(source, start)
    except json.JSONDecodeError as error:
        if source.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos):
            raise ValidationError(
                f"{name}, line {error.lineno}: an unresolved merge conflict", MEND_HINT
            ) from None
        # A line that was cut short is noticed only where the next one begins.
        first, _, rest = source[start : error.pos + 1].partition("\n")
        if not rest.strip() or rest.lstrip("\n").startswith("{"):
            problem = error.msg if error.lineno == line else "the line ends too soon"
            column = error.colno if error.lineno == line else len(first) + 1
        else:
            line, problem, column = error.lineno, error.msg, error.colno
        message = f"{name}, line {line}: not valid JSON: {problem} (column {column})"
        raise ValidationError(message, MEND_HINT) from None
    except ValueError as error:
        raise ValidationError(f"{name}, line {line}: not valid JSON: {error}", MEND_HINT) from None
    except RecursionError:
        raise LimitExceededError(f"{name}, line {line} is nested too deeply", "flatten it") from None
