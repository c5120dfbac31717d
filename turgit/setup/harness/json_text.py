"""Edits JSON in place, so that all else stays as it was typed. Comments are allowed, as some harnesses allow them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from turgit import text as texts
from turgit.errors import ValidationError
from turgit.setup.harness.edits import FIX_HINT, newline_of

Path = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\r\n]|\\.)*+"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_SPACE = re.compile(r"[ \t\r\n]*")


class _Item(NamedTuple):
    """The position of an object's member or an array's element in the text."""

    key: str | int
    start: int
    value: int
    """Where the value starts: after the key, in an object."""
    end: int


def _has_line_break(text: str) -> bool:
    return "\n" in text or "\r" in text


class JsonText:
    """The text of a JSON object, which its methods edit. Empty text counts as an empty object."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self._newline = newline_of(text)
        self._parse(text)
        step = re.search(r'[\r\n]([ \t]+)"', self._bare)
        self._indent_step = step[1] if step else "  "
        if not isinstance(self._value, dict):
            raise ValidationError(f"{name} must hold a JSON object", FIX_HINT)

    def _parse(self, text: str) -> None:
        """Replace the text, and parse it."""
        self.text = text
        # With its comments replaced by spaces the text is plain JSON, and all positions stay the same.
        self._bare = _STRING_OR_COMMENT.sub(
            lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0]), text
        )
        try:
            self._value = texts.parse_json(self._bare, self.name) if self._bare.strip(" \t\r\n") else {}
        except ValidationError as error:
            raise ValidationError(error.message, FIX_HINT) from None

    def get(self, path: Path, kind: type = object) -> Any:
        """Return the value at a path, or None if it is missing. Raise if it, or a container above, has another type."""
        value = self._value
        for depth, key in enumerate(path):
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
            wanted = kind
            if depth < len(path) - 1:
                wanted = dict if isinstance(path[depth + 1], str) else list
            if not isinstance(value, wanted):
                where = ".".join(map(str, path[: depth + 1]))
                shape = "an object" if wanted is dict else "an array"
                raise ValidationError(f"{self.name}: {where} must be {shape}", FIX_HINT)
        return value

    def put(self, path: Sequence[str], value: object) -> None:
        """Add a member that is missing, with the objects that lead to it."""
        *parent, key = path
        if self.get(parent, dict) is None:
            self.put(parent, {key: value})
        else:
            self._insert(parent, key, value)

    def append(self, path: Sequence[str], value: object) -> None:
        """Add a value to the end of an array, which is created if it is missing."""
        if self.get(path, list) is None:
            self.put(path, [value])
        else:
            self._insert(path, None, value)

    def delete(self, path: Path) -> None:
        """Remove an item, and each container around it that holds nothing else, not even a comment."""
        if not path:
            opening, _, closing = self._container(())
            around = self.text[:opening] + self.text[closing + 1 :]
            self._parse(self.text[:opening] + "{}" + self.text[closing + 1 :] if around.strip() else "")
            return
        opening, items, closing = self._container(path[:-1])
        item = [each for each in items if each.key == path[-1]][-1]
        rest = self.text[opening + 1 : item.start] + self.text[item.end : closing]
        if not rest.strip():
            self.delete(path[:-1])
            return
        start = len(self.text[: item.start].rstrip(" \t\r\n"))
        if self.text[start - 1] != self._bare[start - 1] and not re.match(r",?[\r\n]", self.text[item.end :]):
            start = item.start  # that line break ends a comment
        cuts = [(start, item.end)]
        if len(items) > 1:
            comma = self._skip_space((items[-2] if item is items[-1] else item).end)
            cuts.append((comma, comma + 1))
        text = self.text
        for first, last in sorted(cuts, reverse=True):
            text = text[:first] + text[last:]
        self._parse(text)

    def _insert(self, path: Path, key: str | None, value: object) -> None:
        """Add a last item to the container at `path`, formatted like its surroundings. An array's has no key."""
        if not self._bare.strip():
            comments = self.text.rstrip() + self._newline if self.text.strip() else ""
            self._parse(comments + "{}" + self._newline)
        opening, items, closing = self._container(path)
        end = len(self.text[:closing].rstrip(" \t\r\n"))  # after any comment, which belongs to the last item
        label = "" if key is None else f"{json.dumps(key)}: "
        is_multiline = _has_line_break(self.text[opening:closing])
        if not items:  # an empty container follows the style of the whole file
            is_multiline = is_multiline or not path or _has_line_break(self._bare.strip())
        if is_multiline:
            outer = self._indent(opening)
            inner = outer + self._indent_step
            if items and _has_line_break(self.text[opening : items[0].start]):
                inner = self._indent(items[0].start)
            lines = (label + json.dumps(value, indent=self._indent_step)).split("\n")
            added = "".join(self._newline + inner + line for line in lines)
            if not items and not _has_line_break(self.text[end:closing]):
                added += self._newline + outer
        else:
            space = " " if items else ""
            added = space + label + json.dumps(value)
        before = self.text[:end]
        if items:
            before = f"{before[: items[-1].end]},{before[items[-1].end :]}"
        self._parse(before + added + self.text[end:])

    def _container(self, path: Path) -> tuple[int, list[_Item], int]:
        """Return the position of a container's opening bracket, its items, and the position of its closing bracket."""
        opening = self._skip_space(0)
        if path:  # of two members with one name, parsers keep the last
            opening = [each for each in self._container(path[:-1])[1] if each.key == path[-1]][-1].value
        items: list[_Item] = []
        at = self._skip_space(opening + 1)
        while self._bare[at] not in "]}":
            start, key = at, len(items)
            if self._bare[opening] == "{":
                key, at = texts.JSON_DECODER.raw_decode(self._bare, at)
                at = self._skip_space(self._skip_space(at) + 1)
            items.append(_Item(key, start, at, texts.JSON_DECODER.raw_decode(self._bare, at)[1]))
            at = self._skip_space(items[-1].end)
            if self._bare[at] == ",":
                at = self._skip_space(at + 1)
        return opening, items, at

    def _skip_space(self, at: int) -> int:
        """Return the first position from `at` on that is not whitespace or a comment."""
        found = _SPACE.match(self._bare, at)
        return found.end() if found else at

    def _indent(self, at: int) -> str:
        """Return the indentation of the line that holds a position."""
        line = self.text[max(self.text.rfind("\n", 0, at), self.text.rfind("\r", 0, at)) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]
