"""Changes the user's files all together or not at all, each in the encoding that it has."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from turgit.errors import ValidationError
from turgit.model.kind import Doc
from turgit.setup.git_hooks import disk
from turgit.store.local import Local

MEND_HINT = "nothing was changed; mend the file, and run the command again"


class Edit(NamedTuple):
    """Two functions from a file's text to its new text. No text stands for no file."""

    name: str
    add: Callable[[str], str]
    remove: Callable[[str], str]


class _Change(NamedTuple):
    name: str
    path: str
    old: bytes | None
    new: bytes | None

    @property
    def action(self) -> str:
        if self.old == self.new:
            return "unchanged"
        return "created" if self.old is None else "deleted" if self.new is None else "updated"


def newline_of(text: str) -> str:
    endings = re.findall(r"\r\n|\r|\n", text)
    return max(("\n", "\r\n", "\r"), key=endings.count)


def apply(root: str, edits: Sequence[Edit], remove: bool, local: Local) -> list[Doc]:
    with local.lock("setup"):  # two harnesses share a file
        record = local.read(_RECORD)
        before = dict(record)
        changes = [_plan(root, edit, remove, record) for edit in edits]
        _write_all(root, [change for change in changes if change.old != change.new])
        if record != before:
            local.write(_RECORD, record)
    return [{"path": change.name, "action": change.action} for change in changes]


def would_change(root: str, edits: Sequence[Edit]) -> list[str]:
    texts = {
        edit: _decode(_read(os.path.join(root, edit.name), edit.name) or b"", edit.name)[2] for edit in edits
    }
    return [edit.name for edit, text in texts.items() if edit.add(text) != text]


def _plan(root: str, edit: Edit, remove: bool, record: Doc) -> _Change:
    named = os.path.join(root, edit.name)
    path = os.path.realpath(named)
    if not disk.is_inside(path, root):
        raise ValidationError(
            f"{edit.name} is a link to {path}, outside this worktree",
            "nothing was changed; replace the link with a copy, or run the command where the file lies",
        )
    old = _read(path, edit.name)
    mark, encoding, text = _decode(old or b"", edit.name)
    if remove:
        left = edit.remove(text)
        new = text if left == text else with_leftovers(record, path, left)
    else:
        new = edit.add(text)
        if new != text:
            left = edit.remove(text)  # if it differs, this is an upgrade
            original = with_leftovers(record, path, left) if left != text else None if old is None else text
            note_leftovers(record, path, original, edit.remove(new))
    if new == text:
        return _Change(edit.name, path, old, old)
    if old is not None and not os.access(path, os.W_OK):
        raise ValidationError(f"{edit.name} is read-only", "nothing was changed; make it writable")
    data = None if new is None else mark + new.encode(encoding, "surrogateescape")
    return _Change(edit.name, path, old, data)


def _read(path: str, name: str) -> bytes | None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValidationError(f"{name} is not a file", "nothing was changed; move it out of the way")
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ValidationError(f"can't read {name}: {error.strerror}", MEND_HINT) from None


def _decode(data: bytes, name: str) -> tuple[bytes, str, str]:
    """The byte-order mark, the encoding and the text. Bytes of an 8-bit code page pass through as they are."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # the file is to be written back in the byte order that it has
        encoding += "-le" if data[0] == 0xFF else "-be"
    mark = "\ufeff".encode(encoding)
    try:
        text = data.removeprefix(mark).decode(
            encoding, "surrogateescape" if encoding == "utf-8" else "strict"
        )
    except UnicodeDecodeError:
        raise ValidationError(f"{name} is not valid {encoding.upper()}", MEND_HINT) from None
    return mark if data.startswith(mark) else b"", encoding, text


def _write_all(root: str, changes: list[_Change]) -> None:
    done: list[_Change] = []
    try:
        for change in changes:
            _put(root, change.path, change.new)
            done.append(change)
    except BaseException:
        for change in done:
            with contextlib.suppress(OSError):  # the first error is the one to report
                _put(root, change.path, change.old)
        raise


def _put(root: str, path: str, data: bytes | None) -> None:
    folder = os.path.dirname(path)
    if data is not None:
        os.makedirs(folder, exist_ok=True)
        disk.write(path, data.decode("utf-8", "surrogateescape"))
        return
    disk.remove(path)
    while folder != root and not os.listdir(folder):
        os.rmdir(folder)
        folder = os.path.dirname(folder)


# What taking our entries out of a file would take along, such as an empty `"hooks": {}` that was there first.
#
# It is kept in the git folder, so that `--remove` gives the very bytes back. Only the lines that differ are kept,
# since the others may hold secrets. Another clone lacks the record, and gets a tidied file of the same meaning.


_RECORD = "setup"


def note_leftovers(record: Doc, path: str, original: str | None, left: str) -> None:
    """`left` is what removal will leave of the file, and `original` what it should leave."""
    record.pop(path, None)
    if original is None or (left and left == original):
        return
    ours, theirs = left.splitlines(keepends=True), original.splitlines(keepends=True)
    patches = [
        [start, end, "".join(theirs[first:last])]
        for tag, start, end, first, last in SequenceMatcher(None, ours, theirs).get_opcodes()
        if tag != "equal"
    ]
    record[path] = {"left": _digest(left), "patches": patches}


def with_leftovers(record: Doc, path: str, left: str) -> str | None:
    """The file's text after removal, or None for no file."""
    noted = record.pop(path, None)
    with contextlib.suppress(TypeError, KeyError, ValueError):  # there is none, or it is damaged
        if noted["left"] == _digest(left):
            lines = left.splitlines(keepends=True)
            for start, end, original in reversed(noted["patches"]):
                lines[start:end] = [original]
            return "".join(lines)
    return left or None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
