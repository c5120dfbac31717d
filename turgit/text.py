"""Text on its way in from files and arguments, and on its way out to a terminal."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from turgit.errors import LimitExceededError, ValidationError

# Control characters, and the bidirectional overrides that make a line read as something else.
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _CONTROLS}
del _ESCAPES[ord("\n")], _ESCAPES[ord("\t")]
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _CONTROLS}


def decode(data: bytes | bytearray, source: str) -> str:
    """Read a file as editors and shells save it: UTF-8 or UTF-16, with a BOM or none, and any line ending."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        # In UTF-16 a byte of another character may look like a line's end.
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise ValidationError(
            f"{source}, line {line}: not valid {error.encoding.upper()}", "save it as UTF-8"
        ) from None


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{literal} is not a number that JSON can hold")
    return number


JSON_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    try:
        return JSON_DECODER.decode(text)
    except json.JSONDecodeError as error:
        where = f"{source}, line {error.lineno + first_line - 1}"
        raise ValidationError(f"{where}: not valid JSON: {error.msg} (column {error.colno})") from None
    except ValueError as error:
        raise ValidationError(f"{source}, line {first_line}: not valid JSON: {error}") from None
    except RecursionError:
        raise LimitExceededError(f"{source} is nested too deeply", "flatten it") from None


_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def compact(value: Any) -> str:
    return _COMPACT.encode(value)


def json_line(value: Any) -> str:
    """Compact JSON that is safe on a terminal: `json` itself escapes only the first 32 control characters."""
    line = compact(value)
    if line.isascii() and "\x7f" not in line:
        return line
    return line.translate(_JSON_ESCAPES).encode("utf-8", "backslashreplace").decode()


def same(first: Any, second: Any) -> bool:
    """Equality as JSON sees it: to Python, `True == 1`."""
    return bool(first == second) and json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def printable(text: str) -> str:
    """Show control characters as escapes, so that stored text can't drive a terminal."""
    return text.translate(_ESCAPES).encode("utf-8", "backslashreplace").decode()


def without_colours(output: str) -> str:
    """What a program wrote for a terminal, less its colours and cursor moves."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)


def one_line(text: str, width: int = 100) -> str:
    line = re.sub(r"\s+", " ", text[: width * 4]).strip()
    return line if len(line) <= width and len(text) <= width * 4 else line[: width - 1] + "…"


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{count} {noun}s"


def some(names: list[str], limit: int = 5) -> str:
    """List the first few names, and count the rest."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def mermaid_label(words: str) -> str:
    """Text for a quoted label of a Mermaid diagram, where it must not become markup."""
    return re.sub(r"[^\w .,:()/-]", lambda match: f"#{ord(match[0])};", words)


def loosely(word: object) -> str:
    """A key or a choice, without what people spell in several ways."""
    return re.sub(r"[\s_-]", "", str(word)).lower()


def is_id(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9._-]{1,128}", name) is not None
