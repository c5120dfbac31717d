"""Finds a source's files, whatever their letter case."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.exchange import bounds
from turgit.exchange.batch import MEND_HINT
from turgit.model.kind import Doc
from turgit.store import limits

ONE_OF_MANY = 16 * limits.MIB
"""The most that one Markdown or YAML file of a folder may hold."""


def require_total(folder: str, paths: Iterable[str]) -> None:
    with limits.reading(folder):
        limits.require_size(folder, sum(map(os.path.getsize, paths)), limits.IMPORT)


def _entries(folder: str | None) -> list[os.DirEntry[str]]:
    if folder is None or not os.path.isdir(folder):
        return []
    with limits.reading(folder), os.scandir(folder) as found:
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


def first_file(folder: str, *relative: str) -> str | None:
    paths = (find(folder, each) for each in relative)
    return next((path for path in paths if path and os.path.isfile(path)), None)


def is_named(folder: str, *names: str) -> bool:
    """A project that happens to have such a name is not the tool's folder."""
    return os.path.basename(os.path.abspath(folder)).lower() in names and not find(folder, ".git")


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
    count = 0
    while ahead:
        if ahead == ("]" if in_array else "["):
            in_array, ahead = not in_array, advance(position + 1)
            continue
        where = f"{name}, line {line}"
        value, end = _decode(source, position, name, line)
        if not isinstance(value, dict):
            raise ValidationError(f"{where}: not a JSON object", MEND_HINT)
        count += 1
        bounds.require(name, count, bounds.RECORDS, "records")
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
