"""Size and nesting limits for documents, and reading input within a limit."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator
from typing import IO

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
_SCALARS = (int, bool, type(None))


def size(count: int) -> str:
    """Format a number of bytes in KiB or MiB."""
    return f"{count // MIB} MiB" if count >= MIB else f"{count // KIB} KiB"


def require_size(what: str, count: int, limit: int) -> None:
    """Raise if `count` bytes are over the limit. The error calls the thing `what`."""
    if count > limit:
        raise LimitExceededError(f"{what} is over the limit of {size(limit)}")


def check(value: object, field: str, text_limit: int = TEXT, depth: int = 0) -> None:
    """Raise if a value is too big, too deeply nested, or can't be written as JSON in UTF-8."""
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
            if type(inner) in _SCALARS or (type(inner) is str and len(inner) <= TEXT and inner.isascii()):
                continue
            check(inner, field, text_limit, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValidationError(f"{field} holds {value}, which is not a finite number")


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn a failure to read a file that the user named into a clear error."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValidationError(f"can't read {path}: {reason}", "check the path", path=path) from None


def read_text(path: str, limit: int = IMPORT) -> str:
    """Read and decode a file. One that is over the limit is refused before it is read."""
    with reading(path), open(path, "rb", buffering=0) as file:
        require_size(path, os.fstat(file.fileno()).st_size, limit)
        return read_stream(file, path, limit)


def read_stream(stream: IO[bytes], name: str, limit: int = IMPORT) -> str:
    """Read and decode a stream, and raise as soon as it passes the limit."""
    data = bytearray()
    while chunk := stream.read(64 * KIB):
        data += chunk
        require_size(name, len(data), limit)
    source = text.decode(data, name)
    return source if "\n" in source else source.replace("\r", "\n")
