"""The shape of what a tool returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from turgit.model.kind import Doc


def with_warnings(value: Any, warnings: Sequence[str]) -> Doc:
    """A result must be an object, and has no stderr for its warnings."""
    result = value if isinstance(value, dict) else {"result": value}
    if not warnings:
        return result
    earlier = result.get("warnings")
    earlier = earlier if isinstance(earlier, list) else []
    return {**result, "warnings": [*earlier, *(each for each in warnings if each not in earlier)]}


def in_utf8(value: Any) -> Any:
    """A file's name may hold bytes that the protocol can't carry. They are shown as escapes."""
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, dict):
        return {in_utf8(key): in_utf8(inner) for key, inner in value.items()}
    return [in_utf8(inner) for inner in value] if isinstance(value, list | tuple) else value
