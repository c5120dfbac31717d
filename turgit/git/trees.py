"""Makes a commit of a few changed files without any index, so that its cost doesn't grow with the tree."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from turgit.git import NO_HOOKS, Repo

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
Entry = tuple[str, str | bytes] | None
"""A mode with a blob's id or its content, or None for a path that is deleted."""

MADE = ":1"
"""How the steps that follow a commit name it."""
_UNUSED_REF = b"refs/tur/scratch"


def quoted(path: str) -> bytes:
    """As git reads a path on a line of its input."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
    return b'"%b"' % os.fsencode(path.translate(escapes))


def _data(content: bytes) -> bytes:
    return b"data %d\n%b" % (len(content), content)


def _about(message: str, at: float) -> list[bytes]:
    return [b"committer tur <tur@invalid> %d +0000" % (at or 4 * 10**9), _data(message.encode())]


def empty_commit(
    ref: str, message: str, at: float, parent: str | None = None, merged: str | None = None
) -> bytes:
    """A step that adds a commit without changes to a ref. With no parent, it follows the step before."""
    parents = [f"{word} {name}".encode() for word, name in (("from", parent), ("merge", merged)) if name]
    return b"\n".join([b"commit " + ref.encode(), *_about(message, at), *parents, b""])


def perform(repo: Repo, steps: Sequence[bytes], *flags: str) -> str:
    # With core.ignoreCase, git would fold a renamed file into the name that it had.
    settings = (*NO_HOOKS, "-c", "core.ignoreCase=false")
    stdin = b"\n".join([*steps, b"done", b""])
    return repo.must(*settings, "fast-import", "--quiet", "--done", *flags, stdin=stdin).text


def commit(
    repo: Repo,
    parent: str | None,
    entries: Mapping[str, Entry],
    message: str = "",
    at: float = 0,
    then: Sequence[bytes] = (),
) -> str:
    """With the same arguments it has the same id. No ref reaches it, unless the steps in `then` see to that."""
    lines = [b"commit " + _UNUSED_REF, b"mark " + MADE.encode(), *_about(message, at)]
    lines += [b"from " + parent.encode()] if parent else []
    # Deletions come first, since a file may take a folder's place.
    lines += [b"D " + quoted(path) for path, entry in entries.items() if entry is None]
    for path, (mode, blob) in ((path, entry) for path, entry in entries.items() if entry):
        source = blob.encode() if isinstance(blob, str) else b"inline"
        lines.append(b"M %b %b %b" % (mode.encode(), source, quoted(path)))
        lines += [] if isinstance(blob, str) else [_data(blob)]
    return perform(repo, [*lines, b"", b"get-mark " + MADE.encode(), b"reset " + _UNUSED_REF, b"", *then])
