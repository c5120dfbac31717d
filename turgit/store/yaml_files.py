"""Reads and edits YAML with its comments kept."""

from __future__ import annotations

import datetime
import io
import re
from collections.abc import Iterator
from typing import Any

from turgit import text
from turgit.errors import LimitExceededError, ValidationError
from turgit.store import limits

_BAD_VALUE = (ValueError, TypeError, AttributeError, AssertionError, LookupError)


def _ruamel() -> Any:
    """Import and return ruamel.yaml. It is slow to import, so the index caches each file's parsed form."""
    import ruamel.yaml

    return ruamel.yaml


class _Size:
    def __init__(self, values: int, characters: int, depth: int) -> None:
        self.values = values
        self.characters = characters
        self.depth = depth


def bounded_events(source: str, name: str, most_values: int, pure: bool = False) -> Iterator[Any]:
    """Yield the parser's events, and raise as soon as the YAML is over a limit.

    Aliases let a small file stand for an endless one, so each counts as all that it stands for, without being expanded.
    """
    events = _ruamel().events
    values = characters = 0
    anchors: dict[str, _Size] = {}
    # For each collection that is still open: its anchor, the totals at its start, and the depth of its content.
    opened: list[tuple[str | None, _Size]] = []
    for event in _ruamel().YAML(typ="base", pure=pure).parse(source):
        depth = 0
        if isinstance(event, events.ScalarEvent):
            values += 1
            characters += len(event.value)
            if event.anchor:
                anchors[event.anchor] = _Size(1, len(event.value), 0)
        elif isinstance(event, events.AliasEvent):
            size = anchors.get(event.anchor, _Size(1, 0, 0))
            values += size.values
            characters += size.characters
            depth = size.depth
        elif isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, _Size(values, characters, 0)))
            values += 1
            if event.anchor:  # an alias to a collection from inside it nests without end
                anchors[event.anchor] = _Size(0, 0, limits.NESTING)
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            depth = start.depth + 1
            if anchor:
                anchors[anchor] = _Size(values - start.values, characters - start.characters, depth)
        if depth and opened:
            opened[-1][1].depth = max(opened[-1][1].depth, depth)

        if len(opened) + depth > limits.NESTING:
            raise LimitExceededError(
                f"{name} is nested too deeply: over {limits.NESTING} levels", "flatten it"
            )
        if values > most_values or characters > limits.YAML_TEXT:
            what = f"{limits.size(limits.YAML_TEXT)} of text"
            if values > most_values:
                what = f"{most_values:,} values"
            raise LimitExceededError(
                f"{name} has over {what}, counting each alias as all that it stands for",
                "shorten or split it, or use fewer aliases",
            )
        yield event


def check_limits(source: str, name: str, most_values: int = limits.YAML_VALUES) -> bool:
    """Raise if the YAML is over a limit. Return whether its syntax is valid."""
    # The quick C parser rejects a few texts that the loader accepts, and those must be measured too.
    for pure in (False, True):
        try:
            for _ in bounded_events(source, name, most_values, pure):
                pass
        except (_ruamel().YAMLError, *_BAD_VALUE):
            continue
        return True
    return False


def load(source: str, name: str, first_line: int = 1, most_values: int = limits.YAML_VALUES) -> Any:
    """Parse YAML into ruamel's editable form, within the size limits."""
    check_limits(source, name, most_values)
    try:
        return _ruamel().YAML().load(source)
    except (_ruamel().YAMLError, *_BAD_VALUE) as error:
        raise syntax_error(error, source, name, first_line) from None


def syntax_error(error: Exception, source: str, name: str, first_line: int = 1) -> ValidationError:
    """Return a parser's error as ours, with the line to correct."""
    mark = getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    # An open quote or bracket is noticed only at the end, which is not where to correct it.
    if mark and mark.index >= len(source.rstrip()):
        mark = getattr(error, "context_mark", None) or mark
    position = getattr(error, "position", 0)  # of a character that YAML forbids
    line = first_line + (mark.line if mark else source.count("\n", 0, position))
    return ValidationError(f"{name}, line {line}: not valid YAML: {problem}", _hint(source))


def _hint(source: str) -> str:
    """Return the hint for a syntax error. It names tabs and no-break spaces, which an editor doesn't show."""
    if re.search(r"(?m)^ *\t", source):
        return "indent with spaces, not tabs"
    return "replace its no-break spaces with plain ones" if "\xa0" in source else "correct that line"


def parse(source: str, name: str, first_line: int = 1, most_values: int = limits.YAML_VALUES) -> Any:
    """Parse YAML into plain JSON values, within the size limits."""
    return plain(load(source, name, first_line, most_values))


def plain(value: Any) -> Any:
    """Convert ruamel's values to plain JSON values. Dates become ISO strings."""
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [plain(inner) for inner in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    if value is None or isinstance(value, bool):
        return value
    return next((base(value) for base in (int, float) if isinstance(value, base)), str(value))


def dump(value: object) -> str:
    """Return a value as YAML text."""
    writer = _ruamel().YAML()
    out = io.StringIO()
    writer.width = 4096
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(value, out)
    return out.getvalue()


def edited(source: str, name: str, wanted: dict[str, Any]) -> str:
    """Return the YAML text changed to hold `wanted`. Only the lines that differ are touched."""
    tree = load(source, name)
    if not isinstance(tree, dict):  # ruamel drops the comments of a file that holds nothing else
        comments = [line for line in source.splitlines(keepends=True) if line.startswith("#")]
        return "".join(comments) + dump(wanted)
    _assign(tree, wanted)
    return dump(tree)


def _assign(tree: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Update a parsed mapping in place to hold `wanted`, keeping its comments and its spelling of keys."""
    spelled = {text.normalize_key(key): key for key in tree if key not in wanted}
    wanted = {
        key if key in tree else spelled.get(text.normalize_key(key), key): value
        for key, value in wanted.items()
    }
    for key in [key for key in tree if key not in wanted]:
        del tree[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(tree.get(key), dict):
            _assign(tree[key], value)
        elif key not in tree or tree[key] != value:
            tree[key] = value
