"""Turns an operation's result into the JSON object that a tool returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

ToolResult = dict[str, object]


def with_warnings(value: object, warnings: Sequence[str]) -> ToolResult:
    """Return a value as an object with its warnings. Any other value goes under the key "result"."""
    result = value if isinstance(value, dict) else {"result": value}
    if not warnings:
        return result
    earlier = result.get("warnings")
    if not isinstance(earlier, list):
        earlier = []
    return {**result, "warnings": [*earlier, *(each for each in warnings if each not in earlier)]}


def in_utf8(value: object) -> Any:
    """Return a value with invalid UTF-8, as in some file names, replaced by backslash escapes."""
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, dict):
        return {in_utf8(key): in_utf8(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [in_utf8(inner) for inner in value]
    return value
