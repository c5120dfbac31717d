"""Splits a text into JSON objects, which may be one per line, indented over several lines, or in one array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.exchange import import_limits
from turgit.exchange.batch import FIX_HINT
from turgit.model.kind import Doc

_GAP = re.compile(r"[\s\ufeff]*")  # concatenated files keep their byte order marks


def parse(source: str, name: str) -> Iterator[tuple[Doc, str]]:
    """Yield each JSON object of the text, with the file and line where it starts."""
    position = 0
    line = 1
    in_array = False

    def advance(end: int) -> str:
        """Move to the first character from `end` on that is not white space, and return it."""
        nonlocal position, line
        gap = _GAP.match(source, end)
        assert gap
        line += source.count("\n", position, gap.end())
        position = gap.end()
        return source[position : position + 1]

    next_character = advance(0)
    count = 0
    while next_character:
        if next_character == ("]" if in_array else "["):
            in_array = not in_array
            next_character = advance(position + 1)
            continue
        where = f"{name}, line {line}"
        value, end = _decode(source, position, name, line)
        if not isinstance(value, dict):
            raise ValidationError(f"{where}: not a JSON object", FIX_HINT)
        count += 1
        import_limits.require(name, count, import_limits.MAX_RECORDS, "records")
        yield value, where
        next_character = advance(end)
        if in_array and next_character == ",":
            next_character = advance(position + 1)
    if in_array:
        raise ValidationError(f"{name}, line {line}: not valid JSON: the array never ends", FIX_HINT)


def _decode(source: str, start: int, name: str, line: int) -> tuple[object, int]:
    """Return the JSON value at `start` and the position after it. An error names the line and the cause."""
    try:
        return text.JSON_DECODER.raw_decode(source, start)
    except json.JSONDecodeError as error:
        if source.startswith(("<<<<<<<", "=======", ">>>>>>>"), error.pos):
            raise ValidationError(
                f"{name}, line {error.lineno}: an unresolved merge conflict", FIX_HINT
            ) from None
        # A line that was cut short is noticed only where the next one begins.
        first, _, rest = source[start : error.pos + 1].partition("\n")
        is_in_first_line = not rest.strip() or rest.lstrip("\n").startswith("{")
        if is_in_first_line and error.lineno != line:
            problem = f"the line ends too soon (column {len(first) + 1})"
        else:
            line = error.lineno
            problem = f"{error.msg} (column {error.colno})"
        message = f"{name}, line {line}: not valid JSON: {problem}"
        raise ValidationError(message, FIX_HINT) from None
    except ValueError as error:
        raise ValidationError(f"{name}, line {line}: not valid JSON: {error}", FIX_HINT) from None
    except RecursionError:
        raise LimitExceededError(f"{name}, line {line} is nested too deeply", "flatten it") from None
