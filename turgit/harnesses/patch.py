"""The files that an `apply_patch` call names."""

from __future__ import annotations

from turgit.harnesses.base import strings

_UPDATE = "*** Update File:"
_HEADERS = (_UPDATE, "*** Add File:", "*** Delete File:", "*** Move to:")


def files(patch: object) -> list[str]:
    """Added, changed and deleted ones, and both names of a move."""
    found, updating = [], False
    for line in patch.split("\n") if isinstance(patch, str) else ():
        # A header may be indented, but not inside an update: there a leading space marks the file's own text.
        line = line if updating else line.lstrip()
        if line.startswith(_HEADERS):
            found.append(line.partition(":")[2].strip())
            updating = line.startswith((_UPDATE, "*** Move to:"))
    return strings(*found)
