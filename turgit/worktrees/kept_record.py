"""The record of the files that were rescued from worktrees."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypedDict

from turgit.store.local import Local, Record

if TYPE_CHECKING:
    from turgit.model.results import KeptFiles


class _Rescue(TypedDict):
    name: str
    at: str
    files: list[str]


RECORD: Record[dict[str, _Rescue]] = Record("kept")


def listing(local: Local) -> list[KeptFiles]:
    """Return the kept files that still exist."""
    found: list[KeptFiles] = []
    for folder, entry in local.read(RECORD).items():
        files = [name for name in entry["files"] if os.path.lexists(os.path.join(folder, name))]
        if files:
            found.append({"name": entry["name"], "path": folder, "files": files, "at": entry["at"]})
    return found
