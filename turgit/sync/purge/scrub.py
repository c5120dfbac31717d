"""Replaces a text in one file or message of the state, and keeps what refers to that file in step."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from turgit import model
from turgit.errors import TurError
from turgit.model import FORMAT_FILE, ROOT_FILES, memory
from turgit.store import attachments, codec

MARK = "PURGED"
"""Plain letters, which are valid in an id, a label and a path too."""
SHORTEST = 4

_HASH = re.compile(r"\b(?:[0-9a-f]{64}|[0-9a-f]{16})\b")
_UNREADABLE = (ValueError, TypeError, KeyError, RecursionError)


def as_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def as_bytes(words: str) -> bytes:
    return words.encode("utf-8", "surrogateescape")


def is_named_by_content(path: str) -> bool:
    return path.startswith((f"{attachments.FOLDER}/", f"{memory.MEMORY.name}/"))


def _in_json(words: str) -> str:
    return json.dumps(words, ensure_ascii=False)[1:-1]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list):
        for each in value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _bundle(path: str, data: bytes) -> list[dict[str, Any]] | None:
    """The files that a handover carries, with their contents as text."""
    if path.startswith(f"{attachments.FOLDER}/"):
        with contextlib.suppress(*_UNREADABLE):
            return [
                {**each, "data": as_text(base64.b64decode(each["data"]))}
                for each in json.loads(data)["files"]
            ]
    return None


def _parsed(path: str, data: bytes) -> Any:
    """The content of a JSON or YAML file, or None."""
    with contextlib.suppress(TurError, *_UNREADABLE):
        return codec.decode_file(path, data)[1] if path in ROOT_FILES else json.loads(data)
    return None


def strings(path: str, data: bytes) -> list[str]:
    """Every text in a file, as it was before it was encoded."""
    content = _bundle(path, data) or _parsed(path, data)
    whole = [as_text(data)] if content is None or path in ROOT_FILES else []
    return [path, *whole, *_leaves(content)]


class Scrubber:
    def __init__(self, texts: Iterable[str]) -> None:
        # A conflict record or a summary may quote JSON, even twice over, and a summary folds white space.
        forms = {
            form
            for each in texts
            for quoted in (each, json.dumps(each)[1:-1], _in_json(each), _in_json(_in_json(each)))
            for form in (quoted, " ".join(quoted.split()))
        }
        self._forms = sorted(forms, key=lambda form: (-len(form), form))
        starts = sorted({form[:SHORTEST] for form in forms})
        self._start = re.compile(f"(?={'|'.join(map(re.escape, starts))})")
        self._signs = {b"\\u", *(as_bytes(way) for start in starts for way in (start, _in_json(start)))}
        self._renamed: dict[str, str] = {}
        """The new name of each memory and attachment whose content has changed."""

    def spans(self, words: str) -> Iterator[tuple[int, int]]:
        """Where the text stands, whole or cut short by an ellipsis."""
        end = 0
        for found in self._start.finditer(words):
            if (start := found.start()) < end:
                continue
            for form in self._forms:
                cut = words.find("…", start + SHORTEST, start + len(form))
                if words.startswith(form, start):
                    end = start + len(form)
                elif cut > 0 and form.startswith(words[start:cut]):
                    end = cut + 1
                else:
                    continue
                yield start, end
                break

    def holds(self, texts: Iterable[str]) -> bool:
        return any(next(self.spans(each), None) for each in texts)

    def text(self, words: str) -> str:
        kept, position = [], 0
        for start, end in self.spans(words):
            kept.append(words[position:start])
            position = end
        words = MARK.join([*kept, words[position:]])
        return _HASH.sub(lambda name: self._renamed.get(name[0], name[0]), words) if self._renamed else words

    def value(self, value: Any, numbers: bool = True) -> Any:
        """Any JSON. With `numbers`, one whose digits hold the text becomes a text."""
        if isinstance(value, dict):
            return {self.text(key): self.value(inner, numbers) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.value(each, numbers) for each in value]
        if value is None or isinstance(value, bool) or not (numbers or isinstance(value, str)):
            return value
        return value if (changed := self.text(str(value))) == str(value) else changed

    def file(self, path: str, data: bytes) -> tuple[str, bytes]:
        """Its path and its content afterwards."""
        if path == FORMAT_FILE:
            return path, data
        if (carried := _bundle(path, data)) is not None:
            return self._attachment(path, data, carried)
        if path not in ROOT_FILES and not self._may_change(path, data):
            return path, data
        content = _parsed(path, data)
        if content is None:
            return self.text(path), as_bytes(self.text(as_text(data)))
        if path in ROOT_FILES:
            return path, self._yaml(path, data, content)
        if (changed := self.value(content)) == content:
            return self.text(path), data
        path = self.text(path)
        if found := model.locate(path):
            kind, doc_id = found
            if kind is memory.MEMORY:
                with contextlib.suppress(*_UNREADABLE):
                    changed = memory.sealed(changed)
                    doc_id = self._renamed[content["id"]] = changed["id"]
            path = kind.path(doc_id)
        return path, json.dumps(changed, ensure_ascii=False, indent=2).encode(
            "utf-8", "backslashreplace"
        ) + b"\n"

    def _may_change(self, path: str, data: bytes) -> bool:
        """A glance, which spares most files the parsing."""
        if any(sign in data for sign in self._signs) or self._start.search(path):
            return True
        return bool(self._renamed) and any(name in self._renamed for name in _HASH.findall(as_text(data)))

    def _yaml(self, path: str, data: bytes, content: Any) -> bytes:
        """Comments and layout stay, unless YAML's quoting or folding hides the text."""
        edited = as_bytes(self.text(as_text(data)))
        changed = self.value(content)
        return edited if _parsed(path, edited) == changed else codec.encode(changed)

    def _attachment(self, path: str, data: bytes, carried: list[dict[str, Any]]) -> tuple[str, bytes]:
        if (changed := self.value(carried)) == carried:
            return path, data
        files = [{**each, "data": base64.b64encode(as_bytes(each["data"])).decode()} for each in changed]
        data = json.dumps({"files": files}, indent=1).encode()
        name = self._renamed[path.rpartition("/")[2]] = hashlib.sha256(data).hexdigest()
        return attachments.path(name), data
