"""Installs git's `reference-transaction` hook while a runner's agents are at work.

It is the only hook that `--no-verify`, `git reset` and `git update-ref` don't skip. But git starts it two or three
times for every update of any ref, so it is not installed for good. Where git would not run it from
`.git/hooks`, `hook_forwarding` takes over.
"""

from __future__ import annotations

import os
import shlex
import sys

from turgit import log, resources
from turgit.store import files
from turgit.store.local import INIT, Local

NAME = "reference-transaction"
_SIGNATURE = b"\n# Written by `tur run`"


def script() -> str:
    """Return the hook's text."""
    return resources.read("hooks", NAME).replace("@PYTHON@", shlex.quote(sys.executable.replace(os.sep, "/")))


def install(local: Local) -> None:
    """Write the hook, unless the user has one of that name, or has chosen to have no hooks."""
    path = _path(local)
    if not local.read(INIT).get("hooks") or (os.path.lexists(path) and not _is_ours(path)):
        return
    with log.ignoring(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        staged = f"{path}.new"
        files.write_atomically(staged, script().encode())
        os.chmod(staged, 0o755)
        os.replace(staged, path)


def is_installed(local: Local) -> bool:
    """Return whether turgit's hook is in `.git/hooks`."""
    return _is_ours(_path(local))


def remove(local: Local) -> None:
    """Remove the hook, if it is turgit's."""
    if is_installed(local):
        with log.ignoring(OSError):
            os.remove(_path(local))


def _path(local: Local) -> str:
    return os.path.join(os.path.dirname(local.folder), "hooks", NAME)


def _is_ours(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return _SIGNATURE in file.read(100)
    except OSError:
        return False
