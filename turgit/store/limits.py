"""What a document may hold, whatever its kind."""

from __future__ import annotations

import math
from typing import Any

from turgit.errors import LimitExceededError, ValidationError

KIB, MIB = 1024, 1024 * 1024
TEXT = 64 * KIB
DOCUMENT = MIB
NESTING = 64
IMPORT = 256 * MIB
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
