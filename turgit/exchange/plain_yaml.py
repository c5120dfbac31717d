"""Parses the simplest YAML, which most plans and front matter are, several times faster than ruamel does.

That is indented mappings and lists whose values each fit on one line. Any other text, and any invalid one, is left
to ruamel.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from turgit.store import limits

_MAX_DEPTH = 16
_PLAIN = r"\w(?:[^:#\n]++|:(?=[^ \n])|(?<! )#)*+(?<! )"
_QUOTED = r"""'[^'\n]*+'|"[^"\\\n]*+\""""
_WORDS_IN_BRACKETS = r"\[(?:\w[\w./-]*+(?:, \w[\w./-]*+)*+)?\]"
# The last group takes a line that is none of these, unless it is a comment.
_LINE = re.compile(
    rf"^( *+)(?:(- )?(?:(\w[\w-]{{0,80}}+):(?: ++|$))?(?:({_PLAIN})|({_QUOTED}|{_WORDS_IN_BRACKETS}))?$|#.*|(.+))",
    re.MULTILINE,
)


class YamlMapping(dict[str, object]):
    """A YAML mapping that knows its own line and the lines of its keys."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]
    """The line of each key."""


class YamlList(list[object]):
    """A YAML list that knows the line of each entry."""

    __slots__ = ("lines",)
    lines: list[int]


def parse(source: str, convert: Callable[[str], object], most_values: int) -> YamlMapping | YamlList | None:
    """Return the text's mapping or list, or None if the text is not that simple or may be over a limit.

    `convert` gives the value of a scalar that has no quotes.
    """
    if len(source) > limits.YAML_TEXT or not source.replace("\n", "").isprintable():
        return None
    root = _mapping(0)
    # The open collections, each with the column of its dashes or keys.
    outer: list[tuple[int, Any]] = []
    column = -1
    current: Any = root
    open_key: str | None = "document"  # a key with no value on its line, which the next line may start
    values = 0
    for line, match in enumerate(_LINE.finditer(source), 1):
        indent, dash, key, plain, enclosed, other = match.groups()
        if not (dash or key):
            if plain or enclosed or other:
                return None
            continue
        start = len(indent)
        if open_key and (start > column or (dash and start == column)):
            outer.append((column, current))
            column = start
            current[open_key] = _list([], line) if dash else _mapping(line)
            current = current[open_key]
            values += 1
        while column > start or (column == start and not dash and type(current) is YamlList):
            column, current = outer.pop()
        if column != start or (dash and type(current) is not YamlList):
            return None

        value = convert(plain) if plain else None
        if enclosed and enclosed[0] == "[":
            value = _list([convert(word) for word in enclosed[1:-1].split(", ") if word], line)
            values += len(value)
        elif enclosed:
            value = enclosed[1:-1]
        open_key = None if plain or enclosed else key

        if dash:
            current.lines.append(line)
            current.append(_mapping(line) if key else value)
            values += 1
        if dash and key:
            outer.append((column, current))
            column += len(dash)
            current = current[-1]
        if key:
            if key in current:
                return None
            current[key] = value
            current.lines[key] = line
            values += 2
        elif not (plain or enclosed):
            return None
        if values > most_values or len(outer) > _MAX_DEPTH:
            return None
    document = root.get("document")
    return document if isinstance(document, YamlMapping | YamlList) else None


def _mapping(line: int) -> YamlMapping:
    found = YamlMapping()
    found.line = line
    found.lines = {}
    return found


def _list(entries: list[object], line: int) -> YamlList:
    found = YamlList(entries)
    found.lines = [line] * len(entries)
    return found
