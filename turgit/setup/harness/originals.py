"""Remembers what `tur setup --remove` needs in order to restore a file byte for byte.

Removing turgit's entries also removes what is left empty, such as a `"hooks": {}` that was there first. A local record
keeps a patch that puts this back. It holds only the lines that differ, since the others may hold secrets. Another
clone lacks the record, and gets a tidied file with the same meaning.
"""

from __future__ import annotations

import hashlib
from difflib import SequenceMatcher
from typing import TypedDict

from turgit import log
from turgit.store.local import Record


class Original(TypedDict):
    """How to get a file's original text from the text that removal leaves."""

    left: str
    """The digest of the text that the patches apply to."""
    patches: list[tuple[int, int, str]]
    """Each is a range of lines, and the text that replaces it."""


RECORD: Record[dict[str, Original]] = Record("setup")


def remember(record: dict[str, Original], path: str, original: str | None, after_removal: str) -> None:
    """Store the patch from `after_removal` to `original`, which is None for a file that did not exist."""
    record.pop(path, None)
    if original is None or (after_removal and after_removal == original):
        return
    original_lines = original.splitlines(keepends=True)
    matcher = SequenceMatcher(None, after_removal.splitlines(keepends=True), original_lines)
    patches = [
        (start, end, "".join(original_lines[first:last]))
        for tag, start, end, first, last in matcher.get_opcodes()
        if tag != "equal"
    ]
    record[path] = {"left": _digest(after_removal), "patches": patches}


def restore(record: dict[str, Original], path: str, after_removal: str) -> str | None:
    """Apply and forget the file's patch, if it still fits. Return the text, or None if the file is to be deleted."""
    original = record.pop(path, None)
    with log.ignoring(TypeError, KeyError, ValueError):  # the record is damaged
        if original and original["left"] == _digest(after_removal):
            lines = after_removal.splitlines(keepends=True)
            for start, end, replacement in reversed(original["patches"]):
                lines[start:end] = [replacement]
            return "".join(lines)
    return after_removal or None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()
