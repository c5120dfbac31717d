"""Edits JSON in place, so that all else stays as it was typed. Comments are allowed, as some harnesses allow them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from turgit import text as texts
from turgit.errors import ValidationError
from turgit.setup.harness.files import MEND_HINT, newline_of

Path = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\r\n]|\\.)*+"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_SPACE = re.compile(r"[ \t\r\n]*")


class _Item(NamedTuple):
    key: str | int
    start: int
    value: int
    """Where the value starts: after the key, in an object."""
    end: int


class JsonText:
    """An object at the top, and no text at all for an empty one."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self._newline = newline_of(text)
        self._read(text)
        step = re.search(r'[\r\n]([ \t]+)"', self._bare)
        self._step = step[1] if step else "  "
        if not isinstance(self._value, dict):
            raise ValidationError(f"{name} must hold a JSON object", MEND_HINT)

    def _read(self, text: str) -> None:
        self.text = text
        # With spaces for its comments it is plain JSON, and every position is the same in both.
        self._bare = _STRING_OR_COMMENT.sub(
            lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0]), text
        )
        try:
            self._value = texts.parse_json(self._bare, self.name) if self._bare.strip(" \t\r\n") else {}
        except ValidationError as error:
            raise ValidationError(error.message, MEND_HINT) from None

    def get(self, path: Path, kind: type = object) -> Any:
        """None if it is missing. Something of another kind, there or on the way, is an error."""
        value = self._value
        for depth, key in enumerate(path):
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
            last = depth == len(path) - 1
            wanted = kind if last else dict if isinstance(path[depth + 1], str) else list
            if not isinstance(value, wanted):
                where = ".".join(map(str, path[: depth + 1]))
                shape = "an object" if wanted is dict else "an array"
                raise ValidationError(f"{self.name}: {where} must be {shape}", MEND_HINT)
        return value

    def put(self, path: Sequence[str], value: Any) -> None:
        """Add a member that is missing, with the objects that lead to it."""
        *parent, key = path
        if self.get(parent, dict) is None:
            self.put(parent, {key: value})
        else:
            self._insert(parent, key, value)

    def append(self, path: Sequence[str], value: Any) -> None:
        if self.get(path, list) is None:
            self.put(path, [value])
        else:
            self._insert(path, None, value)

    def reword(self, path: Path, old: str, new: str) -> None:
        """Replace some of the text of one item."""
        item = [each for each in self._container(path[:-1])[1] if each.key == path[-1]][-1]
        inside = self.text[item.value : item.end].replace(old, new)
        self._read(self.text[: item.value] + inside + self.text[item.end :])

    def delete(self, path: Path) -> None:
        """Take an item out, and with it each container that held nothing else, not even a comment."""
        if not path:
            opening, _, closing = self._container(())
            around = self.text[:opening] + self.text[closing + 1 :]
            self._read(self.text[:opening] + "{}" + self.text[closing + 1 :] if around.strip() else "")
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
            comma = self._skip((items[-2] if item is items[-1] else item).end)
            cuts.append((comma, comma + 1))
        text = self.text
        for first, last in sorted(cuts, reverse=True):
            text = text[:first] + text[last:]
        self._read(text)

    def _insert(self, path: Path, key: str | None, value: Any) -> None:
        if not self._bare.strip():
            comments = self.text.rstrip() + self._newline if self.text.strip() else ""
            self._read(comments + "{}" + self._newline)
        opening, items, closing = self._container(path)
        end = len(self.text[:closing].rstrip(" \t\r\n"))  # after any comment, which is the last item's
        label = "" if key is None else f"{json.dumps(key)}: "
        spread = self.text[opening:closing] if items or not path else self._bare.strip()
        if re.search(r"[\r\n]", spread + self.text[opening:closing]) or not (items or path):
            outer = self._indent(opening)
            on_own_line = items and re.search(r"[\r\n]", self.text[opening : items[0].start])
            inner = self._indent(items[0].start) if on_own_line else outer + self._step
            lines = (label + json.dumps(value, indent=self._step)).split("\n")
            added = "".join(self._newline + inner + line for line in lines)
            if not re.search(r"[\r\n]", self.text[end:closing]) and not items:
                added += self._newline + outer
        else:
            added = " " * bool(items) + label + json.dumps(value)
        last = items[-1].end if items else end
        self._read(self.text[:last] + "," * bool(items) + self.text[last:end] + added + self.text[end:])

    def _container(self, path: Path) -> tuple[int, list[_Item], int]:
        """Where it opens, its items, and where it closes."""
        opening = self._skip(0)
        if path:  # of two members with one name, parsers keep the last
            opening = [each for each in self._container(path[:-1])[1] if each.key == path[-1]][-1].value
        items: list[_Item] = []
        at = self._skip(opening + 1)
        while self._bare[at] not in "]}":
            start, key = at, len(items)
            if self._bare[opening] == "{":
                key, at = texts.JSON_DECODER.raw_decode(self._bare, at)
                at = self._skip(self._skip(at) + 1)
            items.append(_Item(key, start, at, texts.JSON_DECODER.raw_decode(self._bare, at)[1]))
            at = self._skip(items[-1].end)
            if self._bare[at] == ",":
                at = self._skip(at + 1)
        return opening, items, at

    def _skip(self, at: int) -> int:
        found = _SPACE.match(self._bare, at)
        return found.end() if found else at

    def _indent(self, at: int) -> str:
        line = self.text[max(self.text.rfind("\n", 0, at), self.text.rfind("\r", 0, at)) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]
