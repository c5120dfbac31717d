"""Applies edits to the user's files, to all of them or to none, and keeps each file's encoding."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypedDict

from turgit import log
from turgit.errors import ValidationError
from turgit.setup.git_hooks import disk
from turgit.setup.harness import originals
from turgit.store.local import Local

FIX_HINT = "nothing was changed; mend the file, and run the command again"


class Edit(NamedTuple):
    """How to add turgit's entries to a file's text, and how to remove them. Empty text means no file."""

    name: str
    add: Callable[[str], str]
    remove: Callable[[str], str]


class FileResult(TypedDict):
    """What happened to one file: `created`, `updated`, `deleted` or `unchanged`."""

    path: str
    action: str


class _Change(NamedTuple):
    """A file's content before and after an edit. None means that it doesn't exist."""

    name: str
    path: str
    old: bytes | None
    new: bytes | None

    @property
    def action(self) -> str:
        """Return the word that describes the change."""
        if self.old == self.new:
            return "unchanged"
        if self.old is None:
            return "created"
        return "deleted" if self.new is None else "updated"


def newline_of(text: str) -> str:
    """Return the line ending that the text uses most."""
    endings = re.findall(r"\r\n|\r|\n", text)
    return max(("\n", "\r\n", "\r"), key=endings.count)


def with_blank_line(text: str, newline: str) -> str:
    """Return the text with a blank line added at its end, unless it is empty."""
    if not text:
        return text
    if not text.endswith(("\n", "\r")):
        text += newline
    return text + newline


def apply(root: str, edits: Sequence[Edit], remove: bool, local: Local) -> list[FileResult]:
    """Add turgit's entries to the files, or with `remove` take them out. On an error, no file is changed."""
    with local.edit(originals.RECORD) as record:  # this also locks, since two harnesses share a file
        changes = [_plan(root, edit, remove, record) for edit in edits]
        _write_all(root, [change for change in changes if change.old != change.new])
    return [{"path": change.name, "action": change.action} for change in changes]


def read_texts(root: str, edits: Sequence[Edit]) -> Iterator[tuple[Edit, str]]:
    """Yield each edit with the current text of its file."""
    for edit in edits:
        _, _, text = _decode(_read(os.path.join(root, edit.name), edit.name) or b"", edit.name)
        yield edit, text


def _plan(root: str, edit: Edit, remove: bool, record: dict[str, originals.Original]) -> _Change:
    """Work out one file's new content without writing it, and update the record of originals."""
    path = os.path.realpath(os.path.join(root, edit.name))
    if not disk.is_inside(path, root):
        raise ValidationError(
            f"{edit.name} is a link to {path}, outside this worktree",
            "nothing was changed; replace the link with a copy, or run the command where the file lies",
        )
    old = _read(path, edit.name)
    mark, encoding, text = _decode(old or b"", edit.name)
    edited = edit.remove(text) if remove else edit.add(text)
    if edited == text:
        return _Change(edit.name, path, old, old)
    original = None if old is None else text
    without_ours = edit.remove(text)
    if without_ours != text:  # this is a removal or an upgrade
        original = originals.restore(record, path, without_ours)
    new = original
    if not remove:
        new = edited
        originals.remember(record, path, original, edit.remove(edited))
    if old is not None and not os.access(path, os.W_OK):
        raise ValidationError(f"{edit.name} is read-only", "nothing was changed; make it writable")
    data = None if new is None else mark + new.encode(encoding, "surrogateescape")
    return _Change(edit.name, path, old, data)


def _read(path: str, name: str) -> bytes | None:
    """Return a file's bytes, or None if it doesn't exist."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValidationError(f"{name} is not a file", "nothing was changed; move it out of the way")
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ValidationError(f"can't read {name}: {error.strerror}", FIX_HINT) from None


def _decode(data: bytes, name: str) -> tuple[bytes, str, str]:
    """Return the byte-order mark, the encoding and the text. Bytes of an 8-bit code page pass through unchanged."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # the file is to be written back in the byte order that it has
        encoding += "-le" if data[0] == 0xFF else "-be"
    mark = "\ufeff".encode(encoding)
    if not data.startswith(mark):
        mark = b""
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    try:
        text = data.removeprefix(mark).decode(encoding, errors)
    except UnicodeDecodeError:
        raise ValidationError(f"{name} is not valid {encoding.upper()}", FIX_HINT) from None
    return mark, encoding, text


def _write_all(root: str, changes: list[_Change]) -> None:
    """Write all changes. If one fails, undo those that were written."""
    done: list[_Change] = []
    try:
        for change in changes:
            _write_or_delete(root, change.path, change.new)
            done.append(change)
    except BaseException:
        for change in done:
            with log.ignoring(OSError):  # the first error is the one to report
                _write_or_delete(root, change.path, change.old)
        raise


def _write_or_delete(root: str, path: str, data: bytes | None) -> None:
    """Write a file. If `data` is None, delete it, along with the folders that this leaves empty."""
    folder = os.path.dirname(path)
    if data is not None:
        os.makedirs(folder, exist_ok=True)
        disk.write(path, data.decode("utf-8", "surrogateescape"))
        return
    disk.remove(path)
    while folder != root and not os.listdir(folder):
        os.rmdir(folder)
        folder = os.path.dirname(folder)
