"""Reads the file names from the text of an `apply_patch` call."""

from __future__ import annotations

from turgit.harnesses.base import strings

_UPDATE = "*** Update File:"
_HEADERS = (_UPDATE, "*** Add File:", "*** Delete File:", "*** Move to:")


def files(patch: object) -> list[str]:
    """Return the files that a patch adds, changes or deletes, with both names of a moved file."""
    if not isinstance(patch, str):
        return []
    found = []
    in_update = False
    for line in patch.split("\n"):
        # A header may be indented, except inside an update, where a leading space marks the file's own text.
        if not in_update:
            line = line.lstrip()
        if line.startswith(_HEADERS):
            found.append(line.partition(":")[2].strip())
            in_update = line.startswith((_UPDATE, "*** Move to:"))
    return strings(*found)
