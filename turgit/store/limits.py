"""How much a document may hold, whatever its kind, and reading input that must stay within a limit."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator
from typing import IO, Any

from turgit import text
from turgit.errors import LimitExceededError, ValidationError

KIB, MIB = 1024, 1024 * 1024
TEXT = 64 * KIB
DOCUMENT = MIB
NESTING = 64
IMPORT = 256 * MIB
# An alias counts as all that it stands for.
YAML_VALUES = 20_000
YAML_VALUES_OF_IMPORT = 500_000
YAML_TEXT = 16 * MIB
_HARMLESS = (int, bool, type(None))


def size(count: int) -> str:
    return f"{count // MIB} MiB" if count >= MIB else f"{count // KIB} KiB"


def require_size(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise LimitExceededError(f"{what} is over the limit of {size(limit)}")


def check(value: Any, field: str, text_limit: int = TEXT, depth: int = 0) -> None:
    """Refuse what is too big or deep, or could not be written as JSON in UTF-8."""
    if isinstance(value, str):
        try:
            require_size(field, len(value) if value.isascii() else len(value.encode()), text_limit)
        except UnicodeEncodeError:
            raise ValidationError(f"{field} is not valid UTF-8", "pass the text as UTF-8") from None
    elif isinstance(value, dict | list):
        if depth >= NESTING:
            raise LimitExceededError(f"{field} is nested more than {NESTING} deep", "flatten it")
        for inner in (*value, *value.values()) if isinstance(value, dict) else value:
            # Nearly everything is a short ASCII string or a plain scalar, and not worth a call.
            if not (
                len(inner) <= TEXT and inner.isascii() if type(inner) is str else type(inner) in _HARMLESS
            ):
                check(inner, field, text_limit, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValidationError(f"{field} holds {value}, which is not a finite number")


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Words the error for a file that the user named."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValidationError(f"can't read {path}: {reason}", "check the path", path=path) from None


def read_text(path: str, limit: int = IMPORT) -> str:
    """A file that is past the limit is refused before it is read."""
    with reading(path), open(path, "rb", buffering=0) as file:
        require_size(path, os.fstat(file.fileno()).st_size, limit)
        return read_stream(file, path, limit)


def read_stream(stream: IO[bytes], name: str, limit: int = IMPORT) -> str:
    """A pipe doesn't tell its size, so it is given up at the limit."""
    data = bytearray()
    while chunk := stream.read(64 * KIB):
        data += chunk
        require_size(name, len(data), limit)
    source = text.decode(data, name)
    return source if "\n" in source else source.replace("\r", "\n")
