"""Makes a commit of a few changed files without any index, so that its cost doesn't grow with the tree."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from turgit.git import NO_HOOKS, Repo

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
Entry = tuple[str, str | bytes] | None
"""A mode with a blob's id or its content, or None for a path that is deleted."""

NEW_COMMIT = ":1"
"""How the steps that follow a commit name it."""
_UNUSED_REF = b"refs/tur/scratch"


def quoted(path: str) -> bytes:
    """Quote a path for a line of git's standard input."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})
    return b'"%b"' % os.fsencode(path.translate(escapes))


def _data(content: bytes) -> bytes:
    """Return content as a fast-import `data` command."""
    return b"data %d\n%b" % (len(content), content)


def _about(message: str, at: float) -> list[bytes]:
    """Return the committer and message lines of a fast-import commit."""
    return [b"committer tur <tur@invalid> %d +0000" % (at or 4 * 10**9), _data(message.encode())]


def empty_commit(
    ref: str, message: str, at: float, parent: str | None = None, merged: str | None = None
) -> bytes:
    """Return a fast-import step that adds an empty commit to a ref. With no parent, it follows the step before."""
    parents = [f"{word} {name}".encode() for word, name in (("from", parent), ("merge", merged)) if name]
    return b"\n".join([b"commit " + ref.encode(), *_about(message, at), *parents, b""])


def run_steps(repo: Repo, steps: Sequence[bytes], *flags: str) -> str:
    """Run steps through `git fast-import`, and return its output."""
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
    """Commit these entries on a parent, and return the id, which the same arguments always reproduce.

    No ref points at the commit, unless the fast-import steps in `then` set one.
    """
    lines = [b"commit " + _UNUSED_REF, b"mark " + NEW_COMMIT.encode(), *_about(message, at)]
    if parent:
        lines.append(b"from " + parent.encode())
    # Deletions come first, since a file may take a folder's place.
    lines += [b"D " + quoted(path) for path, entry in entries.items() if entry is None]
    for path, (mode, blob) in ((path, entry) for path, entry in entries.items() if entry):
        source = blob.encode() if isinstance(blob, str) else b"inline"
        lines.append(b"M %b %b %b" % (mode.encode(), source, quoted(path)))
        if isinstance(blob, bytes):
            lines.append(_data(blob))
    return run_steps(
        repo, [*lines, b"", b"get-mark " + NEW_COMMIT.encode(), b"reset " + _UNUSED_REF, b"", *then]
    )
