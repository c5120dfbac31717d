"""Replaces a text in one file or message of the state, and updates the hashes that refer to a changed file."""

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
_CarriedFiles = list[dict[str, str]]
_UNREADABLE = (ValueError, TypeError, KeyError, RecursionError)


def as_text(data: bytes) -> str:
    """Decode bytes as UTF-8, such that `as_bytes` restores even invalid ones."""
    return data.decode("utf-8", "surrogateescape")


def as_bytes(words: str) -> bytes:
    """Encode text from `as_text` back to its original bytes."""
    return words.encode("utf-8", "surrogateescape")


def is_named_by_content(path: str) -> bool:
    """Return whether the file's name is a hash of its content, as for attachments and memories."""
    return path.startswith((f"{attachments.FOLDER}/", f"{memory.MEMORY.name}/"))


def _json_escaped(words: str) -> str:
    return json.dumps(words, ensure_ascii=False)[1:-1]


def _strings_in(value: object) -> Iterator[str]:
    """Yield every key, string and number in a JSON value, as text."""
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list):
        for each in value:
            yield from _strings_in(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _carried_files(path: str, data: bytes) -> _CarriedFiles | None:
    """Return the files in a handover's attachment with their contents decoded, or None for any other file."""
    if path.startswith(f"{attachments.FOLDER}/"):
        with contextlib.suppress(*_UNREADABLE):
            return [
                {**each, "data": as_text(base64.b64decode(each["data"]))}
                for each in json.loads(data)["files"]
            ]
    return None


def _parsed(path: str, data: bytes) -> Any:
    """Return the content of a JSON or YAML file, or None if it can't be parsed."""
    with contextlib.suppress(TurError, *_UNREADABLE):
        return codec.decode_file(path, data)[1] if path in ROOT_FILES else json.loads(data)
    return None


def strings(path: str, data: bytes) -> list[str]:
    """Return a file's path and every string in the file, decoded."""
    content = _carried_files(path, data) or _parsed(path, data)
    whole = [as_text(data)] if content is None or path in ROOT_FILES else []
    return [path, *whole, *_strings_in(content)]


class Scrubber:
    """Finds the given texts, also in escaped or shortened forms, and replaces them with `MARK`."""

    def __init__(self, texts: Iterable[str]) -> None:
        # A conflict record or a summary may quote JSON, even twice over, and a summary folds white space.
        forms = {
            form
            for each in texts
            for quoted in (
                each,
                json.dumps(each)[1:-1],
                _json_escaped(each),
                _json_escaped(_json_escaped(each)),
            )
            for form in (quoted, " ".join(quoted.split()))
        }
        self._forms = sorted(forms, key=lambda form: (-len(form), form))
        starts = sorted({form[:SHORTEST] for form in forms})
        self._start = re.compile(f"(?={'|'.join(map(re.escape, starts))})")
        self._raw_prefixes = {
            b"\\u",
            *(as_bytes(way) for start in starts for way in (start, _json_escaped(start))),
        }
        self._renamed: dict[str, str] = {}
        """The new name of each memory and attachment whose content has changed."""

    def spans(self, words: str) -> Iterator[tuple[int, int]]:
        """Yield (start, end) for each occurrence of the text, whole or cut short by an ellipsis."""
        end = 0
        for found in self._start.finditer(words):
            start = found.start()
            if start < end:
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
        """Return whether any of these strings contains the text."""
        return any(next(self.spans(each), None) for each in texts)

    def text(self, words: str) -> str:
        """Return the string with the text replaced, and with the hashes of changed files updated."""
        kept = []
        position = 0
        for start, end in self.spans(words):
            kept.append(words[position:start])
            position = end
        words = MARK.join([*kept, words[position:]])
        return _HASH.sub(lambda name: self._renamed.get(name[0], name[0]), words) if self._renamed else words

    def value(self, value: Any, numbers: bool = True) -> Any:
        """Return a scrubbed copy of a JSON value. With `numbers`, a number that holds the text becomes a string."""
        if isinstance(value, dict):
            return {self.text(key): self.value(inner, numbers) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.value(each, numbers) for each in value]
        if value is None or isinstance(value, bool) or not (numbers or isinstance(value, str)):
            return value
        changed = self.text(str(value))
        return value if changed == str(value) else changed

    def file(self, path: str, data: bytes) -> tuple[str, bytes]:
        """Return a file's path and content after scrubbing."""
        if path == FORMAT_FILE:
            return path, data
        carried = _carried_files(path, data)
        if carried is not None:
            return self._scrub_attachment(path, data, carried)
        if path not in ROOT_FILES and not self._may_change(path, data):
            return path, data
        content = _parsed(path, data)
        if content is None:
            return self.text(path), as_bytes(self.text(as_text(data)))
        if path in ROOT_FILES:
            return path, self._scrub_yaml(path, data, content)
        changed = self.value(content)
        if changed == content:
            return self.text(path), data
        path = self.text(path)
        found = model.locate(path)
        if found:
            kind, doc_id = found
            if kind is memory.MEMORY:
                with contextlib.suppress(*_UNREADABLE):
                    changed = memory.with_id_and_hash(changed)
                    doc_id = self._renamed[content["id"]] = changed["id"]
            path = kind.path(doc_id)
        encoded = json.dumps(changed, ensure_ascii=False, indent=2) + "\n"
        return path, encoded.encode("utf-8", "backslashreplace")

    def _may_change(self, path: str, data: bytes) -> bool:
        """Return whether scrubbing could change the file. It checks raw bytes, so most files need no parsing."""
        if any(prefix in data for prefix in self._raw_prefixes) or self._start.search(path):
            return True
        return bool(self._renamed) and any(name in self._renamed for name in _HASH.findall(as_text(data)))

    def _scrub_yaml(self, path: str, data: bytes, content: object) -> bytes:
        """Return the scrubbed YAML. Comments and layout stay, unless quoting or folding hides the text."""
        edited = as_bytes(self.text(as_text(data)))
        changed = self.value(content)
        return edited if _parsed(path, edited) == changed else codec.encode(changed)

    def _scrub_attachment(self, path: str, data: bytes, carried: _CarriedFiles) -> tuple[str, bytes]:
        changed = self.value(carried)
        if changed == carried:
            return path, data
        files = [{**each, "data": base64.b64encode(as_bytes(each["data"])).decode()} for each in changed]
        data = json.dumps({"files": files}, indent=1).encode()
        name = self._renamed[path.rpartition("/")[2]] = hashlib.sha256(data).hexdigest()
        return attachments.path(name), data
