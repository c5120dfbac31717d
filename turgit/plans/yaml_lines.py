"""Parses YAML, keeping line numbers, and every scalar as text.

ruamel's loaders either forget the lines or are many times slower, and they turn the id `1.10` into a number.
"""

from __future__ import annotations

from typing import Any

from ruamel.yaml import events
from ruamel.yaml.error import YAMLError

from turgit import text
from turgit.errors import ValidationError
from turgit.exchange.batch import FIX_HINT
from turgit.exchange.entries import as_list
from turgit.store import limits, yaml_files


class YamlMapping(dict[str, object]):
    """A YAML mapping that knows its own line and the lines of its keys."""

    line: int
    lines: dict[str, int]
    """The line of each key."""


class YamlList(list[object]):
    """A YAML list that knows the line of each entry."""

    lines: list[int]


def parse_documents(source: str, name: str) -> list[object]:
    """Return the value of each YAML document in the text."""
    stream = yaml_files.bounded_events(source, name, limits.YAML_VALUES_OF_IMPORT)
    anchors: dict[str, object] = {}

    def refuse(event: Any, problem: str) -> ValidationError:
        return ValidationError(f"{name}, line {event.start_mark.line + 1}: {problem}", FIX_HINT)

    def read_value(event: Any, depth: int) -> object:
        """Return the value that starts with this event, consuming its further events."""
        found: object
        if isinstance(event, events.ScalarEvent):
            is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            found = None if is_null else event.value
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise refuse(event, "a value that starts with * needs quotes")
            return anchors[event.anchor]
        elif depth > limits.NESTING // 2:
            raise refuse(event, "it is nested too deeply")
        elif isinstance(event, events.SequenceStartEvent):
            found = YamlList()
            found.lines = []
            while not isinstance(inner := next(stream), events.SequenceEndEvent):
                found.lines.append(inner.start_mark.line + 1)
                found.append(read_value(inner, depth + 1))
        else:
            found = read_mapping(event.start_mark.line + 1, depth)
        if event.anchor:
            anchors[event.anchor] = found
        return found

    def read_mapping(line: int, depth: int) -> YamlMapping:
        """Read keys and values up to the end of a mapping, and apply its `<<` merges."""
        found = YamlMapping()
        found.line = line
        found.lines = {}
        while not isinstance(key := next(stream), events.MappingEndEvent):
            if not isinstance(key, events.ScalarEvent):
                raise refuse(key, "a key is one word")
            if key.value in found:
                raise refuse(key, f"the key {text.one_line(key.value, 40)!r} is there twice")
            found[key.value] = read_value(next(stream), depth + 1)
            found.lines[key.value] = key.start_mark.line + 1
        for merged in as_list(found.pop("<<", None)):
            if isinstance(merged, YamlMapping):
                for each in merged:
                    found.setdefault(each, merged[each])
                    found.lines.setdefault(each, merged.lines[each])
        return found

    try:
        return [
            read_value(next(stream), 0) for event in stream if isinstance(event, events.DocumentStartEvent)
        ]
    except YAMLError as error:
        if len(source) <= limits.TEXT:  # the full loader is slower, but has clearer errors
            yaml_files.load(source, name, most_values=limits.YAML_VALUES_OF_IMPORT)
        raise yaml_files.syntax_error(error, source, name) from None
