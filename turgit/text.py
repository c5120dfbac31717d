"""Helpers for text: decoding files, reading and writing JSON, and formatting for a terminal."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from turgit.errors import LimitExceededError, ValidationError

# Control characters, and the bidirectional overrides that make a line read as something else.
_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _CONTROLS}
del _ESCAPES[ord("\n")], _ESCAPES[ord("\t")]
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _CONTROLS}


def decode(data: bytes | bytearray, source: str) -> str:
    """Decode a file's bytes as UTF-8 or UTF-16, with or without a BOM, and turn CRLF into LF."""
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        # In UTF-16 a byte of another character may look like a line's end.
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise ValidationError(
            f"{source}, line {line}: not valid {error.encoding.upper()}", "save it as UTF-8"
        ) from None


def _finite(literal: str) -> float:
    """Parse a JSON number, and reject NaN and infinity."""
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{literal} is not a number that JSON can hold")
    return number


JSON_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def parse_json(text: str, source: str) -> Any:
    """Parse strict JSON. An error names the `source` and the line."""
    try:
        return JSON_DECODER.decode(text)
    except json.JSONDecodeError as error:
        where = f"{source}, line {error.lineno}"
        raise ValidationError(f"{where}: not valid JSON: {error.msg} (column {error.colno})") from None
    except ValueError as error:
        raise ValidationError(f"{source}, line 1: not valid JSON: {error}") from None
    except RecursionError:
        raise LimitExceededError(f"{source} is nested too deeply", "flatten it") from None


_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def compact(value: object) -> str:
    """Return a value as JSON without spaces."""
    return _COMPACT.encode(value)


def json_line(value: object) -> str:
    """Return compact JSON that is safe on a terminal."""
    return printable_json(compact(value))


def printable_json(line: str) -> str:
    """Escape the control characters in compact JSON. `json` itself escapes only the first 32."""
    if line.isascii() and "\x7f" not in line:
        return line
    return line.translate(_JSON_ESCAPES).encode("utf-8", "backslashreplace").decode()


def json_equal(first: object, second: object) -> bool:
    """Return whether two values are equal as JSON. Unlike in Python, `True` differs from `1`."""
    return bool(first == second) and json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def printable(text: str) -> str:
    """Show control characters as escapes, so that stored text can't drive a terminal."""
    return text.translate(_ESCAPES).encode("utf-8", "backslashreplace").decode()


def without_colours(output: str) -> str:
    """Remove the terminal's colour and cursor codes from a program's output."""
    return re.sub(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\([0AB])", "", output)


def one_line(text: str, width: int = 100) -> str:
    """Collapse white space, and cut the text to `width` characters with an ellipsis."""
    line = re.sub(r"\s+", " ", text[: width * 4]).strip()
    return line if len(line) <= width and len(text) <= width * 4 else line[: width - 1] + "…"


def whole_words(text: str, width: int) -> str:
    """Return the text on one line as `one_line` does, but cut between words if it has to be cut."""
    line = one_line(text, width + 1)
    if len(line) <= width:
        return line
    return (line[:width].rpartition(" ")[0] or line[: width - 1]) + "…"


def dollars(amount: float | None) -> str:
    """Format a cost such as `$1.20`, with more digits below a cent. An unknown cost gives an empty string."""
    if amount is None:
        return ""
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"


def plural(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 task" or "2 entries"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{count} {noun}s"


def list_first(names: list[str], limit: int = 5) -> str:
    """List the first few names, and count the rest."""
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def mermaid_label(words: str) -> str:
    """Escape text for a quoted label of a Mermaid diagram, so that it can't become markup."""
    return re.sub(r"[^\w .,:()/-]", lambda match: f"#{ord(match[0])};", words)


def normalize_key(word: object) -> str:
    """Return a key or a choice in lower case without spaces, dashes and underscores, to compare spellings."""
    return re.sub(r"[\s_-]", "", str(word)).lower()


def closest(word: str, choices: Iterable[str], limit: int) -> list[str]:
    """Return the choices that are most like a misspelled word, best first."""
    from difflib import get_close_matches

    return get_close_matches(word, choices, limit)


def hex_digest(data: bytes, algorithm: str = "sha256") -> str:
    """Return the hash of some bytes, to name or compare them."""
    return str(_hash_function(algorithm)(data, usedforsecurity=False).hexdigest())


@cache
def _hash_function(algorithm: str) -> Any:
    import hashlib  # loads OpenSSL, which most reads have no use for

    return getattr(hashlib, algorithm)


def is_id(name: str) -> bool:
    """Return whether a name is a valid id: 1 to 128 letters, digits, dots, underscores and dashes."""
    return re.fullmatch(r"[A-Za-z0-9._-]{1,128}", name) is not None


def with_full_stop(sentence: str) -> str:
    """Return a sentence with a full stop, unless it has a closing punctuation mark already."""
    return sentence if sentence.endswith((".", "?", "!", "…")) else f"{sentence}."
