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
    """As git reads a path on a line of its input."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
    return b'"%b"' % os.fsencode(path.translate(escapes))


def commit(
    repo: Repo, parent: str | None, entries: Mapping[str, Entry], message: str = "", at: float = 0
) -> str:
    """No ref points at the result. With the same arguments it has the same id."""

    def data(content: bytes) -> bytes:
        return b"data %d\n%b" % (len(content), content)

    lines = [
        b"commit " + _UNUSED_REF,
        b"mark :1",
        b"committer tur <tur@invalid> %d +0000" % (at or 4 * 10**9),
    ]
    lines += [data(message.encode()), *([b"from " + parent.encode()] if parent else [])]
    # Deletions come first, since a file may take a folder's place.
    lines += [b"D " + quoted(path) for path, entry in entries.items() if entry is None]
    for path, (mode, blob) in ((path, entry) for path, entry in entries.items() if entry):
        source = blob.encode() if isinstance(blob, str) else b"inline"
        lines += [
            b"M %b %b %b" % (mode.encode(), source, quoted(path)),
            *([] if isinstance(blob, str) else [data(blob)]),
        ]
    lines += [b"", b"get-mark :1", b"reset " + _UNUSED_REF, b"", b"done", b""]
    # With core.ignoreCase, git would fold a renamed file into the name that it had.
    flags = (*NO_HOOKS, "-c", "core.ignoreCase=false")
    return repo.must(*flags, "fast-import", "--quiet", "--done", stdin=b"\n".join(lines)).text
