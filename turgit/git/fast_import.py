"""Makes a commit of a few changed files without any index, so that its cost doesn't grow with the tree."""

from __future__ import annotations

import os
from collections.abc import Mapping

from turgit.git import NO_HOOKS, Repo

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
Entry = tuple[str, str | bytes] | None
"""A mode with a blob's id or its content, or None for a path that is deleted."""

_UNUSED_REF = b"refs/tur/scratch"


def quoted(path: str) -> bytes:
    """Quote a path for a line of git's standard input."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
    return b'"%b"' % os.fsencode(path.translate(escapes))


def commit(repo: Repo, parent: str | None, entries: Mapping[str, Entry]) -> str:
    """Commit these entries on a parent, and return the id, which the same arguments always reproduce.

    No ref points at the commit.
    """
    lines = [
        b"commit " + _UNUSED_REF,
        b"mark :1",
        b"committer tur <tur@invalid> 4000000000 +0000",
        b"data 0\n",
    ]
    if parent:
        lines.append(b"from " + parent.encode())
    # Deletions come first, since a file may take a folder's place.
    lines += [b"D " + quoted(path) for path, entry in entries.items() if entry is None]
    for path, (mode, blob) in ((path, entry) for path, entry in entries.items() if entry):
        source = blob.encode() if isinstance(blob, str) else b"inline"
        lines.append(b"M %b %b %b" % (mode.encode(), source, quoted(path)))
        if isinstance(blob, bytes):
            lines.append(b"data %d\n%b" % (len(blob), blob))
    lines += [b"", b"get-mark :1", b"reset " + _UNUSED_REF, b"", b"done", b""]
    # With core.ignoreCase, git would fold a renamed file into the name that it had.
    settings = (*NO_HOOKS, "-c", "core.ignoreCase=false")
    return repo.must(*settings, "fast-import", "--quiet", "--done", stdin=b"\n".join(lines)).text
